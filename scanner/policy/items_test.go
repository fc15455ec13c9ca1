package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/policy"
)

func TestAChangeBeyondTheBoundsIsANewItem(t *testing.T) {
	many := func(last string) []string {
		items := []string{last}
		for i := range 500 {
			items = append(items, fmt.Sprint("item", i))
		}
		return items
	}
	long := strings.Repeat("é", 5000)
	for _, pair := range [][2][]string{{many("y"), many("z")}, {{long + "y"}, {long + "z"}}} {
		before, after := policy.BoundItems(pair[0]), policy.BoundItems(pair[1])
		if slices.Equal(before, after) || len(after) > 100 || !slices.IsSorted(after) || slices.ContainsFunc(after, func(item string) bool { return len(item) > 200 }) {
			t.Errorf("%q became %q", before, after)
		}
	}
}

func TestAFindingHasTheItemsOfEveryReplica(t *testing.T) {
	rule := func(items string) string {
		return Native("AuditPolicy", "p", fmt.Sprintf("match: {kinds: [{kinds: [Pod]}]}, rules: [{name: r, expression: 'false', itemsExpression: %q}]", items))
	}
	owned := OwnedBy("apps/v1", "StatefulSet", "db")
	pods := []string{Pod("db-0"+owned, "workingDir: /a"), Pod("db-1"+owned, "workingDir: /b"), Pod("db-2"+owned, "workingDir: /a")}
	for items, want := range map[string]string{
		"containers.map(c, c.workingDir)": "[/a /b]", "containers.map(c, c.stdin)": "[(unknown)]", "object.spec": "[(unknown)]", "[]": "[]",
	} {
		if got := fmt.Sprint(Scan(t, rule(items), pods...).Findings[0].Items); got != want {
			t.Errorf("%s gives %s, want %s", items, got, want)
		}
	}
	Refused(t, rule("[1]"), "itemsExpression", "list of strings")
}
