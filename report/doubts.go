package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

// Doubt sums up in a line the gaps of one cluster, or one gap that belongs to no cluster.
type Doubt struct {
	Cluster string
	Health  coverage.Health
	Text    string
}

func (d Doubt) String() string {
	if d.Cluster == "" {
		return d.Text
	}
	return fmt.Sprintf("%s (%s): %s", d.Cluster, d.Health, d.Text)
}

// Doubts is the short form of an answer's gaps, for where a fleet's would not fit.
func Doubts(c coverage.Coverage) (doubts []Doubt) {
	const named = 3
	for _, gap := range c.Gaps {
		if gap.Cluster == "" {
			doubts = append(doubts, Doubt{Text: gap.String()})
		}
	}
	for _, cluster := range c.Clusters {
		var parts []string
		for _, gap := range cluster.Unchecked[:min(len(cluster.Unchecked), named)] {
			parts = append(parts, coverage.Gap{Gap: gap}.String())
		}
		if more := len(cluster.Unchecked) - named; more > 0 {
			parts = append(parts, "and "+Count(more, "more gap"))
		}
		if len(parts) > 0 {
			doubts = append(doubts, Doubt{cluster.Cluster, cluster.Health, strings.Join(parts, "; ")})
		}
	}
	return doubts
}

// DistinctGaps gives each gap once, under the names of all the clusters that have it.
func DistinctGaps(c coverage.Coverage) []coverage.Gap {
	var distinct []coverage.Gap
	clusters := map[finding.Gap][]string{}
	for _, gap := range c.Gaps {
		if clusters[gap.Gap] == nil {
			distinct = append(distinct, gap)
		}
		clusters[gap.Gap] = append(clusters[gap.Gap], gap.Cluster)
	}
	for i := range distinct {
		distinct[i].Cluster = strings.Join(slices.Compact(clusters[distinct[i].Gap]), ", ")
	}
	return distinct
}
