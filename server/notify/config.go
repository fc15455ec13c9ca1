// Package notify delivers the digests in the store's outbox to Slack and to signed webhooks.
package notify

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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
	slack       bool
	url, secret source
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
	Secret      source   `yaml:"secret"`
	Teams       []string `yaml:"teams"`
	MinSeverity string   `yaml:"minSeverity"`
	Coverage    *bool    `yaml:"coverage"`
}

// Load reads a configuration file, and checks that every secret that it names is there.
// No error holds a secret.
func Load(path string) (*Config, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	var file configFile
	var layout struct{ Sinks []yaml.Node } // for the lines
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := cmp.Or(decoder.Decode(&file), yaml.Unmarshal(text, &layout)); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %s", path, explain(err))
	}
	for {
		var next any
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			break
		} else if err != nil || next != nil {
			return nil, fmt.Errorf("%s: it holds more than one document; list all sinks in the first", path)
		}
	}
	if len(file.Sinks) == 0 {
		return nil, fmt.Errorf("%s: it lists no sinks", path)
	}
	config := &Config{}
	if file.PagesURL != "" {
		config.pagesURL, err = parseURL(file.PagesURL)
		if err != nil {
			return nil, fmt.Errorf("%s: pagesURL: %w", path, err)
		}
	}
	for i, entry := range file.Sinks {
		r, err := entry.receiver(filepath.Dir(path))
		if err == nil && slices.ContainsFunc(config.receivers, func(other *receiver) bool { return other.Name == r.Name }) {
			err = fmt.Errorf("another sink is named %s", r.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, layout.Sinks[i].Line, err)
		}
		config.receivers = append(config.receivers, r)
	}
	return config, nil
}

// explain rids the YAML library's message of Go's types, and of the values that it quotes.
func explain(err error) string {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if list, ok := errors.AsType[*yaml.TypeError](err); ok {
		text = list.Errors[0]
	}
	text = strings.Replace(text, "found character that cannot start any token", "a tab or a stray character; indent with spaces", 1)
	text = regexp.MustCompile(`field (\w+)?.* not found in type .*`).ReplaceAllString(text, "unknown field $1")
	text = regexp.MustCompile(`cannot unmarshal .* into notify.source`).ReplaceAllString(text, "this is a secret: write {env: VARIABLE} or {file: PATH}")
	text = regexp.MustCompile(`cannot unmarshal .* into \[\].*`).ReplaceAllString(text, "a list is expected here")
	return regexp.MustCompile(`cannot unmarshal .*`).ReplaceAllString(text, "the value has the wrong type")
}

func (e sinkEntry) receiver(dir string) (r *receiver, err error) {
	if !regexp.MustCompile(`^[\w.-]{1,63}$`).MatchString(e.Name) {
		return nil, errors.New("a sink needs a name of up to 63 letters, digits and any of _ . -")
	}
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
	default:
		_, err = r.credentials()
	}
	if err != nil {
		return nil, fmt.Errorf("sink %s: %w", e.Name, err)
	}
	return r, nil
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
