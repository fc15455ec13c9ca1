package web

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/internal/testing/testdb/seed"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

type operation struct {
	Parameters []struct {
		Name, In string
		Schema   struct{ Enum []string }
	}
	Responses map[string]struct {
		Content map[string]struct{ Schema *spec.Schema }
	}
}

// strictly resolves references, and makes every object refuse a field that is not described.
func strictly(node any, root map[string]any) any {
	switch node := node.(type) {
	case []any:
		for i := range node {
			node[i] = strictly(node[i], root)
		}
	case map[string]any:
		if ref, ok := node["$ref"].(string); ok {
			target := root
			for _, name := range strings.Split(ref, "/")[1:] {
				target = target[name].(map[string]any)
			}
			return strictly(target, root)
		}
		for key := range node {
			node[key] = strictly(node[key], root)
		}
		if node["type"] == "object" {
			node["additionalProperties"] = false
		}
	}
	return node
}

func TestTheAPIMatchesItsDescription(t *testing.T) {
	f := serveHistory(t)
	var root map[string]any
	var description struct {
		Paths map[string]struct{ Get operation }
	}
	if err := yaml.UnmarshalStrict([]byte(f.withToken().get("/api/v1/openapi.yaml").body), &root); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(must(json.Marshal(strictly(root, root))), &description); err != nil {
		t.Fatal(err)
	}
	clients := []*client{f.withToken(), f.member("shop-devs"), f.nobody()}
	for _, r := range routes() {
		path, isAPI := strings.CutPrefix(r.path, "/api/v1")
		if !isAPI {
			continue
		}
		operation := description.Paths[path].Get
		delete(description.Paths, path)
		var names []string
		queries := []string{""}
		for _, parameter := range operation.Parameters {
			if parameter.In == "query" {
				names = append(names, parameter.Name)
			}
			if parameter.Name == "format" && path == "/findings/export" && !slices.Equal(parameter.Schema.Enum, report.FormatNames()) {
				t.Errorf("the described formats are %q", parameter.Schema.Enum)
			}
			for _, value := range append(parameter.Schema.Enum, map[string][]string{"at": {"5d"}, "limit": {"1"}}[parameter.Name]...) {
				queries = append(queries, parameter.Name+"="+value)
			}
		}
		if !slices.Equal(names, strings.Fields(r.parameters)) || operation.Responses == nil {
			t.Errorf("%s takes %q, and is described with %q", r.path, r.parameters, names)
		}
		for _, query := range queries {
			for i, c := range clients {
				got, response := c.get(address(r, cart().Fingerprint)+query), "200"
				if i == len(clients)-1 || i > 0 && needsAllTeams(r) {
					response = "default"
				} else {
					got.want(t, http.StatusOK)
				}
				if schema := operation.Responses[response].Content["application/json"].Schema; schema != nil && query != "format=csv" {
					var value any
					if err := json.Unmarshal([]byte(got.body), &value); err != nil {
						t.Fatalf("%s: %v", got.path, err)
					}
					if err := validate.AgainstSchema(schema, value, strfmt.Default); err != nil {
						t.Errorf("%s: %v", got.path, err)
					}
				}
			}
		}
	}
	if len(description.Paths) > 0 {
		t.Errorf("described but not served: %q", slices.Collect(maps.Keys(description.Paths)))
	}
}

func TestPagingGivesWhatAnExportGives(t *testing.T) {
	c := serve(t, testdb.Seeded(t, seed.Sample())).withToken()
	read := func(path string) (fingerprints []string, next string) {
		var page struct {
			Findings []finding.Finding
			Next     string
		}
		if err := json.Unmarshal([]byte(c.get(path).body), &page); err != nil {
			t.Fatal(err)
		}
		for _, f := range page.Findings {
			fingerprints = append(fingerprints, f.Fingerprint)
		}
		return fingerprints, page.Next
	}
	sorts := []store.Sort{store.Worst, store.Newest, store.Oldest, store.SortPolicy, store.SortNamespace, store.SortTeam}
	for i, sort := range append(sorts, sorts...) {
		filter := "?severity=medium%2B&state=active"
		if i < len(sorts) {
			filter = "?search=Pod-Security"
		}
		want, _ := read("/api/v1/findings/export" + filter)
		slices.Sort(want)
		got, cursor := []string{}, ""
		for more := true; more; more = cursor != "" {
			var page []string
			page, cursor = read("/api/v1/findings" + filter + "&limit=60&sort=" + string(sort) + "&cursor=" + cursor)
			got = append(got, page...)
		}
		if slices.Sort(got); len(want) < 100 || !slices.Equal(got, want) {
			t.Errorf("by %s: %d findings in pages, %d in the export", sort, len(got), len(want))
		}
	}
}

func TestTheAPIEscapesWhatATerminalWouldObey(t *testing.T) {
	f, reversed := serve(t, testdb.URL(t)), cart()
	reversed.Message = "a\u202eb"
	f.record(t, time.Time{}, &finding.Result{Status: finding.Complete, Findings: []*finding.Finding{reversed}})
	f.withToken().get("/api/v1/findings").want(t, http.StatusOK, `a\u202eb`)
}
