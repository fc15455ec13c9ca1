package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/priority"
)

const (
	// digestItems is how many of each kind of news a digest names. It counts them all.
	digestItems = 50
)

// Sink is a receiver of digests, and the news that it wants.
type Sink struct {
	// Name ties a waiting digest to its receiver across restarts.
	Name string
	// Teams is empty for all teams but those in OtherThan.
	Teams, OtherThan []string
	MinSeverity      finding.Severity
	// Coverage asks for news of gaps and silent clusters, which belongs to no team.
	Coverage bool
}

func (s Sink) wants(team string, severity finding.Severity) bool {
	return severity.AtLeast(s.MinSeverity) && (len(s.Teams) == 0 || slices.Contains(s.Teams, team)) && !slices.Contains(s.OtherThan, team)
}

// Event is a kind of news about findings.
type Event string

// The events, in the order in which a digest lists them.
const (
	EventOpened     Event = "opened"
	EventReopened   Event = "reopened"
	EventGrew       Event = "grew"       // it gained an item
	EventEscalated  Event = "escalated"  // its severity rose
	EventUnexcepted Event = "unexcepted" // its exception expired or was withdrawn
	EventOverdue    Event = "overdue"
	EventFixed      Event = "fixed"
	// These two closed without a fix.
	EventPolicyRemoved Event = "policy_removed"
	EventOutOfScope    Event = "out_of_scope"
	// EventOpen stands alone, in the summary that is a sink's first digest of a cluster.
	EventOpen Event = "open"
)

func events() []Event {
	return []Event{EventOpen, EventOpened, EventReopened, EventGrew, EventEscalated, EventUnexcepted, EventOverdue,
		EventFixed, EventPolicyRemoved, EventOutOfScope}
}

// Closes reports whether the findings of this event need no more work.
func (e Event) Closes() bool {
	return e == EventFixed || e == EventPolicyRemoved || e == EventOutOfScope
}

// Digest is the news of one cluster for one sink. Its JSON is what a webhook receives.
type Digest struct {
	// Key is the same in every delivery of this digest.
	Key     string    `json:"key"`
	Cluster string    `json:"cluster"`
	At      time.Time `json:"at"`
	// Status is the scan's, and empty for news of a silent cluster.
	Status finding.Status `json:"status,omitempty"`
	// Priorities is what to fix first, in a sink's first digest of a cluster.
	Priorities []priority.Priority `json:"priorities,omitempty"`
	Findings   []News              `json:"findings,omitempty"`
	// Vulnerabilities are not among Findings, which they would drown.
	Vulnerabilities []VulnerabilityNews `json:"vulnerabilities,omitempty"`
	// Expiring lists exceptions that are about to expire, and NewGaps what is no longer checked.
	// The counts include those that a long list leaves out.
	Expiring      []finding.Exception `json:"expiringExceptions,omitempty"`
	ExpiringCount int                 `json:"expiringExceptionCount,omitempty"`
	NewGaps       []finding.Gap       `json:"newGaps,omitempty"`
	NewGapCount   int                 `json:"newGapCount,omitempty"`
	Silence       *Silence            `json:"silence,omitempty"`
	// Test marks a digest that was sent only to try the receiver out.
	Test bool `json:"test,omitempty"`
}

// News is the findings to which one thing happened.
type News struct {
	Event      Event                    `json:"event"`
	Count      int                      `json:"count"`
	BySeverity map[finding.Severity]int `json:"bySeverity"`
	// Worst names the worst of them. For EventGrew, their items are only the new ones.
	Worst []*finding.Finding `json:"worst"`
}

// Silence says that a cluster's scans have stopped.
type Silence struct {
	LastScanAt time.Time `json:"lastScanAt"`
	// Error is why the last try failed, if there was one.
	Error string `json:"error,omitempty"`
}

// newsItem is one of the worst findings among those with its event, team and severity.
type newsItem struct {
	event Event
	*finding.Finding
	// groupSize counts that whole group in its first item, and is zero in the others.
	groupSize int
}

// expiry is an exception about to expire, with the worst severity that it covers for each team.
type expiry struct {
	finding.Exception
	worst map[string]int16
}

// writeDigests puts all that has happened since each sink's last digest into the outbox. It asks
// the tables and not the commit's own changes, so that it also tells what other scans recorded.
func (c *commit) writeDigests(ctx context.Context, tx pgx.Tx) error {
	if len(c.options.Sinks) == 0 {
		return nil
	}
	var (
		place   int
		since   time.Time
		bySince = map[time.Time][]Sink{}
	)
	// The query sees the table as it was before the insert.
	err := forEach(ctx, tx, `
		WITH told AS (
			INSERT INTO assay.sink SELECT $1, unnest($2::text[]), $3 ON CONFLICT (cluster_id, name) DO UPDATE SET notified_at = $3)
		SELECT place, notified_at FROM unnest($2::text[]) WITH ORDINALITY wanted (name, place)
		LEFT JOIN assay.sink s ON s.cluster_id = $1 AND s.name = wanted.name`,
		[]any{c.clusterID, sinkNames(c.options.Sinks), c.At}, []any{&place, nullableTime{&since}},
		func() { bySince[since] = append(bySince[since], c.options.Sinks[place-1]) })
	if err != nil {
		return err
	}
	for since, sinks := range bySince {
		if err := c.writeDigestsSince(ctx, tx, since, sinks); err != nil {
			return err
		}
	}
	return nil
}

