// Conveniences only: every page works without this script.
"use strict";

const root = document.documentElement;
try {
  if (localStorage.theme) root.dataset.theme = localStorage.theme;
} catch {
  // Storage is turned off, so the theme follows the system.
}

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
}

async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    // The clipboard needs HTTPS or loopback.
    getSelection().selectAllChildren(source);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

// The sign-in link carries its token in the fragment, which a browser never sends to a server.
function signInFromLink() {
  const field = document.getElementById("token");
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!field || !token) return;
  history.replaceState(null, "", location.pathname + location.search);
  field.value = token;
  field.form.submit();
}

function summarise(choice) {
  const chosen = [...choice.querySelectorAll(":checked")].map((box) => box.parentElement.textContent);
  choice.querySelector(".chosen").textContent = chosen.join(", ") || "All";
}

function narrow(field) {
  for (const label of field.parentElement.querySelectorAll("label")) {
    label.hidden = !label.textContent.toLowerCase().includes(field.value.toLowerCase());
  }
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open], .choice[open]")) {
    if (!menu.contains(except)) menu.open = false;
  }
}

addEventListener("hashchange", signInFromLink);
addEventListener("click", (event) => closeMenus(event.target));
addEventListener("focusin", (event) => closeMenus(event.target));

addEventListener("input", (event) => {
  if (event.target.matches(".narrow")) narrow(event.target);
  else if (event.target.closest(".choice")) summarise(event.target.closest(".choice"));
});

// After Back, a browser may show the page as it was left: with the filters of the next list.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  for (const form of document.querySelectorAll(".filters")) form.reset();
  document.querySelectorAll(".choice").forEach(summarise);
  document.querySelectorAll(".narrow").forEach(narrow);
  closeMenus(null);
});

addEventListener("DOMContentLoaded", () => {
  signInFromLink();
  for (const field of document.querySelectorAll(".narrow")) field.hidden = false;
  for (const button of document.querySelectorAll("button[data-copy], #theme")) {
    button.hidden = false;
    button.addEventListener("click", () => (button.dataset.copy ? copy(button) : switchTheme()));
  }
});

addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, select")) {
    event.preventDefault();
    search.focus();
  }
  if (event.key === "Escape") {
    document.querySelector(".menu[open] summary, .choice[open] summary")?.focus();
    closeMenus(null);
  }
});
