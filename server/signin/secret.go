package signin

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadSecret reads a file that holds one secret on one line.
func ReadSecret(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return "", err
	}
	secret := strings.TrimSpace(string(data))
	if secret == "" || strings.ContainsAny(secret, "\r\n\x00") {
		return "", fmt.Errorf("%s must hold one line of text: the secret", path)
	}
	return secret, nil
}

// KeepToken returns the token in a private file, and first makes one if there is none.
func KeepToken(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := createToken(path); err != nil {
			return "", err
		}
	case err != nil:
		return "", err
	case info.Mode().Perm()&0o007 != 0 && runtime.GOOS != "windows":
		// The group's bits do not count: Kubernetes sets them on a volume with an fsGroup.
		return "", fmt.Errorf("%s is open to other users; delete it to get a new token", path)
	}
	return ReadSecret(path)
}

// createToken links a finished file into place, so that two servers starting at once agree.
func createToken(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".token-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(rand.Text() + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
