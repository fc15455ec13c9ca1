package scanner

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// reuse decides what need not be worked out again: the last scan's plan, verdicts and findings, and
// through a memo the verdicts of objects that look alike. Its zero value holds nothing.
type reuse struct {
	plan       *plan
	clusterUID string
	rows       map[schema.GroupVersionResource][]*row
	groups     map[objectKey]*group
	findings   []*finding.Finding
}

// reuseOf keeps a finished scan for the next.
func reuseOf(s *scan) reuse {
	if s.options.NoReuse {
		return reuse{}
	}
	return reuse{plan: s.plan, clusterUID: s.cluster.UID, rows: s.rows, groups: s.groups, findings: slices.Clone(s.findings)}
}

func (r *reuse) planFor(set *policy.Set, catalog *snapshot.Catalog, clusterName string, options *Options) *plan {
	if r.plan != nil && r.plan.catalog != catalog { // Any verdict may rest on which kinds are served.
		*r = reuse{}
	}
	if r.plan != nil && r.plan.set == set && r.plan.clusterName == clusterName {
		return r.plan
	}
	return newPlan(set, catalog, clusterName, options)
}

// judge gives a row for each object. It runs a policy only where no earlier verdict holds.
func (r *reuse) judge(s *scan, b *batch, objects []*snapshot.Object) []*row {
	rows := r.earlierRows(b, objects)
	verdicts := newMemo(b)
	// Replicas lie side by side, and a core that has a run of them judges only the first.
	runs := slices.Collect(slices.Chunk(rows, 64))
	parallel.For(len(runs), func(i int) {
		w := &worker{memo: verdicts}
		for k, old := range runs[i] {
			if k > 0 && runs[i][k-1].object == old.object { // Stored replicas are one object.
				runs[i][k] = new(*runs[i][k-1])
			} else {
				runs[i][k] = refresh(s, old, b, w)
				w.last = runs[i][k]
			}
		}
	})
	return rows
}

// earlierRows gives each object the last scan's row if it has not changed, and else an empty one.
func (r *reuse) earlierRows(b *batch, objects []*snapshot.Object) []*row {
	rows := make([]*row, len(objects))
	earlier := r.rows[b.resource]
	for i, object := range objects {
		// Both lists are sorted, so the object's earlier row is at the head if it has one.
		for len(earlier) > 0 && earlier[0].object != object && snapshot.Compare(earlier[0].object, object) < 0 {
			earlier = earlier[1:]
		}
		if len(earlier) > 0 && earlier[0].object == object {
			rows[i] = earlier[0]
		} else {
			rows[i] = &row{object: object}
		}
	}
	return rows
}

// holds reports whether a judgement is right in this scan too.
func holds(s *scan, j *judgement) bool {
	return j != nil && j.Gap == nil && (len(j.Answers) == 0 || s.world.Confirms(j.Answers))
}

// refresh returns the row itself where all of it holds, and else a new one.
func refresh(s *scan, old *row, b *batch, w *worker) *row {
	outdated := func(j *judgement) bool { return !holds(s, j) }
	if old.batch == b && !slices.ContainsFunc(old.judgements, outdated) || s.world.Context.Err() != nil {
		return old
	}
	fresh := &row{object: old.object, batch: b, judgements: make([]*judgement, len(b.slots))}
	fresh.owned = s.owners.top(old.object).key != keyOf(old.object)
	replica := w.replicaOf(s, fresh)
	withheld := w.withheldFrom(old.object)
	for i := range b.slots {
		if j := old.judgementOf(b.slots[i].member.Policy, i); holds(s, j) && (fresh.owned || !old.owned) {
			fresh.judgements[i] = j
		} else if withheld != nil && withheld[i] != nil {
			fresh.judgements[i] = withheld[i]
		} else if replica != nil && b.slots[i].sameForReplicas {
			fresh.judgements[i] = replica.judgements[i]
		}
	}
	if !slices.Contains(fresh.judgements, nil) {
		fresh.judgements = w.share(fresh.judgements)
		return fresh
	}
	in, err := s.input(old.object, b)
	if err != nil {
		fresh.judgements = slices.Repeat([]*judgement{undecodable(err)}, len(b.slots))
		return fresh
	}
	fresh.judgements = w.fill(fresh.judgements, in, fresh.owned)
	return fresh
}

// takeFindings gives a group the last scan's findings, if nothing that they rest on has changed.
func (r *reuse) takeFindings(s *scan, g *group) bool {
	old := r.groups[g.key]
	if old == nil || r.plan != s.plan || r.clusterUID != s.cluster.UID || old.owner != g.owner || old.namespace != g.namespace ||
		!slices.Equal(old.members, g.members) || !slices.Equal(old.heads, g.heads) || old.exceptionGap != nil || !s.world.Confirms(old.answers) {
		return false
	}
	if !slices.EqualFunc(old.relayed, g.relayed, relayed.equal) || len(old.findings) > 0 && old.findings[0].Team != s.team(g) {
		return false
	}
	g.outcome = old.outcome
	return true
}

// sortedFindings lists the findings of all groups. Sorting them all would be most of a rescan where
// there are very many, so only the new ones are sorted, and merged into the last scan's list.
func (r *reuse) sortedFindings(groups map[objectKey]*group) []*finding.Finding {
	gone := map[*finding.Finding]bool{}
	for key, old := range r.groups {
		if !sameFindings(old, groups[key]) {
			for _, f := range old.findings {
				gone[f] = true
			}
		}
	}
	added := []*finding.Finding{}
	for key, g := range groups {
		if !sameFindings(g, r.groups[key]) {
			added = append(added, g.findings...)
		}
	}
	slices.SortFunc(added, finding.Compare)
	kept := slices.DeleteFunc(slices.Clone(r.findings), func(f *finding.Finding) bool { return gone[f] })
	if len(kept) == 0 {
		return added
	}
	all := make([]*finding.Finding, 0, len(kept)+len(added))
	for _, f := range added {
		before, _ := slices.BinarySearchFunc(kept, f, finding.Compare)
		all = append(append(all, kept[:before]...), f)
		kept = kept[before:]
	}
	return append(all, kept...)
}

func sameFindings(g, other *group) bool {
	return other != nil && slices.Equal(g.findings, other.findings)
}
