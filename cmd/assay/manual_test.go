//go:build unix

package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	. "github.com/kubeassay/assay/internal/testing/scantest"
)

//go:generate go test -run TestTheCommandReferenceIsCurrent . -update

var update = flag.Bool("update", false, "rewrite docs/commands.md")

func manualPage(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("../../docs", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// manualPages gives each page by its path from docs.
func manualPages(t *testing.T) map[string]string {
	names, _ := filepath.Glob("../../docs/*.md")
	pages := map[string]string{"../README.md": manualPage(t, "../README.md")}
	for _, name := range names {
		pages[filepath.Base(name)] = manualPage(t, filepath.Base(name))
	}
	return pages
}

func describeCommand(page *strings.Builder, cmd *cobra.Command) {
	if cmd.HasParent() && !cmd.HasSubCommands() {
		fmt.Fprintf(page, "\n## %s\n\n%s.\n", strings.TrimSuffix(cmd.UseLine(), " [flags]"), cmd.Short)
		if cmd.HasAvailableFlags() {
			page.WriteString("\n| Flag | Meaning |\n|---|---|\n")
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			value, usage := pflag.UnquoteUsage(f)
			name := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))
			if f.Shorthand != "" {
				name = "-" + f.Shorthand + ", " + name
			}
			if initial := strings.Trim(f.DefValue, "[]"); initial != "" && f.Value.Type() != "bool" && initial != "0" {
				usage += " (default `" + initial + "`)"
			}
			fmt.Fprintf(page, "| `%s` | %s |\n", name, strings.ReplaceAll(usage, "|", `\|`))
		})
	}
	for _, child := range cmd.Commands() {
		describeCommand(page, child)
	}
}

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Commands\n\nGenerated from the program by `make generate`. Results go to stdout, and logs and progress to stderr. Every flag is also a\n" +
		"variable: `--database-url` is `ASSAY_DATABASE_URL`. `assay completion --help` sets up a shell's completion.\n")
	if describeCommand(&page, newRootCommand()); *update {
		Write(t, "../../docs/commands.md", page.String())
	}
	if manualPage(t, "commands.md") != page.String() {
		t.Error("docs/commands.md is out of date; run make generate")
	}
}

func TestTheManualsCommandLinesParse(t *testing.T) {
	checked := 0
	for name, text := range manualPages(t) {
		for _, block := range regexp.MustCompile("(?s)```(?:sh|console)\n(.*?)```").FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", " "), -1) {
			for _, line := range regexp.MustCompile(`(?m)(?:^|[|$] |bin/)assay ([a-z][^|>#&\n]*)`).FindAllStringSubmatch(block[1], -1) {
				args := regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`).FindAllString(line[1], -1)
				cmd, rest, err := newRootCommand().Find(args)
				if checked++; err == nil {
					err = cmd.ParseFlags(rest)
				}
				if err != nil {
					t.Errorf("%s: assay %s: %v", name, line[1], err)
				}
			}
		}
	}
	if checked < 30 {
		t.Errorf("only %d command lines were found", checked)
	}
}

func TestTheManualsPoliciesLintAndItsLinksLead(t *testing.T) {
	pages := manualPages(t)
	for name, text := range pages {
		for _, block := range regexp.MustCompile("(?s)```yaml\n(apiVersion: (?:kubeassay|admissionregistration|policies.kyverno).*?)```").FindAllStringSubmatch(text, -1) {
			if !strings.Contains(block[1], "AuditTest") {
				assay(t, "policy", "lint", File(t, block[1])).want(t, 0)
			}
		}
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)[#)]`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join("../../docs", filepath.Dir(name), link[1])); err != nil {
				t.Errorf("%s links to %s", name, link[1])
			}
		}
		if name != "../README.md" && !strings.Contains(pages["../README.md"], "docs/"+name) {
			t.Errorf("the README does not lead to %s", name)
		}
	}
}
