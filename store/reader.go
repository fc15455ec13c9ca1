package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/priority"
)

// Reader answers questions on behalf of someone, and never shows more than they may see.
// A wrong question gives an *InputError.
type Reader struct {
	store *Store
	// everything is a field of its own, so that a Reader with no teams sees nothing.
	everything bool
	teams      []string
}

// Everything returns a reader without limits.
func (s *Store) Everything() Reader { return Reader{store: s, everything: true} }

// ForTeams returns a reader that sees only the findings of these teams, and the policies and
// exceptions that bear on them. Of clusters and scans it sees names, times and statuses, but no
// counts, gaps or errors, which speak of other teams' objects. With no teams it sees nothing.
func (s *Store) ForTeams(teams ...string) Reader {
	return Reader{store: s, teams: storableNames(teams)}
}

// ErrOtherTeam says that a filter names a team that the reader may not see.
var ErrOtherTeam = errors.New("you may see only your own teams")

// Filter chooses findings. A list matches any of its values, and an empty list everything. The
// empty string is the namespace of cluster-scoped objects, and the team of findings without one.
type Filter struct {
	Clusters, Namespaces, Policies, Teams []string
	Severities                            []finding.Severity
	// Category is empty for both.
	Category finding.Category
	// At asks about a past moment. Zero is now.
	At time.Time

	// The rest applies to lists and counts of findings, but not to trends and times to fix.

	Rules     []string
	Exposures []finding.Exposure
	Reaches   []finding.Goal
	// PathsOnly keeps only the findings that are paths.
	PathsOnly bool
	// Object keeps only the findings on objects of one kind and name, written KIND/NAME.
	Object string
	// Search is words that must all occur, in any case, in the object, policy, rule, team, message or fingerprint.
	Search string
	// Excepted keeps only findings with an exception, or only those without.
	Excepted *bool
	// Exception keeps only the findings that the exception with this name covers.
	Exception string
	// MatchedBy keeps those that the exception with this name matches, also where it has expired or was outgrown.
	MatchedBy string
	// Overdue keeps only findings that are past their deadline and have no exception.
	Overdue bool
	// OpenedSince keeps only findings that opened after a moment.
	OpenedSince time.Time

	// scansSeen is set by Page.Pin.
	scansSeen map[int64]bool
	// namesSuffice is set by glance.
	namesSuffice bool
}

// Dimension is something that findings can be grouped by.
type Dimension string

// The dimensions. Overall puts everything in one group, whose key is "all".
const (
	Overall     Dimension = ""
	BySeverity  Dimension = "severity"
	ByPolicy    Dimension = "policy"
	ByNamespace Dimension = "namespace"
	ByTeam      Dimension = "team"
	ByCluster   Dimension = "cluster"
	ByCategory  Dimension = "category"
)

// Dimensions lists the dimensions that have a name.
func Dimensions() []Dimension {
	return []Dimension{BySeverity, ByPolicy, ByNamespace, ByTeam, ByCluster, ByCategory}
}

func (d Dimension) check() error {
	if d != Overall && !slices.Contains(Dimensions(), d) {
		return badInput("by", "%q is not one of severity, policy, namespace, team, cluster and category", d)
	}
	return nil
}

// question is a filter that has been checked, and limited to what its reader may see.
type question struct {
	Filter
	tx pgx.Tx
	// askedTeams are those that the filter itself names.
	askedTeams []string
	// limited is set for a reader with a team limit. Teams is then never nil, and matches nothing if empty.
	limited bool
	// clusters are those that the filter names, or all, as they stood at At.
	clusters []Cluster
	names    map[int32]string
	// moment is At, or else the present by the database's clock.
	moment time.Time
}

