package web

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
)

// isTracking knows the parameters that mail, chat and search sites add to a link. Any other unknown
// one is refused, since it may be a misspelt filter.
func isTracking(name string) bool {
	name = strings.ToLower(name)
	prefixes := []string{"utm_", "mc_", "mkt_", "mtm_", "pk_", "hsa_", "_hs", "__hs", "_ga", "_gl", "vero_", "oly_"}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) ||
		strings.HasSuffix(name, "clid") || strings.HasSuffix(name, "clkid") ||
		slices.Contains([]string{"ref", "ref_src", "trk", "igshid", "gbraid", "wbraid", "atlorigin"}, name)
}

// trimSlash redirects /findings/ to /findings. It comes before the sign-in, which so keeps the link.
func trimSlash(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := r.URL.EscapedPath()
		if given == "/" || !strings.HasSuffix(given, "/") {
			next.ServeHTTP(w, r)
			return
		}
		http.Redirect(w, r, strings.TrimSuffix(path.Clean(given)+"?"+r.URL.RawQuery, "?"), http.StatusTemporaryRedirect)
	})
}

// takeValues keeps the parameters that say something.
func (q *query) takeValues(raw string) error {
	given, err := url.ParseQuery(raw)
	if err != nil {
		return err
	}
	// People type "high+" with a bare plus, while a form writes the space of "critical, high" as one.
	literal, _ := url.ParseQuery(strings.ReplaceAll(raw, "+", "%2B"))
	given["severity"] = nil
	for _, value := range literal["severity"] {
		for item := range strings.SplitSeq(value, ",") {
			given.Add("severity", strings.TrimLeft(item, "+ "))
		}
	}
	for name, values := range given {
		for _, value := range values {
			value = strings.TrimSpace(value)
			if value == "" || isTracking(name) {
				q.untidy = true
			} else {
				q.values.Add(name, value)
			}
		}
	}
	return nil
}

// takeFormFields folds the fields that only the pages' forms have into the parameters that they stand for.
func (q *query) takeFormFields() {
	if clock := q.Get("time"); clock != "" {
		q.values.Set("at", cmp.Or(q.Get("at"), q.now.UTC().Format(time.DateOnly))+"T"+clock)
	}
	// A rule is chosen within a policy, and would match nothing in another.
	if q.values.Has("rule-of") && q.Get("rule-of") != q.RuleOf() {
		q.values.Del("rule")
	}
	for _, name := range []string{"time", "rule-of"} {
		q.untidy = q.untidy || q.values.Has(name)
		q.values.Del(name)
	}
}

// RuleOf names the chosen policies in a form that carries a rule along. It is never empty.
func (q *query) RuleOf() string {
	return "policy:" + strings.Join(slices.Sorted(slices.Values(q.list("policy"))), ",")
}

// item writes a name so that a list takes it as one value.
func item(name string) string { return strings.ReplaceAll(name, ",", `\,`) }

// With is this address on its first page, with some parameters changed. An empty value removes one.
func (q *query) With(pairs ...string) string { return q.link(q.path, q.names(), pairs) }

func (q *query) names() []string { return slices.Collect(maps.Keys(q.values)) }

// To is the address of another page, about as much of the same slice and moment as that page takes.
func (q *query) To(path string, pairs ...string) string {
	var keep []string
	for _, r := range routes() {
		if strings.TrimSuffix(r.path, "{$}") == path {
			keep = slices.DeleteFunc(strings.Fields(r.parameters), func(name string) bool {
				return !slices.Contains([]string{"cluster", "namespace", "team", "category", "at"}, name)
			})
		}
	}
	return q.link(path, keep, pairs)
}

// Finding is the address of a finding as it stood at this moment.
func (q *query) Finding(fingerprint string) string {
	return q.link("/findings/"+url.PathEscape(fingerprint), []string{"cluster", "at"}, nil)
}

// Export is the address of this list of findings as a file. A group's findings stay together.
func (q *query) Export(format string) string {
	return q.link("/findings/export", q.names(), []string{"format", format, "group", "", "sort", cmp.Or(q.Get("group"), q.Get("sort"))})
}

// Draft is the address at which this list of findings becomes exceptions.
func (q *query) Draft() string {
	return q.link("/exceptions/draft", strings.Fields(findingParameters), nil)
}

// Before is this address at the last moment before another.
func (q *query) Before(t time.Time) string {
	return q.With("at", t.Add(-time.Microsecond).UTC().Format(time.RFC3339Nano))
}

// Unfiltered is this view of the findings without any filter, or empty if it has none.
func (q *query) Unfiltered() string {
	if plain := q.link(q.path, []string{"group", "sort"}, nil); plain != q.With() {
		return plain
	}
	return ""
}

func (q *query) link(path string, keep, pairs []string) string {
	values := url.Values{}
	for _, name := range keep {
		if q.values.Has(name) && name != "cursor" && name != "offset" {
			values[name] = q.values[name]
		}
	}
	for pair := range slices.Chunk(pairs, 2) {
		values.Set(pair[0], pair[1])
		if pair[1] == "" {
			values.Del(pair[0])
		}
	}
	return strings.TrimSuffix(path+"?"+values.Encode(), "?")
}