func sinkNames(sinks []Sink) []string {
	return mapped(sinks, func(sink Sink) string { return sink.Name })
}

func (c *commit) writeDigestsSince(ctx context.Context, tx pgx.Tx, since time.Time, sinks []Sink) error {
	items, err := c.findingNews(ctx, tx, since)
	if err != nil {
		return err
	}
	images, err := c.imageNews(ctx, tx, since)
	if err != nil {
		return err
	}
	gaps, err := c.newGaps(ctx, tx, since)
	if err != nil {
		return err
	}
	for _, sink := range sinks {
		expiries, err := c.claimExpiries(ctx, tx, sink.Name)
		if err != nil {
			return err
		}
		digest := Digest{
			Key: uuid.NewSHA1(c.Key, []byte(sink.Name)).String(), Cluster: c.Cluster, At: c.At, Status: c.result.Status,
			Findings: newsFor(sink, items), Vulnerabilities: vulnerabilityNewsFor(sink, images),
		}
		if since.IsZero() {
			digest.Priorities = c.priorities(sink)
		}
		digest.Expiring, digest.ExpiringCount = firstItems(expiriesFor(sink, expiries))
		if sink.Coverage {
			digest.NewGaps, digest.NewGapCount = firstItems(gaps)
		}
		if len(digest.Findings)+len(digest.Vulnerabilities)+digest.ExpiringCount+digest.NewGapCount > 0 {
			if err := enqueue(ctx, tx, &c.clusterID, sink.Name, "", digest); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *commit) priorities(sink Sink) []priority.Priority {
	var ranker priority.Ranker
	c.next.each(func(s span) {
		if s.Message != "" && sink.wants(s.Team, s.Severity) {
			ranker.Add("", s.Finding, cmp.Or(s.firstOpenedAt, s.openedAt))
		}
	})
	return ranker.Top(priority.Most)
}

func newsFor(sink Sink, items []newsItem) []News {
	var all []News
	for _, event := range events() {
		news := News{Event: event, BySeverity: map[finding.Severity]int{}}
		for _, item := range items {
			if item.event == event && sink.wants(item.Team, item.Severity) {
				news.Count += item.groupSize
				news.BySeverity[item.Severity] += item.groupSize
				news.Worst = append(news.Worst, item.Finding)
			}
		}
		news.Worst, _ = firstItems(news.Worst)
		if news.Count > 0 {
			all = append(all, news)
		}
	}
	return all
}

// claimExpiries finds the exceptions that cover findings and are about to expire, once for each sink.
func (c *commit) claimExpiries(ctx context.Context, tx pgx.Tx, sink string) (expiries []expiry, err error) {
	var e expiry
	err = forEach(ctx, tx, `
		WITH due AS MATERIALIZED (
			SELECT *, 'expiring ' || md5(name) || ' ' || extract(epoch FROM expires_at) || ' ' || $4 AS key FROM assay.exception
			WHERE cluster_id = $1 AND until IS NULL AND expires_at > $2 AND expires_at <= $3 AND matched > 0),
		claimed AS (INSERT INTO assay.notice (cluster_id, key) SELECT $1, key FROM due ON CONFLICT DO NOTHING RETURNING key)
		SELECT name, reason, owner, expires_at, (
			SELECT jsonb_object_agg(team, worst) FROM (
				SELECT team, min(severity) AS worst FROM assay.open_span
				WHERE cluster_id = $1 AND excepted AND exception_name = due.name GROUP BY team) teams)
		FROM due JOIN claimed USING (key) ORDER BY expires_at, name`,
		[]any{c.clusterID, c.At, c.At.Add(finding.ExpiryWarning), sink}, []any{&e.Name, &e.Reason, &e.Owner, &e.Expires, &e.worst},
		func() { expiries, e = append(expiries, e), expiry{} })
	return expiries, err
}

func expiriesFor(sink Sink, expiries []expiry) (wanted []finding.Exception) {
	for _, e := range expiries {
		for team, worst := range e.worst {
			if sink.wants(team, severityOf(worst)) {
				wanted = append(wanted, e.Exception)
				break
			}
		}
	}
	return wanted
}

// newGaps lists the gaps of this scan that the scan of the last digest did not have.
func (c *commit) newGaps(ctx context.Context, tx pgx.Tx, since time.Time) ([]finding.Gap, error) {
	if len(c.result.Gaps) == 0 {
		return nil, nil
	}
	rows, _ := tx.Query(ctx, `
		SELECT subject, reason FROM assay.gap WHERE cluster_id = $1 AND scan_id = $2 AND subject NOT IN (
			SELECT subject FROM assay.gap WHERE cluster_id = $1 AND scan_id = (
				SELECT id FROM assay.scan WHERE cluster_id = $1 AND leading_scan AND started_at <= $3 ORDER BY started_at DESC LIMIT 1))
		ORDER BY subject`, c.clusterID, c.receipt.ScanID, since)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[finding.Gap])
}

func firstItems[Item any](items []Item) (first []Item, count int) {
	return items[:min(len(items), digestItems)], len(items)
}
