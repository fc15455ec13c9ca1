package history

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// teamColumns are the name of a team and changeTally.cells.
const teamColumns = "Team,Opened,Came back,Gained items,Fixed,Closed otherwise"

type changeKind struct{ name, title string }

func changeKinds() []changeKind {
	return []changeKind{{"opened", "Opened"}, {"reopened", "Came back"}, {"grew", "Gained items"}, {"closed", "Closed"}}
}

// changeTally counts changes by their kind, and keeps the worst of each.
type changeTally struct {
	team   string
	counts map[string]int
	fixed  int
	shown  map[string][]store.Change
	keep   int
}

// tally sums up all changes, and each team's. The team with the most new work comes first.
func (d *Diff) tally(keepOfAll, keepOfTeam int) (all *changeTally, teams []*changeTally, err error) {
	all = d.newTally("", keepOfAll)
	byTeam := map[string]*changeTally{}
	err = d.each(func(c store.Change) error {
		if byTeam[c.Team] == nil {
			byTeam[c.Team] = d.newTally(c.Team, keepOfTeam)
		}
		byTeam[c.Team].add(c)
		all.add(c)
		return nil
	})
	teams = slices.SortedFunc(maps.Values(byTeam), func(a, b *changeTally) int {
		return cmp.Or(b.newWork()-a.newWork(), strings.Compare(a.team, b.team))
	})
	return all, teams, err
}

func (d *Diff) newTally(team string, keep int) *changeTally {
	if d.All && keep > 0 {
		keep = math.MaxInt
	}
	return &changeTally{team: team, counts: map[string]int{}, shown: map[string][]store.Change{}, keep: keep}
}

func (t *changeTally) add(c store.Change) {
	t.counts[c.Change]++
	if closeReason(c) == string(finding.Fixed) {
		t.fixed++
	}
	if t.counts[c.Change] <= t.keep {
		t.shown[c.Change] = append(t.shown[c.Change], c)
	}
}

func (t *changeTally) newWork() int {
	return t.counts["opened"] + t.counts["reopened"] + t.counts["grew"]
}

func (t *changeTally) cells() []string {
	n := report.Number
	return []string{n(t.counts["opened"]), n(t.counts["reopened"]), n(t.counts["grew"]), n(t.fixed), n(t.counts["closed"] - t.fixed)}
}

func (t *changeTally) summary() string {
	n := report.Number
	summary := fmt.Sprintf("%s opened, %s came back, %s closed", n(t.counts["opened"]), n(t.counts["reopened"]), n(t.counts["closed"]))
	if t.counts["grew"] > 0 {
		summary += ", " + n(t.counts["grew"]) + " gained items"
	}
	return summary
}

func (d *Diff) objectOf(c store.Change) string {
	if d.Fleet {
		return c.Cluster + ": " + c.Resource.String()
	}
	return c.Resource.String()
}

func notesOn(c store.Change) string {
	var notes []string
	if items := newItems(c); items != "" {
		notes = append(notes, "now also "+items)
	}
	if reason := closeReason(c); reason != "" {
		notes = append(notes, strings.ReplaceAll(reason, "_", " "))
	} else if !c.ClosedAt.IsZero() {
		notes = append(notes, "closed since")
	}
	if c.Exception != nil {
		notes = append(notes, "excepted")
	}
	return strings.Join(notes, ", ")
}
