package notify

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// shortestSecret keeps a signing key from being guessed.
const shortestSecret = 16

// source says where a secret is kept.
type source struct {
	Env  string `yaml:"env"`
	File string `yaml:"file"`
}

func (s source) relativeTo(dir string) source {
	if s.File != "" && !filepath.IsAbs(s.File) && !strings.Contains(s.File, "://") {
		s.File = filepath.Join(dir, s.File)
	}
	return s
}

func (s source) read() (string, error) {
	// The checks of the names keep a secret that was pasted in their place out of the errors.
	text := os.Getenv(s.Env)
	switch {
	case (s.Env == "") == (s.File == ""), strings.Contains(s.File, "://"), !regexp.MustCompile(`^\w*$`).MatchString(s.Env):
		return "", errors.New("say where it is kept, as {env: VARIABLE} or {file: PATH}")
	case s.File != "":
		content, err := readText(s.File)
		if err != nil {
			return "", err
		}
		text = string(content)
	}
	text = strings.TrimSpace(text)
	if text == "" {
		return "", fmt.Errorf("%s is empty or not set", s.Env+s.File)
	}
	return text, nil
}

// credentials are a receiver's secrets.
type credentials struct {
	url *url.URL
	key []byte
}

// credentials reads the secrets anew, so that a file that is rotated needs no restart.
func (r *receiver) credentials() (c credentials, err error) {
	text, err := r.url.read()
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
