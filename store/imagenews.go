package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/finding"
)

// VulnerabilityNews is the vulnerabilities to which one thing happened, by image.
type VulnerabilityNews struct {
	Event Event `json:"event"`
	// Count and BySeverity count findings: one for each advisory and workload.
	Count      int                      `json:"count"`
	BySeverity map[finding.Severity]int `json:"bySeverity"`
	// Groups has the worst of GroupCount.
	Groups     []ImageGroup `json:"groups"`
	GroupCount int          `json:"groupCount"`
}

// ImageGroup is the images that have the very same news, as those on one base image do. The counts
// include what a long list leaves out.
type ImageGroup struct {
	Images     []string `json:"images"`
	ImageCount int      `json:"imageCount"`
	// Advisories come worst first, and Severity is that of the first.
	Advisories    []string         `json:"advisories"`
	AdvisoryCount int              `json:"advisoryCount"`
	Severity      finding.Severity `json:"severity"`
	Workloads     int              `json:"workloads"`
	// Remediation is that of the first advisory.
	Remediation string `json:"remediation,omitempty"`
}

// imageNewsRow is the news of one image for one team and severity.
type imageNewsRow struct {
	Event                 Event
	Team, Image           string
	Severity              int16
	Advisories, Workloads []string
	Remediation           string
	// Findings counts each under the first of its images only.
	Findings int
}

func (c *commit) imageNews(ctx context.Context, tx pgx.Tx, since time.Time) ([]imageNewsRow, error) {
	rows, _ := tx.Query(ctx, `
		SELECT event, team, severity, coalesce(sighting ->> 'image', '') AS image, array_agg(DISTINCT rule) AS advisories,
			array_agg(DISTINCT concat_ws('/', kind, namespace, name)) AS workloads, (array_agg(remediation ORDER BY rule))[1] AS remediation,
			count(*) FILTER (WHERE place = 1) AS findings
		FROM (`+newsAfter(since)+`) news, jsonb_array_elements(coalesce(sightings, '[{}]')) WITH ORDINALITY seen (sighting, place)
		WHERE policy_kind = @vulnerability GROUP BY 1, 2, 3, 4 ORDER BY 3, 4`,
		pgx.NamedArgs{"cluster": c.clusterID, "since": since, "at": c.At, "vulnerability": finding.VulnerabilityKind})
	return pgx.CollectRows(rows, pgx.RowToStructByName[imageNewsRow])
}

func vulnerabilityNewsFor(sink Sink, rows []imageNewsRow) (all []VulnerabilityNews) {
	for _, event := range events() {
		news := VulnerabilityNews{Event: event, BySeverity: map[finding.Severity]int{}}
		byImage := map[string][]imageNewsRow{}
		for _, row := range rows {
			if row.Event == event && sink.wants(row.Team, severityOf(row.Severity)) {
				news.Count += row.Findings
				news.BySeverity[severityOf(row.Severity)] += row.Findings
				byImage[row.Image] = append(byImage[row.Image], row)
			}
		}
		if news.Count > 0 {
			news.Groups, news.GroupCount = firstItems(groupImages(byImage))
			all = append(all, news)
		}
	}
	return all
}

// groupImages takes each image's rows worst first, and gives the worst and most widespread group first.
func groupImages(byImage map[string][]imageNewsRow) []ImageGroup {
	var groups []ImageGroup
	var workloads [][]string
	places := map[string]int{}
	for _, image := range slices.Sorted(maps.Keys(byImage)) {
		rows := byImage[image]
		var advisories, sorted []string
		for _, row := range rows {
			advisories = append(advisories, finding.Without(row.Advisories, sorted)...)
			sorted = finding.Union(sorted, row.Advisories)
		}
		severity := severityOf(rows[0].Severity)
		key := string(severity) + "\n" + strings.Join(sorted, "\n")
		place, known := places[key]
		if !known {
			place = len(groups)
			places[key] = place
			groups = append(groups, ImageGroup{Advisories: advisories, Severity: severity, Remediation: rows[0].Remediation})
			workloads = append(workloads, nil)
		}
		groups[place].Images = append(groups[place].Images, image)
		for _, row := range rows {
			workloads[place] = append(workloads[place], row.Workloads...)
		}
	}
	for i := range groups {
		g := &groups[i]
		slices.Sort(workloads[i])
		g.Workloads = len(slices.Compact(workloads[i]))
		g.Images, g.ImageCount = firstItems(g.Images)
		g.Advisories, g.AdvisoryCount = firstItems(g.Advisories)
	}
	slices.SortStableFunc(groups, func(a, b ImageGroup) int { return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), b.Workloads-a.Workloads) })
	return groups
}
