package patch

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestADiffOfListsGivesTheSecond(t *testing.T) {
	items := rapid.SliceOfN(rapid.SampledFrom([]any{"a", "b", "c", map[string]any{"name": "d", "list": []any{"e", "f"}}, map[string]any{"name": "d", "list": []any{"f"}}}), 0, 5)
	rapid.Check(t, func(t *rapid.T) {
		before, after := map[string]any{"list": items.Draw(t, "before")}, map[string]any{"list": items.Draw(t, "after")}
		merged, err := Diff(before, after)
		if _, got, fitErr := Fit(before, merged); err != nil || fitErr != nil || !reflect.DeepEqual(got, after) {
			t.Fatalf("%s gives %v (%v, %v)", merged, got, err, fitErr)
		}
	})
}

func TestADiffDoesNotRepeatItemsThatOnlyMove(t *testing.T) {
	short, long := map[string]any{"args": []any{"hunter2"}}, map[string]any{"args": []any{"-v", "hunter2"}}
	for _, pair := range [][2]map[string]any{{short, long}, {long, short}} {
		if merged, err := Diff(pair[0], pair[1]); err != nil || len(merged) != 1 || strings.Contains(string(merged[0].Value), "hunter2") {
			t.Errorf("got %s (%v)", merged, err)
		}
	}
}
