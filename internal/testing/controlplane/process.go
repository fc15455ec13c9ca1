package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

var errPortTaken = errors.New("address already in use")

// processGroup ties servers to this process. Its leader is a shell that waits on a pipe which only
// this process holds. The kernel closes the pipe even after SIGKILL, and the shell then cleans up.
type processGroup struct {
	dir      string
	leader   *exec.Cmd
	lifeline io.Closer
}

func newProcessGroup(dir string) (*processGroup, error) {
	leader := exec.Command("/bin/sh", "-c", `read -r _; rm -rf "$1"; kill -s KILL 0`, "sh", dir)
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := leader.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, err
	}
	return &processGroup{dir: dir, leader: leader, lifeline: lifeline}, nil
}

func (g *processGroup) close() {
	if g != nil {
		_ = g.lifeline.Close()
		_ = g.leader.Wait() // It ends by its own signal.
	}
}

type process struct {
	name    string
	logPath string
	cmd     *exec.Cmd
	exited  chan struct{}
}

func (g *processGroup) start(name string, args ...string) (*process, error) {
	program, err := FindProgram(name)
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(g.dir, name+".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = g.dir, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader.Process.Pid}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{name: name, logPath: log.Name(), cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // failure reports it.
		close(p.exited)
	}()
	return p, nil
}

// failure is nil while the process runs, and afterwards an error with the end of its log.
func (p *process) failure() error {
	select {
	case <-p.exited:
	default:
		return nil
	}
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return fmt.Errorf("%s ended: %w", p.name, err)
	}
	if strings.Contains(string(log), errPortTaken.Error()) {
		return fmt.Errorf("%s ended: %w", p.name, errPortTaken)
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return fmt.Errorf("%s ended (%s):\n%s", p.name, p.cmd.ProcessState, strings.Join(lines[max(0, len(lines)-10):], "\n"))
}

func (p *process) kill() {
	if p != nil {
		_ = p.cmd.Process.Kill() // It may have ended already.
		<-p.exited
	}
}

// FindProgram looks for a server or tool in KUBEBUILDER_ASSETS, on PATH, and in the .tools/bin
// that the Makefile fills, so that a plain `go test` works as well.
func FindProgram(name string) (string, error) {
	var candidates []string
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		candidates = append(candidates, filepath.Join(assets, name))
	}
	candidates = append(candidates, name)
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			candidates = append(candidates, filepath.Join(dir, ".tools", "bin", name))
			break
		}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("%s is not installed: run 'make tools'", name)
}

// poll waits for a condition. The limit is generous because tests share a busy machine.
func poll(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	if err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 3*time.Minute, true, done); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}
