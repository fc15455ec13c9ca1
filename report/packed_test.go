package report

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubeassay/assay/scanner/finding"
)

func TestPackedEntriesComeBackWholeAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want []Entry
		var lists []*packedEntries
		for cluster := range rapid.IntRange(0, 4).Draw(t, "clusters") {
			entries := make([]Entry, rapid.IntRange(0, 12).Draw(t, "findings"))
			for i := range entries {
				entries[i] = drawEntry(t, fmt.Sprint("cluster-", cluster), i)
			}
			slices.SortFunc(entries, compareEntries)
			lists = append(lists, pack(entries))
			want = append(want, entries...)
		}
		slices.SortFunc(want, compareEntries)
		if got := slices.Collect(merged(lists)); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

// drawEntry draws from few values, so that entries often have some fields in common.
func drawEntry(t *rapid.T, cluster string, number int) Entry {
	word := func() string { return rapid.SampledFrom([]string{"", "a", "über"}).Draw(t, "word") }
	f := &finding.Finding{
		Fingerprint: fmt.Sprint(cluster, "/", number), Policy: word(), Message: word(), Team: word(), Field: word(),
		Severity: rapid.SampledFrom([]finding.Severity{finding.High, finding.Low}).Draw(t, "severity"),
		Resource: finding.Resource{Kind: "Pod", Name: word()}, Origin: finding.Origin{Manager: word()},
		Items: []string{word()}, Pods: rapid.IntRange(0, 2).Draw(t, "pods"),
	}
	if name := word(); name != "" {
		f.Exception = &finding.Exception{Name: name}
	}
	return Entry{Finding: f, Cluster: cluster, Verdicts: VerdictChange{Draft: word()}}
}
