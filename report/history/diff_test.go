package history

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

func TestMarkdownGivesEachTeamItsShareAndKeepsTextAsText(t *testing.T) {
	changes := func(yield func(store.Change, error) bool) {
		for i := range 100 {
			f := &finding.Finding{Policy: "p", Rule: "r", Severity: finding.High, Team: "loud", Resource: finding.Resource{Kind: "Pod", Name: fmt.Sprint("web-", i)}}
			if i == 99 {
				f.Team = "a|b @all"
				f.Resource.Name = "`<img src=x>\n# quiet"
			}
			yield(store.Change{Change: "opened", Record: &store.Record{Finding: f}}, nil)
		}
		yield(store.Change{}, fmt.Errorf("%w: edge is short", store.ErrChangesMissing))
	}
	for all, lines := range map[bool]int{false: markdownRows + 1, true: 100} {
		var out strings.Builder
		if err := (&Diff{Changes: changes, All: all}).Write(&out, Markdown); err == nil {
			t.Error("a history that is cut short gives no error")
		}
		text := out.String()
		for _, want := range []string{"| loud | 99 | 0 |", "| `a\\|b` `@all` | 1 | 0 |", "`` Pod `<img src=x> # quiet ``", "edge is short"} {
			if !strings.Contains(text, want) {
				t.Errorf("it lacks %q:\n%s", want, text)
			}
		}
		if got := strings.Count(text, "\n- HIGH"); got != lines || strings.Contains(text, "and 89 more") == all {
			t.Errorf("it lists %d findings:\n%s", got, text)
		}
	}
}
