package policy

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Analysis judges a whole snapshot at once, where a Policy judges one object at a time.
type Analysis interface {
	// Plan has the types that get verdicts as its targets, and all that Analyse reads as its lookups.
	Plan(catalog *snapshot.Catalog) Plan
	// Analyse runs once a scan, and reads the world's snapshot as it likes.
	Analyse(world *World) *Conclusion
}

// Conclusion is what an Analysis says of one snapshot. It is never changed.
type Conclusion struct {
	// Verdicts are filed by World.TopOwner. Each holds for the owner and for all that rolls up into it.
	Verdicts map[finding.Resource]*Verdict
	// Otherwise is the verdict on every other target: a pass, or a Miss where the analysis vouches
	// only for the objects that it lists.
	Otherwise Verdict
	// Gaps are what the analysis needed and could not read. Its violations are then still
	// reported, but no object passes.
	Gaps []finding.Gap
	// Relayed is set in the place of verdicts where the plan has a Relay.
	Relayed *Relayed
}

// FromAnalysis makes an Analysis a Policy. A verdict depends on nothing but what the analysis
// says of the object's owner, so a rescan judges again only the objects for which that changed.
func FromAnalysis(analysis Analysis) Policy { return &analysed{analysis} }

type analysed struct{ Analysis }

func (a *analysed) Judge(in *Input) Verdict {
	answer, err := in.ask(Question{verdictOf: ownerQuestion{a, in.World.TopOwner(in.Object)}})
	verdict := *answer.verdict
	verdict.Violations = slices.Clone(verdict.Violations) // The scanner may withhold their messages.
	in.dependencies.FoundDespiteGap = err != nil && len(verdict.Violations) > 0
	return verdict
}

// verdictQuestion is an interface only to keep Question small: a scan holds very many.
type verdictQuestion interface {
	answer(*World) (*Verdict, *finding.Gap)
}

// ownerQuestion asks what an analysis says of one top owner.
type ownerQuestion struct {
	analysis *analysed
	owner    finding.Resource
}

func (q ownerQuestion) answer(w *World) (*Verdict, *finding.Gap) {
	type concluded struct {
		verdicts  map[finding.Resource]*Verdict
		otherwise *Verdict
		gap       *finding.Gap
	}
	c := Shared(w, q.analysis, func() concluded {
		conclusion := q.analysis.conclude(w)
		// Answers outlive the scan, and a pointer into the conclusion would keep all of it in memory.
		return concluded{conclusion.Verdicts, new(conclusion.Otherwise), joinGaps(conclusion.Gaps)}
	})
	return cmp.Or(c.verdicts[q.owner], c.otherwise), c.gap
}

// conclude turns a panic into a gap. An analysis also runs while old verdicts are confirmed, where
// nothing else would catch one.
func (a *analysed) conclude(w *World) (conclusion *Conclusion) {
	defer func() {
		if cause := recover(); cause != nil {
			subject := "policy " + a.Plan(w.Snapshot.Catalog).Name
			conclusion = &Conclusion{Gaps: []finding.Gap{{Subject: subject, Reason: fmt.Sprint("it crashed: ", cause)}}}
		}
	}()
	return a.Analyse(w)
}

// joinGaps gives the first gap and names the others in its reason, as a verdict holds only one.
func joinGaps(gaps []finding.Gap) *finding.Gap {
	if len(gaps) == 0 {
		return nil
	}
	if len(gaps) == 1 {
		return &gaps[0]
	}
	var others []string
	for _, gap := range gaps[1:] {
		others = append(others, gap.Subject)
	}
	return &finding.Gap{Subject: gaps[0].Subject, Reason: gaps[0].Reason + "; also not read: " + strings.Join(others, ", ")}
}

func sameVerdict(a, b *Verdict) bool { return a == b || reflect.DeepEqual(a, b) }
