package helm

import (
	"fmt"
	"io"
	"log"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"
)

// drawValues gives the keys that name dependencies only tables, as Helm refuses anything else.
func drawValues(t *rapid.T, depth int) values {
	table := values{}
	for _, key := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "enabled", "global", "db", "cache", "disk"}), 0, 4).Draw(t, "keys") {
		mustBeTable := key == "global" || key == "db" || key == "cache" || key == "disk"
		switch {
		case depth > 0 && key == "global": // Below that depth Helm shares tables by accident, and a dependency's leak into its parent.
			table[key] = values{"enabled": rapid.Bool().Draw(t, "enabled"), "a": drawValues(t, 0)}
		case depth > 0 && (mustBeTable || key != "enabled" && rapid.Bool().Draw(t, "table")):
			table[key] = drawValues(t, depth-1)
		case !mustBeTable:
			table[key] = rapid.SampledFrom([]any{true, false, "text", nil}).Draw(t, "value")
		}
	}
	return table
}

func drawChart(t *rapid.T, name string, depth int) *chart.Chart {
	c := &chart.Chart{Metadata: &chart.Metadata{Name: name, Version: "1.0.0"}, Values: drawValues(t, 3)}
	delete(c.Values, name) // Helm would by accident look for a nested dependency's condition there too.
	if depth == 0 {
		return c
	}
	dependency := "disk"
	aliases := []string{""}
	if name == "shop" {
		dependency = "db"
		aliases = rapid.SampledFrom([][]string{{""}, {"", "cache"}}).Draw(t, "aliases")
	}
	c.AddDependency(drawChart(t, dependency, depth-1))
	for _, alias := range aliases {
		own := map[string]string{"": dependency, "cache": "cache"}[alias]
		c.Metadata.Dependencies = append(c.Metadata.Dependencies, &chart.Dependency{
			Name: dependency, Alias: alias, Version: "1.x",
			Condition:    rapid.SampledFrom([]string{"", own + ".enabled", "a.enabled,global.enabled"}).Draw(t, "condition"),
			Tags:         rapid.SampledFrom([][]string{nil, {"a"}, {"a", "b"}}).Draw(t, "tags"),
			ImportValues: rapid.SampledFrom([][]any{nil, {values{"child": "a", "parent": "b.a"}}}).Draw(t, "imports"),
		})
	}
	return c
}

func TestValuesAndDependenciesComeOutAsInHelm(t *testing.T) {
	log.SetOutput(io.Discard) // Helm warns of each odd value.
	defer log.SetOutput(os.Stderr)
	rapid.Check(t, func(t *rapid.T) {
		c := drawChart(t, "shop", rapid.IntRange(0, 2).Draw(t, "depth"))
		given := drawValues(t, 3)
		given["tags"] = rapid.SampledFrom([]values{{}, {"a": false}, {"a": false, "b": true}}).Draw(t, "set tags")
		ours := instantiate(packedIn("", c), "shop")
		got := ours.resolve(given)
		var gotNames, wantNames []string
		for _, child := range ours.children {
			gotNames = append(gotNames, child.name)
		}

		if err := chartutil.ProcessDependencies(c, given); err != nil {
			t.Fatal(err)
		}
		want, err := util.CoalesceValues(c, given)
		if err != nil {
			t.Fatal(err)
		}
		for _, child := range c.Dependencies() {
			wantNames = append(wantNames, child.Name())
		}
		if diff := cmp.Diff(values(want), got); diff != "" || fmt.Sprint(gotNames) != fmt.Sprint(wantNames) {
			t.Fatalf("dependencies %v, want %v; values:\n%s", gotNames, wantNames, diff)
		}
	})
}

func TestHelmLeavesTheSharedSchemeAsItWas(t *testing.T) {
	if scheme.Scheme.Recognizes(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")) {
		t.Error("client-go's scheme has gained CRDs")
	}
}
