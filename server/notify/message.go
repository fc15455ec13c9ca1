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
	Team       *string          `json:"team,omitempty"`
	Priorities []linkedPriority `json:"priorities,omitempty"`
	Findings   []linkedNews     `json:"findings,omitempty"`
	URL        string           `json:"url,omitempty"`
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
	return m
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
	if len(digest.Findings) == 0 {
		return c.pagesURL.String()
	}
	page := c.pagesURL.JoinPath("findings")
	query := url.Values{"cluster": {digest.Cluster}, "sort": {string(store.Newest)}}
	for _, team := range r.Teams {
		query.Add("team", cmp.Or(team, report.None))
	}
	page.RawQuery = query.Encode()
	return page.String()
}
