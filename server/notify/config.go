// Package notify delivers the digests in the store's outbox to Slack and to signed webhooks.
package notify

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubeassay/assay/internal/settings"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// largestFile bounds the configuration and the files that hold secrets.
const largestFile = 1 << 20

// Config says who hears of what.
type Config struct {
	// pagesURL is where people reach assay's pages, or nil.
	pagesURL  *url.URL
	receivers []*receiver
}

// receiver is a sink and the way to reach it.
type receiver struct {
	store.Sink
	slack bool
	// url is a table by team if team is set.
	url, secret source
	team        *string
}

// configFile is the file as people write it.
type configFile struct {
	PagesURL string      `yaml:"pagesURL"`
	Sinks    []sinkEntry `yaml:"sinks"`
}

type sinkEntry struct {
	Name        string   `yaml:"name"`
	Type        string   `yaml:"type"`
	URL         source   `yaml:"url"`
	TeamURLs    source   `yaml:"teamURLs"`
	Secret      source   `yaml:"secret"`
	Teams       []string `yaml:"teams"`
	MinSeverity string   `yaml:"minSeverity"`
	Coverage    *bool    `yaml:"coverage"`
}

// Load reads a configuration file, and checks that every secret that it names is there. Messages link
// to pagesURL unless the file names another. No error holds a secret.
func Load(path, pagesURL string) (*Config, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	var file configFile
	var layout struct{ Sinks []yaml.Node } // for the lines
	if err := cmp.Or(settings.Decode(text, &file), yaml.Unmarshal(text, &layout)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(file.Sinks) == 0 {
		return nil, fmt.Errorf("%s: it lists no sinks", path)
	}
	config := &Config{}
	if pages := cmp.Or(file.PagesURL, pagesURL); pages != "" {
		config.pagesURL, err = parseURL(pages)
		if err != nil {
			return nil, fmt.Errorf("%s: pagesURL: %w", path, err)
		}
	}
	for i, entry := range file.Sinks {
		receivers, err := entry.receivers(filepath.Dir(path))
		if err == nil && len(config.named(entry.Name)) > 0 {
			err = fmt.Errorf("another sink is named %s", entry.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, layout.Sinks[i].Line, err)
		}
		config.receivers = append(config.receivers, receivers...)
	}
	return config, nil
}

// named finds the receivers of a sink, or with SINK/TEAM that of one team.
func (c *Config) named(name string) []*receiver {
	return slices.DeleteFunc(slices.Clone(c.receivers), func(r *receiver) bool { return r.Name != name && !strings.HasPrefix(r.Name, name+"/") })
}

func (e sinkEntry) receivers(dir string) ([]*receiver, error) {
	if !regexp.MustCompile(`^[\w.-]{1,63}$`).MatchString(e.Name) {
		return nil, errors.New("a sink needs a name of up to 63 letters, digits and any of _ . -")
	}
	r, err := e.receiver(dir)
	receivers := []*receiver{r}
	if err == nil && e.TeamURLs != (source{}) {
		receivers, err = e.byTeam(r, e.TeamURLs.relativeTo(dir))
	}
	for i := 0; err == nil && i < len(receivers); i++ {
		_, err = receivers[i].credentials()
	}
	if err != nil {
		return nil, fmt.Errorf("sink %s: %w", e.Name, err)
	}
	return receivers, nil
}

// byTeam makes a receiver of each row of a table, so that each has its own place in the outbox and a
// dead one holds up no other. The sink's own url, if it has one, takes the teams that the table lacks.
func (e sinkEntry) byTeam(rest *receiver, table source) (receivers []*receiver, err error) {
	urls, err := table.readTable()
	if err != nil {
		return nil, fmt.Errorf("teamURLs: %w", err)
	}
	teams := slices.Sorted(maps.Keys(urls))
	for _, team := range teams {
		r := *rest
		r.Name += "/" + cmp.Or(team, report.None)
		r.Teams = []string{team}
		r.Coverage = e.Coverage != nil && *e.Coverage
		r.url = table
		r.team = &team
		receivers = append(receivers, &r)
	}
	if e.URL == (source{}) {
		return receivers, nil
	}
	rest.OtherThan = teams
	return append(receivers, rest), nil
}

func (e sinkEntry) receiver(dir string) (r *receiver, err error) {
	e.Type = strings.ToLower(e.Type)
	r = &receiver{
		Sink:  store.Sink{Name: e.Name, Teams: e.Teams, Coverage: e.Teams == nil},
		slack: e.Type == "slack", url: e.URL.relativeTo(dir), secret: e.Secret.relativeTo(dir),
	}
	if e.Coverage != nil {
		r.Coverage = *e.Coverage
	}
	r.MinSeverity, err = finding.ParseSeverity(cmp.Or(e.MinSeverity, string(finding.Low)))
	switch {
	case err != nil:
		err = fmt.Errorf("minSeverity: %w", err)
	case e.Type != "slack" && e.Type != "webhook":
		err = errors.New("type must be slack or webhook")
	case e.Teams != nil && len(e.Teams) == 0:
		err = errors.New("teams is empty: name some, or leave it out for all teams")
	case r.slack && e.Secret != source{}:
		err = errors.New("a Slack sink takes no secret besides its url")
	case e.Teams != nil && e.TeamURLs != source{}:
		err = errors.New("teamURLs names the teams, so leave teams out")
	}
	return r, err
}

// Sinks lists the sinks for the store's commit options. A nil Config has none.
func (c *Config) Sinks() (sinks []store.Sink) {
	if c == nil {
		return nil
	}
	for _, r := range c.receivers {
		sinks = append(sinks, r.Sink)
	}
	return sinks
}

func parseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, errors.New("it is not a URL that starts with https:// or http://")
	}
	return parsed, nil
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), largestFile+1))
	if len(text) > largestFile {
		return nil, fmt.Errorf("%s is larger than the limit of 1 MiB", path)
	}
	return text, err
}
