package manual

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubeassay/assay/internal/testing/controlplane"
)

// Shell runs scripts in a folder of its own, which is also their home. They get nothing of the user's environment but
// PATH, so that no recipe can reach the user's cluster, database or registry.
type Shell struct {
	Dir string

	t         testing.TB
	path      string
	env       []string
	functions string
}

// NewShell makes a shell that can run the named programs.
func NewShell(t testing.TB, programs ...string) *Shell {
	t.Helper()
	s := &Shell{Dir: t.TempDir(), t: t, path: os.Getenv("PATH")}
	s.Set("HOME", s.Dir)
	for _, name := range programs {
		program, err := controlplane.FindProgram(name)
		if err != nil {
			t.Fatal(err)
		}
		s.Link(".bin/"+name, program)
	}
	s.AddToPath(filepath.Join(s.Dir, ".bin"))
	// skopeo needs this file, which its package would have installed in /etc.
	s.Write(".config/containers/policy.json", `{"default": [{"type": "insecureAcceptAnything"}]}`)
	return s
}

// Set sets a variable for the scripts that follow.
func (s *Shell) Set(name, value string) { s.env = append(s.env, name+"="+value) }

// AddToPath puts a folder first on PATH.
func (s *Shell) AddToPath(dir string) { s.path = dir + string(os.PathListSeparator) + s.path }

// Define gives shell functions to the scripts that follow.
func (s *Shell) Define(functions string) { s.functions += functions + "\n" }

// Write makes a file in the shell's folder.
func (s *Shell) Write(name, content string) {
	s.t.Helper()
	if err := os.WriteFile(s.place(name), []byte(content), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

// Link makes a symbolic link in the shell's folder.
func (s *Shell) Link(name, target string) {
	s.t.Helper()
	if err := os.Symlink(target, s.place(name)); err != nil {
		s.t.Fatal(err)
	}
}

func (s *Shell) place(name string) string {
	s.t.Helper()
	path := filepath.Join(s.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		s.t.Fatal(err)
	}
	return path
}

// Try runs a script until a command fails, and returns its standard output. The error holds its standard error.
func (s *Shell) Try(script string) (string, error) {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(s.t.Context(), "bash", "-e", "-o", "pipefail", "-c", s.functions+script)
	cmd.Dir = s.Dir
	cmd.Env = append([]string{"PATH=" + s.path}, s.env...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%w: %s", err, &stderr)
	}
	return stdout.String(), nil
}

// Run is Try, failing the test on an error.
func (s *Shell) Run(script string) string {
	s.t.Helper()
	output, err := s.Try(script)
	if err != nil {
		s.t.Fatalf("%s\n%s%v", script, output, err)
	}
	return output
}

// Refuses fails the test unless the script fails with a message that holds the text.
func (s *Shell) Refuses(script, text string) {
	s.t.Helper()
	if _, err := s.Try(script); err == nil || !strings.Contains(err.Error(), text) {
		s.t.Fatalf("%s\ngives %v, want an error with %q", script, err, text)
	}
}
