package notify

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/kubeassay/assay/internal/settings"
)

// shortestSecret keeps a signing key from being guessed.
const shortestSecret = 16

// source says where a secret is kept.
type source struct {
	Env, File string
}

// UnmarshalYAML explains the commonest mistake, a secret that is written in place.
func (s *source) UnmarshalYAML(node *yaml.Node) error {
	var where map[string]string
	err := node.Decode(&where)
	*s = source{where["env"], where["file"]}
	if err != nil || len(where) != 1 || *s == (source{}) {
		return fmt.Errorf("line %d: this is a secret: write {env: VARIABLE} or {file: PATH}", node.Line)
	}
	return nil
}

func (s source) relativeTo(dir string) source {
	if s.File != "" && !filepath.IsAbs(s.File) && !strings.Contains(s.File, "://") {
		s.File = filepath.Join(dir, s.File)
	}
	return s
}

func (s source) read() (string, error) {
	text, err := s.readAsWritten()
	return strings.TrimSpace(text), err
}

func (s source) readAsWritten() (string, error) {
	// The checks of the names keep a secret that was pasted in their place out of the errors.
	text := os.Getenv(s.Env)
	switch {
	case (s.Env == "") == (s.File == ""), strings.Contains(s.File, "://"), !regexp.MustCompile(`^\w*$`).MatchString(s.Env):
		return "", errors.New("say where it is kept, as {env: VARIABLE} or {file: PATH}")
	case s.File != "":
		read, err := readText(s.File)
		if err != nil {
			return "", err
		}
		text = string(read)
	}
	if strings.TrimSpace(text) == "" {
		return "", fmt.Errorf("%s is empty or not set", s.Env+s.File)
	}
	return text, nil
}

// readTable reads a URL for each team. An error gives the line and never the text, where a URL may stand in any place.
func (s source) readTable() (map[string]string, error) {
	text, err := s.readAsWritten()
	if err != nil {
		return nil, err
	}
	var table yaml.Node
	if settings.Decode([]byte(text), &table) != nil || len(table.Content) == 0 || table.Content[0].Kind != yaml.MappingNode || len(table.Content[0].Content) == 0 {
		return nil, fmt.Errorf("%s is not YAML with a line TEAM: URL for each team", s.Env+s.File)
	}
	urls := map[string]string{}
	for row := range slices.Chunk(table.Content[0].Content, 2) {
		team, address := row[0], cmp.Or(row[1].Alias, row[1])
		_, err := parseURL(address.Value)
		if team.Kind != yaml.ScalarNode || len(content.IsLabelValue(team.Value)) > 0 {
			err = errors.New("a team's name is a label's value, and comes before its URL")
		} else if urls[team.Value] != "" {
			err = errors.New("an earlier line has this team")
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", s.Env+s.File, team.Line, err)
		}
		urls[team.Value] = address.Value
	}
	return urls, nil
}

func (r *receiver) address() (string, error) {
	if r.team == nil {
		return r.url.read()
	}
	urls, err := r.url.readTable()
	if err == nil && urls[*r.team] == "" {
		err = errors.New("the table no longer has this team; restart assay if that is meant")
	}
	return urls[*r.team], err
}

// credentials are a receiver's secrets.
type credentials struct {
	url *url.URL
	key []byte
}

// credentials reads the secrets anew, so that a file that is rotated needs no restart.
func (r *receiver) credentials() (c credentials, err error) {
	text, err := r.address()
	if err == nil {
		c.url, err = parseURL(text)
	}
	if err != nil {
		return c, fmt.Errorf("url: %w", err)
	}
	if r.slack {
		return c, nil
	}
	text, err = r.secret.read()
	if err != nil {
		return c, fmt.Errorf("secret: %w", err)
	}
	c.key = []byte(text)
	if encoded, standard := strings.CutPrefix(text, "whsec_"); standard {
		c.key, err = base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return c, errors.New("secret: what follows whsec_ must be base64")
		}
	}
	if len(c.key) < shortestSecret {
		return c, fmt.Errorf("secret: it must be at least %d bytes long", shortestSecret)
	}
	return c, nil
}
