package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/finding"
)

const newsColumns = `s.fingerprint, s.policy_kind, s.policy, s.rule, s.instance, s.result, s.severity, s.message, s.kind, s.namespace, s.name, s.team,
	s.detail ->> 'apiVersion' AS api_version, coalesce(s.detail -> 'origin', '{}') AS origin, coalesce(s.detail ->> 'remediation', '') AS remediation,
	s.detail -> 'sightings' AS sightings`

const allOpen = `
	SELECT 'open' AS event, NULL::text[] AS items, ` + newsColumns + ` FROM assay.open_span s WHERE cluster_id = @cluster AND NOT excepted`

// newsSince selects each event between the last digest, at @since, and this scan, at @at.
const newsSince = `
	SELECT CASE WHEN reopened THEN 'reopened' ELSE 'opened' END AS event, NULL::text[] AS items, ` + newsColumns + `
	FROM assay.open_span s WHERE cluster_id = @cluster AND opened_at > @since AND NOT excepted
		-- One that has only moved to another owner is no news, here or as a closing below.
		AND (reopened OR first_opened_at IS NULL OR NOT EXISTS (
			SELECT FROM assay.past_state was WHERE was.until = s.opened_at AND was.opened_at <= @since AND NOT was.excepted
				AND (was.cluster_id, was.policy, was.rule, was.namespace, was.team, was.severity, coalesce(was.first_opened_at, was.opened_at))
					= (s.cluster_id, s.policy, s.rule, s.namespace, s.team, s.severity, s.first_opened_at)))
	UNION ALL
	SELECT close_reason, NULL, ` + newsColumns + ` FROM assay.past_state s
	WHERE cluster_id = @cluster AND until > @since AND opened_at <= @since AND close_reason <> 'deleted' AND NOT excepted
		AND (close_reason <> 'out_of_scope' OR NOT EXISTS (
			SELECT FROM assay.open_span moved WHERE moved.first_opened_at = coalesce(s.first_opened_at, s.opened_at) AND NOT moved.reopened
				AND (moved.cluster_id, moved.opened_at, moved.policy, moved.rule, moved.namespace, moved.team) = (s.cluster_id, s.until, s.policy, s.rule, s.namespace, s.team)))
	UNION ALL
	SELECT 'grew', grown.items, ` + newsColumns + `
	FROM (
		SELECT fingerprint, opened_at, array_agg(DISTINCT item) AS items FROM (
			SELECT fingerprint, opened_at, new_items FROM assay.open_span WHERE cluster_id = @cluster AND since > @since AND new_items IS NOT NULL
			UNION ALL
			SELECT fingerprint, opened_at, new_items FROM assay.past_state WHERE cluster_id = @cluster AND since > @since AND new_items IS NOT NULL
		) states, unnest(new_items) item WHERE opened_at <= @since GROUP BY 1, 2) grown,
		LATERAL (SELECT * FROM assay.open_span WHERE cluster_id = @cluster AND fingerprint = grown.fingerprint OFFSET 0) s
	WHERE s.opened_at = grown.opened_at AND NOT s.excepted
	UNION ALL
	SELECT 'overdue', NULL, s.* FROM assay.deadline d, LATERAL (
		SELECT ` + newsColumns + ` FROM assay.open_span s WHERE cluster_id = @cluster AND severity = d.severity AND NOT excepted
			AND (first_opened_at IS NULL AND opened_at >= @since::timestamptz - d.within AND opened_at < @at::timestamptz - d.within
				OR first_opened_at < @at::timestamptz - d.within AND (first_opened_at >= @since::timestamptz - d.within OR opened_at > @since))
		OFFSET 0) s
	UNION ALL
	SELECT event, NULL, ` + newsColumns + `
	FROM assay.past_state was, LATERAL (SELECT * FROM assay.open_span WHERE cluster_id = @cluster AND fingerprint = was.fingerprint OFFSET 0) s,
		unnest(ARRAY[CASE WHEN was.excepted THEN 'unexcepted' ELSE 'escalated' END, 'overdue']) event
	WHERE was.cluster_id = @cluster AND was.until > @since AND was.since <= @since AND was.close_reason IS NULL
		AND s.opened_at = was.opened_at AND NOT s.excepted AND (was.excepted OR s.severity < was.severity)
		-- Its new deadline had passed before the last digest, when it was not yet overdue.
		AND (event <> 'overdue' OR (
			SELECT bool_or(d.severity = s.severity) AND (was.excepted OR NOT bool_or(d.severity = was.severity))
			FROM assay.deadline d WHERE coalesce(s.first_opened_at, s.opened_at) < @since::timestamptz - d.within))`

type newsRow struct {
	Event                                           Event
	Items                                           []string
	Fingerprint, PolicyKind, Policy, Rule, Instance string
	Result                                          finding.Outcome
	Severity                                        int16
	Message, Team, Remediation                      string
	Origin                                          finding.Origin
	finding.Resource
	Sightings []finding.Sighting
	// Place counts from 1 among those with its event, team and severity, of which there are Alike.
	Place, Alike int
}

// newsAfter is the query for the news. With no earlier digest, that is all that is open.
func newsAfter(since time.Time) string {
	if since.IsZero() {
		return allOpen
	}
	return newsSince
}

// findingNews gives the worst of each group of news, apart from vulnerabilities.
func (c *commit) findingNews(ctx context.Context, tx pgx.Tx, since time.Time) ([]newsItem, error) {
	rows, _ := tx.Query(ctx, `
		SELECT * FROM (
			SELECT *, row_number() OVER (same ORDER BY policy, rule, namespace, kind, name) AS place, count(*) OVER same AS alike
			FROM (`+newsAfter(since)+`) news WHERE policy_kind <> @vulnerability WINDOW same AS (PARTITION BY event, team, severity)) ranked
		WHERE place <= @most`,
		pgx.NamedArgs{"cluster": c.clusterID, "since": since, "at": c.At, "most": digestItems, "vulnerability": finding.VulnerabilityKind})
	found, err := pgx.CollectRows(rows, pgx.RowToStructByName[newsRow])
	items := mapped(found, func(r newsRow) newsItem {
		item := newsItem{event: r.Event, Finding: &finding.Finding{
			Fingerprint: r.Fingerprint, PolicyKind: r.PolicyKind, Policy: r.Policy, Rule: r.Rule, Instance: r.Instance, Result: r.Result,
			Severity: severityOf(r.Severity), Message: r.Message, Resource: r.Resource, Team: r.Team, Items: r.Items, Origin: r.Origin,
			Remediation: r.Remediation,
		}}
		if r.Place == 1 {
			item.groupSize = r.Alike
		}
		return item
	})
	slices.SortFunc(items, func(a, b newsItem) int { return finding.Compare(a.Finding, b.Finding) })
	return items, err
}
