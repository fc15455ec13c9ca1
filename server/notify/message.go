package notify

import (
	"cmp"
	"net/url"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/priority"
	"github.com/kubeassay/assay/store"
)

// message is a digest with its links, as a webhook receives it. They are added at delivery, so that
// waiting digests follow a new pagesURL. Its lists hide those of the digest.
type message struct {
	store.Digest
	// Team is set where the receiver is a row of a table.
	Team            *string                 `json:"team,omitempty"`
	Priorities      []linkedPriority        `json:"priorities,omitempty"`
	Findings        []linkedNews            `json:"findings,omitempty"`
	Vulnerabilities []linkedVulnerabilities `json:"vulnerabilities,omitempty"`
	URL             string                  `json:"url,omitempty"`
}

type linkedPriority struct {
	priority.Priority
	URL string `json:"url,omitempty"`
}

type linkedNews struct {
	store.News
	Worst []linkedFinding `json:"worst"`
}

type linkedFinding struct {
	*finding.Finding
	URL string `json:"url,omitempty"`
}

type linkedVulnerabilities struct {
	store.VulnerabilityNews
	Groups []linkedGroup `json:"groups"`
}

type linkedGroup struct {
	store.ImageGroup
	URL string `json:"url,omitempty"`
}

// linkedAdvisories is how many a link names. That of a group with more leads to all vulnerabilities.
const linkedAdvisories = 10

func (c *Config) messageOf(r *receiver, digest store.Digest) message {
	m := message{Digest: digest, Team: r.team, URL: c.link(r, digest)}
	for _, p := range digest.Priorities {
		m.Priorities = append(m.Priorities, linkedPriority{p, c.pageOf(p.Fingerprints[0])})
	}
	for _, news := range digest.Findings {
		linked := linkedNews{News: news}
		for _, f := range news.Worst {
			linked.Worst = append(linked.Worst, linkedFinding{f, c.pageOf(f.Fingerprint)})
		}
		m.Findings = append(m.Findings, linked)
	}
	for _, news := range digest.Vulnerabilities {
		linked := linkedVulnerabilities{VulnerabilityNews: news}
		for _, g := range news.Groups {
			linked.Groups = append(linked.Groups, linkedGroup{g, c.groupLink(r, digest.Cluster, news.Event, g)})
		}
		m.Vulnerabilities = append(m.Vulnerabilities, linked)
	}
	return m
}

// groupLink is empty for findings that have closed, as the list has only open ones.
func (c *Config) groupLink(r *receiver, cluster string, event store.Event, g store.ImageGroup) string {
	if c.pagesURL == nil || event.Closes() {
		return ""
	}
	query := url.Values{"cluster": {cluster}, "policy": {finding.VulnerabilitiesPolicy}}
	if g.AdvisoryCount <= linkedAdvisories {
		query["rule"] = g.Advisories
	}
	return c.listOf(r, query)
}

func (c *Config) pageOf(fingerprint string) string {
	if c.pagesURL == nil {
		return ""
	}
	return c.pagesURL.JoinPath("findings", fingerprint).String()
}

// link is the page that shows what a digest is about.
func (c *Config) link(r *receiver, digest store.Digest) string {
	if c.pagesURL == nil {
		return ""
	}
	if len(digest.Findings)+len(digest.Vulnerabilities) == 0 {
		return c.pagesURL.String()
	}
	return c.listOf(r, url.Values{"cluster": {digest.Cluster}, "sort": {string(store.Newest)}})
}

// listOf is the address of some findings of a receiver's teams.
func (c *Config) listOf(r *receiver, query url.Values) string {
	page := c.pagesURL.JoinPath("findings")
	for _, team := range r.Teams {
		query.Add("team", cmp.Or(team, report.None))
	}
	page.RawQuery = query.Encode()
	return page.String()
}
