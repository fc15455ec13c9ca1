//go:build linux

package bench

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/internal/testing/workloads"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
)

func BenchmarkStart(b *testing.B) {
	median(func() measured { return measure(b, assay, "version") }).report(b, "version")
	scan(b, "-f", "../../../examples/workloads/shop.yaml").report(b, "small-file")
}

func BenchmarkGatekeeperFiles(b *testing.B) {
	for _, name := range []string{"replicas", "unique", "rego"} {
		b.Run(name, func(b *testing.B) {
			policies := policyFile("gatekeeper")
			if name == "rego" {
				policies = withoutCEL(b, policies)
			}
			objects := writeObjects(b, workloads.Options{Seed: 11, Pods: pods(), Unique: name == "unique"})
			ours := scan(b, "-f", objects, "-p", policies, "--no-rollup")
			if ours.report(b, "assay"); !hasPeer(b, "gator") {
				return
			}
			theirs := measure(b, "gator", "test", "-f", objects, "-f", policies, "-o", "json")
			theirs.report(b, "gator")
			b.ReportMetric(theirs.seconds/ours.seconds, "times-as-fast")
			want, got := gatorViolations(b, theirs), map[string]bool{}
			for _, f := range ours.result(b).Findings {
				got[f.Policy+" "+f.Resource.String()] = true
			}
			if b.ReportMetric(float64(len(got)), "violations"); !maps.Equal(got, want) {
				b.Errorf("assay finds %d pairs of constraint and object, and gator %d, or they are not the same", len(got), len(want))
			}
		})
	}
}

func BenchmarkClusterPolicyFiles(b *testing.B) {
	objects := writeObjects(b, workloads.Options{Seed: 12, Pods: 1500})
	ours := scan(b, "-f", objects, "-p", policyFile("kyverno-cpol"), "--no-rollup")
	ours.report(b, "assay")
	if !hasPeer(b, "kyverno") {
		return
	}
	theirs := measure(b, "kyverno", "apply", policyFile("kyverno-cpol"), "--resource", objects)
	theirs.report(b, "kyverno")
	b.ReportMetric(theirs.seconds/ours.seconds, "times-as-fast")
	want, got := kyvernoFailures(b, theirs), map[string]bool{}
	for _, f := range ours.result(b).Findings {
		got[f.Policy+" "+f.Rule+" "+f.Resource.String()] = true
	}
	b.ReportMetric(float64(len(got)), "violations")
	if !maps.Equal(got, want) {
		b.Errorf("assay finds %d pairs of rule and object, and kyverno %d, or they are not the same", len(got), len(want))
	}
}

// kyvernoFailures reads a line for each policy and object that fail, and below it one for each rule.
func kyvernoFailures(b *testing.B, run measured) map[string]bool {
	heading := regexp.MustCompile(`^policy (\S+) -> resource ([^/]*)/(\w+)/(\S+) failed:`)
	rule := regexp.MustCompile(`^\d+ - (?:autogen-(?:cronjob-)?)?(\S+)`)
	found := map[string]bool{}
	var policy string
	var object finding.Resource
	for line := range strings.Lines(string(must(os.ReadFile(run.stdout))(b))) {
		if parts := heading.FindStringSubmatch(line); parts != nil {
			policy = parts[1]
			object = finding.Resource{Namespace: parts[2], Kind: parts[3], Name: parts[4]}
		} else if parts := rule.FindStringSubmatch(line); parts != nil {
			found[policy+" "+parts[1]+" "+object.String()] = true
		}
	}
	return found
}

func gatorViolations(b *testing.B, run measured) map[string]bool {
	var results []struct{ Constraint, ViolatingObject map[string]any }
	run.decode(b, &results)
	found := map[string]bool{}
	for _, r := range results {
		metadata := fields.Texts(r.ViolatingObject, "metadata")
		object := finding.Resource{Kind: fields.At[string](r.ViolatingObject, "kind"), Namespace: metadata["namespace"], Name: metadata["name"]}
		found[fields.At[string](r.Constraint, "metadata", "name")+" "+object.String()] = true
	}
	return found
}

// withoutCEL copies a policy file with only the Rego of its templates.
func withoutCEL(b *testing.B, path string) string {
	var text []byte
	for _, d := range must(document.Read([]string{path}, nil))(b).Documents {
		var content map[string]any
		if err := d.Decode(&content); err != nil {
			b.Fatal(err)
		}
		for _, target := range fields.At[[]any](content, "spec", "targets") {
			if code := fields.At[[]any](target, "code"); code != nil {
				target.(map[string]any)["code"] = slices.DeleteFunc(code, func(c any) bool { return fields.At[string](c, "engine") != "Rego" })
			}
		}
		text = slices.Concat(text, []byte("---\n"), must(yaml.Marshal(content))(b))
	}
	copied := filepath.Join(b.TempDir(), "rego.yaml")
	if err := os.WriteFile(copied, text, 0o600); err != nil {
		b.Fatal(err)
	}
	return copied
}

// BenchmarkKyvernoFiles uses few objects, since the peer would take an hour over 10,000 pods.
func BenchmarkKyvernoFiles(b *testing.B) {
	for _, size := range []int{110, 400} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			objects := writeObjects(b, workloads.Options{Seed: 12, Pods: size})
			ours := scan(b, "-f", objects, "-p", policyFile("kyverno"), "--no-rollup")
			if ours.report(b, "assay"); !hasPeer(b, "kyverno") {
				return
			}
			theirs := measure(b, "kyverno", "apply", policyFile("kyverno"), "--resource", objects)
			theirs.report(b, "kyverno")
			b.ReportMetric(theirs.seconds/ours.seconds, "times-as-fast")
			counts := regexp.MustCompile(`fail: (\d+), warn: \d+, error: (\d+)`).FindSubmatch(must(os.ReadFile(theirs.stdout))(b))
			if counts == nil {
				b.Fatal("kyverno printed no summary")
			}
			want, got := must(strconv.Atoi(string(counts[1])))(b)+must(strconv.Atoi(string(counts[2])))(b), len(ours.result(b).Findings)
			if b.ReportMetric(float64(got), "violations"); got != want {
				b.Errorf("assay has %d findings, and kyverno %d", got, want)
			}
		})
	}
}

// BenchmarkDump reads about 200 MB in one List, as 'kubectl get -o yaml' writes it.
func BenchmarkDump(b *testing.B) {
	dump := []byte("apiVersion: v1\nitems:\n")
	for document := range strings.SplitSeq(string(must(os.ReadFile(writeObjects(b, workloads.Options{Seed: 13, Pods: pods() * 12 / 5})))(b)), "---\n") {
		if document != "" {
			dump = append(dump, "- "+strings.ReplaceAll(strings.TrimSpace(document), "\n", "\n  ")+"\n"...)
		}
	}
	path := filepath.Join(b.TempDir(), "dump.yaml")
	if err := os.WriteFile(path, append(dump, "kind: List\n"...), 0o600); err != nil {
		b.Fatal(err)
	}
	scanOnce(b, "-f", path).report(b, "assay")
	b.ReportMetric(float64(len(dump))/1e6, "file-MB")
}
