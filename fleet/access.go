package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubeassay/assay/scanner/access"
	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
	"github.com/kubeassay/assay/store"
)

// Access is a dangerous right that a subject holds in a cluster, or gained or lost there.
type Access struct {
	Cluster string `json:"cluster"`
	// Change is "gained" or "lost", and At the scan that saw it. Both are empty in a list of holders.
	Change string    `json:"change,omitempty"`
	At     time.Time `json:"at,omitzero"`
	access.Holding
}

// Review is an access review.
type Review struct {
	// Access is what was held at the end, and Changes what was gained and lost since the start, oldest first.
	Access  []Access `json:"access"`
	Changes []Access `json:"changes,omitzero"`
	// Since is zero where no period was asked about.
	Since    time.Time         `json:"since,omitzero"`
	Coverage coverage.Coverage `json:"-"`
}

// Listed gives the changes if the review covers a period, and otherwise the rights that are held.
func (r *Review) Listed() []Access {
	if r.Since.IsZero() {
		return r.Access
	}
	return r.Changes
}

// ReviewAccess says who held a dangerous right in f.Clusters, or the fleet, at f.At. With since it also
// goes through every scan after that, so that a right which was held for a day and revoked shows too.
func ReviewAccess(ctx context.Context, reader store.Reader, f store.Filter, since time.Time) (*Review, error) {
	snapshots, err := reader.Snapshots(ctx, f)
	if err != nil {
		return nil, err
	}
	review := &Review{Access: []Access{}, Since: since}
	if !since.IsZero() {
		review.Changes = []Access{}
		if err := checkPeriod(snapshots, f, since); err != nil {
			return nil, err
		}
	}
	var scans []coverage.Scan
	for _, s := range snapshots {
		var gaps []finding.Gap
		if s.Catalog != nil {
			gaps, err = review.add(ctx, reader, s)
			if err != nil {
				return nil, err
			}
		}
		scans = append(scans, s.Scan(gaps))
	}
	slices.SortStableFunc(review.Changes, func(a, b Access) int { return a.At.Compare(b.At) })
	review.Coverage = coverage.Assess(scans, coverage.Question{AboutObjects: true})
	return review, nil
}

// checkPeriod refuses a period that starts before objects were stored for a named cluster or, if none is named, for any.
func checkPeriod(snapshots []store.Snapshot, f store.Filter, since time.Time) error {
	if !f.At.IsZero() && since.After(f.At) {
		return &store.InputError{Field: "since", Problem: "the period starts after its end"}
	}
	late := slices.DeleteFunc(slices.Clone(snapshots), func(s store.Snapshot) bool { return s.Catalog == nil || !s.ObjectsKeptFrom().After(since) })
	reachesBack := slices.ContainsFunc(snapshots, func(s store.Snapshot) bool { return s.Catalog != nil && !s.ObjectsKeptFrom().After(since) })
	if len(late) == 0 || len(f.Clusters) == 0 && reachesBack {
		return nil
	}
	earliest := slices.MinFunc(late, func(a, b store.Snapshot) int { return a.ObjectsKeptFrom().Compare(b.ObjectsKeptFrom()) })
	return &store.InputError{Field: "since", Problem: fmt.Sprintf("cluster %q: %s", earliest.Name, earliest.KeptOnlyFrom())}
}

func (r *Review) add(ctx context.Context, reader store.Reader, s store.Snapshot) (gaps []finding.Gap, err error) {
	start := s.ScannedAt
	if !r.Since.IsZero() && r.Since.Before(start) {
		start = r.Since
	}
	if start.Before(s.ObjectsKeptFrom()) && !r.Since.IsZero() {
		start = s.ObjectsKeptFrom()
		gaps = append(gaps, finding.Gap{Subject: "earlier changes", Reason: s.KeptOnlyFrom()})
	}
	past, err := readRoles(ctx, reader, s, start)
	if err != nil {
		return nil, err
	}
	var reviewer access.Reviewer
	var before, now []access.Holding
	var unread []finding.Gap
	hasBefore := false
	for _, moment := range past.moments(start) {
		var resolver *rbac.Resolver
		var catalog *snapshot.Catalog
		resolver, catalog, unread = past.at(ctx, moment)
		now = reviewer.Holdings(resolver, catalog.Minor)
		if len(unread) > 0 { // What seems lost may only be unread.
			if !r.Since.IsZero() && !slices.ContainsFunc(gaps, func(g finding.Gap) bool { return g.Subject == "changes" }) {
				reason := fmt.Sprintf("some from %s on may be missing or dated late: %s: %s", moment.UTC().Format(time.RFC3339), unread[0].Subject, unread[0].Reason)
				gaps = append(gaps, finding.Gap{Subject: "changes", Reason: reason})
			}
			continue
		}
		if hasBefore {
			r.Changes = appendAccess(r.Changes, Access{Cluster: s.Name, Change: "gained", At: moment}, access.Beyond(now, before))
			r.Changes = appendAccess(r.Changes, Access{Cluster: s.Name, Change: "lost", At: moment}, access.Beyond(before, now))
		}
		before = now
		hasBefore = true
	}
	r.Access = appendAccess(r.Access, Access{Cluster: s.Name}, now)
	return append(gaps, unread...), nil
}

