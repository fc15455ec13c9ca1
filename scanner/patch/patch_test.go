package patch

import (
	"encoding/json"
	"reflect"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/kubeassay/assay/scanner/finding"
)

// The fitted patch must do, under a strict RFC 6902 library, just what Fit says that it does.
func TestFittedPatchesApplyStrictly(t *testing.T) {
	const original = `{"a":{"b":["x",{"c/d":"y"}],"e":null},"f":"z"}`
	rapid.Check(t, func(t *rapid.T) {
		var object map[string]any
		_ = json.Unmarshal([]byte(original), &object)
		untouched := runtime.DeepCopyJSON(object)
		proposed := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) finding.Operation {
			path := rapid.SampledFrom([]string{"/a/b/-", "/a/b/0", "/a/b/1/c~1d", "/a/e/g", "/f", "/h/i/j", "/h/k/-", "/a/e", "/a"}).Draw(t, "path")
			return rapid.SampledFrom([]finding.Operation{Set(path, `{"v":true}`), Set(path, `"w"`), Remove(path)}).Draw(t, "op")
		}), 1, 4).Draw(t, "patch")
		fitted, patched, err := Fit(object, proposed)
		if !reflect.DeepEqual(object, untouched) {
			t.Fatalf("Fit changed its input to %v", object)
		}
		if err != nil || len(fitted) == 0 {
			return
		}
		encoded, _ := json.Marshal(fitted)
		strict, _ := jsonpatch.DecodePatch(encoded)
		got, err := strict.Apply([]byte(original))
		if want, _ := json.Marshal(patched); err != nil || !jsonpatch.Equal(got, want) {
			t.Fatalf("%s gives %s (%v), and Fit %s", encoded, got, err, want)
		}
	})
}

func TestFitMakesParentsAndDropsNeedlessRemovals(t *testing.T) {
	fitted, _, err := Fit(map[string]any{"a": "x"}, []finding.Operation{Remove("/b/c"), Set("/b/c/d", "1"), Set("/a", "2")})
	got, _ := json.Marshal(fitted)
	if want := `[{"op":"add","path":"/b","value":{"c":{"d":1}}},{"op":"replace","path":"/a","value":2}]`; err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
