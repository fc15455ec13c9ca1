package web

import (
	"context"
	"slices"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

const (
	mostEvents   = 50
	mostSiblings = 12
)

type findingPage struct {
	// State is the latest that the viewer may see, up to the page's moment.
	store.State
	Definition finding.Rule
	// Events come newest first. Earlier counts those that are left out.
	Events  []history.Event
	Earlier int
	// Siblings are other open findings on the same object.
	Siblings   []*store.Record
	Unreported []store.UnreportedImage
	Snippets   snippets
}

func (v *visit) finding(ctx context.Context) error {
	life, err := v.reader.LifeUntil(ctx, v.query.filter, v.r.PathValue("fingerprint"))
	if err != nil {
		return err
	}
	p := findingPage{State: life[len(life)-1], Events: history.Events(life)}
	slices.Reverse(p.Events)
	p.Earlier = max(0, len(p.Events)-mostEvents)
	p.Events = p.Events[:min(len(p.Events), mostEvents)]
	p.Snippets, err = snippetsFor(p.Record, v.query.now)
	if err != nil {
		return err
	}
	clusters := []string{p.Cluster}
	v.query.filter.Clusters = clusters
	return v.show(ctx, "finding", report.Printable(p.Rule+" on "+p.Resource.String()), &p, v.loadUnreported(&p),
		func(ctx context.Context) error {
			// The rule of a closed finding may be gone, so ask for it as it last stood.
			filter := store.Filter{Clusters: clusters, Policies: []string{p.Policy}, At: v.query.filter.At}
			if !p.Until.IsZero() {
				filter.At = p.Until.Add(-time.Microsecond)
			}
			policies, err := v.reader.Policies(ctx, filter)
			for _, policy := range policies {
				if i := slices.IndexFunc(policy.Rules, func(r finding.Rule) bool { return r.Name == p.Rule }); i >= 0 && policy.Kind == p.PolicyKind {
					p.Definition = policy.Rules[i]
				}
			}
			return err
		},
		func(ctx context.Context) error {
			filter := store.Filter{Clusters: clusters, Namespaces: []string{p.Resource.Namespace}, Object: p.Resource.Kind + "/" + p.Resource.Name, At: v.query.filter.At}
			similar, err := v.reader.Findings(ctx, filter, store.Worst, store.Page{})
			for _, other := range similar.Findings {
				if other.Resource == p.Resource && other.Fingerprint != p.Fingerprint && len(p.Siblings) < mostSiblings {
					p.Siblings = append(p.Siblings, other)
				}
			}
			return err
		})
}

// WhereToFix names what applies the object, if anything does.
func (p *findingPage) WhereToFix() string { return report.WhereToFix(p.Origin) }

// IsOpen is false for a finding that has closed, or has gone to a team that the viewer cannot see.
func (p *findingPage) IsOpen() bool { return p.Until.IsZero() }