func appendAccess(list []Access, like Access, holdings []access.Holding) []Access {
	for _, holding := range holdings {
		like.Holding = holding
		list = append(list, like)
	}
	return list
}

// roleHistory is one cluster's roles and bindings over a period.
type roleHistory struct {
	end      time.Time
	catalogs []store.Dated[stored.Catalog]
	records  []store.Dated[stored.Record]
	decoder  *stored.Decoder
	reader   inventory.Reader
}

func readRoles(ctx context.Context, reader store.Reader, s store.Snapshot, start time.Time) (h *roleHistory, err error) {
	h = &roleHistory{end: s.ScannedAt, decoder: stored.NewDecoder()}
	h.catalogs, err = reader.Catalogs(ctx, s, start)
	if err != nil {
		return nil, err
	}
	var kinds []string
	for _, kind := range []string{"ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding"} {
		kinds = append(kinds, kind+"."+rbacv1.GroupName)
	}
	h.records, err = reader.Objects(ctx, s, kinds, start)
	return h, err
}

// moments lists the start, and each later scan at which something changed.
func (h *roleHistory) moments(start time.Time) []time.Time {
	moments := []time.Time{start}
	for _, d := range h.records {
		moments = append(moments, d.Since, d.Until)
	}
	for _, d := range h.catalogs {
		moments = append(moments, d.Since, d.Until)
	}
	moments = slices.DeleteFunc(moments, func(t time.Time) bool { return t.Before(start) || t.After(h.end) && !t.Equal(start) })
	slices.SortFunc(moments, time.Time.Compare)
	return slices.CompactFunc(moments, time.Time.Equal)
}

// at resolves the roles and bindings at a moment, and says which of them were not read.
func (h *roleHistory) at(ctx context.Context, moment time.Time) (*rbac.Resolver, *snapshot.Catalog, []finding.Gap) {
	var catalog stored.Catalog
	if i := slices.IndexFunc(h.catalogs, func(d store.Dated[stored.Catalog]) bool { return d.HoldsAt(moment) }); i >= 0 {
		catalog = h.catalogs[i].Value
	}
	fetch := func(context.Context, []string) ([]stored.Record, error) { return recordsAt(moment, h.records), nil }
	source, err := stored.New(catalog, stored.Options{Fetch: fetch, Decoder: h.decoder})
	if err == nil && catalog.Types == nil {
		err = errors.New("none were stored then")
	}
	if err != nil {
		empty := snapshot.NewCatalog(nil, snapshot.Guarantees{HoldsAll: true})
		return rbac.NewResolver(rbac.RolesIn(empty, nil), nil), empty, []finding.Gap{{Subject: "objects", Reason: err.Error()}}
	}
	snap, _ := source.Discover(ctx) // It asks no server.
	var needs []snapshot.Need
	for _, t := range snap.Catalog.Types {
		if t.Group != rbacv1.GroupName {
			continue
		}
		// Where scans are limited to some namespaces, they may have read only those.
		for _, namespace := range append([]string{""}, catalog.Namespaces...) {
			needs = append(needs, t.Need(t.Versions[0], namespace))
		}
	}
	source.Read(ctx, snap, needs)
	resolver, gaps := h.reader.ReadRBAC(snap)
	return resolver, snap.Catalog, slices.Concat(snap.Gaps, gaps)
}

// Holders is who may do something in one cluster.
type Holders struct {
	Cluster string
	// Request is the question as the cluster's API server would take it.
	Request  rbac.Request
	Holders  []rbac.Holder
	Warnings []string
}

// WhoCan answers a request for f.Clusters, or the fleet, at f.At.
func WhoCan(ctx context.Context, reader store.Reader, f store.Filter, request rbac.Request) ([]Holders, coverage.Coverage, error) {
	snapshots, err := reader.Snapshots(ctx, f)
	if err != nil {
		return nil, coverage.Coverage{}, err
	}
	var answers []Holders
	var scans []coverage.Scan
	for _, s := range snapshots {
		if s.Catalog == nil {
			scans = append(scans, s.Scan(nil))
			continue
		}
		past, err := readRoles(ctx, reader, s, s.ScannedAt)
		if err != nil {
			return nil, coverage.Coverage{}, err
		}
		resolver, catalog, gaps := past.at(ctx, s.ScannedAt)
		answer := Holders{Cluster: s.Name}
		answer.Request, answer.Warnings = access.AsServed(catalog, request)
		answer.Holders = resolver.WhoCan(answer.Request)
		answers = append(answers, answer)
		scans = append(scans, s.Scan(gaps))
	}
	return answers, coverage.Assess(scans, coverage.Question{AboutObjects: true}), nil
}