// ask runs work on one snapshot of the database. Every query of a Reader goes through it.
func (r Reader) ask(ctx context.Context, f Filter, work func(*question) error) error {
	q, err := r.limit(f)
	if err != nil {
		return err
	}
	const begin = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off; SET LOCAL work_mem = '32MB'`
	err = r.store.asReader(ctx, begin, func(tx pgx.Tx) error {
		q.tx = tx
		if err := q.findClusters(ctx, r.everything || len(r.teams) > 0); err != nil {
			return err
		}
		return work(q)
	})
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == codeNotAllowed {
		return fmt.Errorf("this login cannot read findings; 'assay login reader' makes one that can: %w", err)
	}
	return err
}

// glance is ask for work that needs only the clusters' names and IDs. Looking up the scans of a
// thousand clusters takes longer than many a question.
func (r Reader) glance(ctx context.Context, f Filter, work func(*question) error) error {
	f.namesSuffice = true
	return r.ask(ctx, f, work)
}

// asReader runs a transaction on one of the connections that a scanner can spare.
func (s *Store) asReader(ctx context.Context, begin string, work func(pgx.Tx) error) error {
	select {
	case s.readers <- struct{}{}:
		defer func() { <-s.readers }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{BeginQuery: begin}, work)
}

func (r Reader) limit(f Filter) (*question, error) {
	if f.Object != "" && !strings.Contains(f.Object, "/") {
		return nil, badInput("object", "%q is not KIND/NAME, such as Deployment/cart", f.Object)
	}
	for _, severity := range f.Severities {
		if severity.Rank() == 0 {
			return nil, badInput("severity", "%q is not one of critical, high, medium, low and info", severity)
		}
	}
	if f.Category != "" && !slices.Contains(finding.Categories(), f.Category) {
		return nil, badInput("category", "%q is neither configuration nor vulnerabilities", f.Category)
	}
	for _, exposure := range f.Exposures {
		if exposure.Rank() == 0 {
			return nil, badInput("exposure", "%q is neither internet nor network", exposure)
		}
	}
	for _, goal := range f.Reaches {
		if goal.Rank() == 0 {
			return nil, badInput("reaches", "%q is not one of cluster-admin, node and secrets", goal)
		}
	}
	for _, list := range []*[]string{&f.Clusters, &f.Namespaces, &f.Policies, &f.Teams, &f.Rules} {
		*list = storableNames(*list)
		if len(*list) == 0 {
			*list = nil
		}
	}
	q := &question{Filter: f, askedTeams: f.Teams, limited: !r.everything}
	if r.everything {
		return q, nil
	}
	if slices.ContainsFunc(f.Teams, func(team string) bool { return !slices.Contains(r.teams, team) }) {
		return nil, ErrOtherTeam // An empty answer would read as a clean one.
	}
	if q.Teams == nil {
		q.Teams = append([]string{}, r.teams...)
	}
	return q, nil
}

// kept refuses a time whose history retention has removed: from a cluster that the filter names,
// or else from the whole fleet.
func (q *question) kept(field string, t time.Time) error {
	if short := q.shortHistory(t); short != "" && (q.Clusters != nil || t.Before(KeptSince(q.clusters, t))) {
		return badInput(field, "%s", short)
	}
	return nil
}

// shortHistory tells of a cluster whose history does not reach back to a time, or is empty.
func (q *question) shortHistory(t time.Time) string {
	for _, c := range q.clusters {
		if t.Before(c.KeptFrom) {
			return fmt.Sprintf("the history of cluster %q is kept only from %s", c.Name, c.KeptFrom.Format(time.DateOnly))
		}
	}
	return ""
}

func (q *question) clusterIDs() []int32 {
	return mapped(q.clusters, func(c Cluster) int32 { return c.id })
}

// sliceArguments are the last parameters of the SQL functions that group and filter.
func (q *question) sliceArguments(by Dimension) ([]any, error) {
	if q.Rules != nil || len(q.Exposures)+len(q.Reaches) > 0 || q.PathsOnly || q.Search != "" || q.Excepted != nil || q.Exception+q.MatchedBy+q.Object != "" || q.Overdue || !q.OpenedSince.IsZero() {
		return nil, badInput("filter", "this can be filtered only by cluster, namespace, policy, severity, team and category")
	}
	var group *string
	if by != Overall {
		group = new(string(by))
	}
	var severities []string
	for _, severity := range q.Severities {
		severities = append(severities, string(severity))
	}
	var clusters []string
	if q.Clusters != nil {
		clusters = mapped(q.clusters, func(c Cluster) string { return c.presentName })
	}
	return []any{group, clusters, q.Namespaces, q.Policies, severities, q.Teams, pgtype.Text{String: string(q.Category), Valid: q.Category != ""}}, by.check()
}

// statement collects the arguments of a query as its text is put together.
type statement struct{ args []any }

func (s *statement) arg(value any) string {
	s.args = append(s.args, value)
	return "$" + strconv.Itoa(len(s.args))
}

// open is the FROM and WHERE of a query on the findings that match and were open at the moment.
func (q *question) open(s *statement) string {
	if q.At.IsZero() {
		return ` FROM assay_v1.open_findings WHERE ` + q.conditions(s)
	}
	source := `assay_v1.findings_at(` + s.arg(q.At) + `)`
	if late := q.lateClusters(); len(late) > 0 {
		source = `(SELECT * FROM ` + source + ` WHERE cluster_id <> ALL (` + s.arg(mapped(late, func(c Cluster) int32 { return c.id })) + `)`
		for _, c := range late {
			source += ` UNION ALL SELECT * FROM assay_v1.findings_at(` + s.arg(q.momentOf(c)) + `) WHERE cluster_id = ` + s.arg(c.id)
		}
		source += `) findings`
	}
	return ` FROM ` + source + ` WHERE ` + q.conditions(s)
}

const noCondition = "true"

func (q *question) conditions(s *statement) string {
	all := []string{noCondition}
	anyOf := func(column string, values []string) {
		if len(values) == 1 { // an index then also gives the order of its further columns
			all = append(all, column+" = "+s.arg(values[0]))
		} else if values != nil {
			all = append(all, column+" = ANY ("+s.arg(values)+")")
		}
	}
	anyOf("namespace", q.Namespaces)
	anyOf("team", q.Teams)
	// Joining two columns keeps a query off the indexes, so it is done only for a name that needs it.
	eitherOf := func(column, joined, separator string, values []string) {
		if !slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, separator) }) {
			anyOf(column, values)
			return
		}
		list := s.arg(values)
		all = append(all, "("+column+" = ANY ("+list+") OR "+joined+" = ANY ("+list+"))")
	}
	eitherOf("policy", "policy_kind || '/' || policy", "/", q.Policies)
	eitherOf("rule", "rule || ':' || instance", ":", q.Rules)
	switch q.Category { // The column of that name is computed, and no index serves it.
	case finding.Vulnerabilities:
		all = append(all, "policy = "+s.arg(finding.VulnerabilitiesPolicy), "policy_kind = "+s.arg(finding.VulnerabilityKind))
	case finding.Configuration:
		all = append(all, "policy_kind <> "+s.arg(finding.VulnerabilityKind))
	}
	if len(q.Exposures) > 0 {
		all = append(all, "exposure = ANY ("+s.arg(q.Exposures)+")")
	}
	if len(q.Reaches) > 0 {
		all = append(all, "reaches = ANY ("+s.arg(q.Reaches)+")")
	}
	if q.PathsOnly {
		all = append(all, "urgency >= "+s.arg(priority.LeastOfAPath))
	}
	if q.Clusters != nil {
		all = append(all, "cluster_id = ANY ("+s.arg(q.clusterIDs())+")")
	}
	if len(q.Severities) > 0 {
		all = append(all, "severity_order = ANY ("+s.arg(mapped(q.Severities, severityOrder))+")")
	}
	if q.Excepted != nil {
		all = append(all, "excepted = "+s.arg(*q.Excepted))
	}
	if q.Exception != "" {
		all = append(all, "excepted AND exception_name = "+s.arg(storableName(q.Exception)))
	}
	if q.MatchedBy != "" {
		name := s.arg(storableName(q.MatchedBy))
		all = append(all, "(exception_name = "+name+" OR detail -> 'matchedBy' ? "+name+")")
	}
	if kind, name, given := strings.Cut(storableText(q.Object), "/"); given {
		all = append(all, "lower(kind) = "+s.arg(strings.ToLower(kind))+" AND name = "+s.arg(storableName(name)))
	}
	if q.Overdue {
		all = append(all, "overdue")
	}
	if !q.OpenedSince.IsZero() {
		all = append(all, "opened_at > "+s.arg(q.OpenedSince))
	}
	return strings.Join(append(all, searchConditions(s, q.Search)...), " AND ")
}
