//go:build unix

package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

const largestLog = 8 << 20

// ensureRunning returns once the server accepts connections. The caller holds the control lock.
func (s *Server) ensureRunning(ctx context.Context) error {
	for started := false; ; {
		listening := s.listening()
		if listening && s.pidFile().ready {
			return nil
		}
		// While the lock is taken a server is starting, or the remains of one are exiting.
		var vacant *os.File
		var err error
		if !listening {
			vacant, err = s.tryLock(serverLock, syscall.LOCK_EX)
			if err != nil {
				return err
			}
		}
		if vacant != nil {
			if started {
				unlock(vacant)
				return fmt.Errorf("the server stopped: %s", s.lastWords())
			}
			started, err = true, s.start(ctx, vacant)
			if err := errors.Join(err, vacant.Close()); err != nil {
				return err
			}
		}
		if err := pause(ctx); err != nil {
			return fmt.Errorf("waiting for the server (see %s): %w", s.logPath(), err)
		}
	}
}

func (s *Server) start(ctx context.Context, alive *os.File) error {
	home, err := os.Open(s.home)
	if err != nil {
		return err
	}
	defer home.Close()
	version, err := os.ReadFile(filepath.Join(s.home, "data", "PG_VERSION"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	installed, err := find(ctx, s.owner, firstNumber(string(version)))
	if err != nil {
		return err
	}
	program := func(name string, args ...string) *exec.Cmd {
		cmd := s.owner.command(context.WithoutCancel(ctx), filepath.Join(installed.Dir, name), args...)
		cmd.ExtraFiles = []*os.File{home, alive}
		return cmd
	}
	if version == nil {
		if err := s.initialise(program("initdb", "-D", s.seenByServer(s.home)+"/new", "-U", superuser,
			"-E", "UTF8", "--locale=C", "--auth-local=trust", "--auth-host=reject")); err != nil {
			return err
		}
	}
	if err := s.owner.privateDir(s.sockets); err != nil {
		return err
	}
	// No process of a server that we started is alive, yet Postgres would trust its lock files
	// if their process ID were a zombie's or had been reused, as after a container's restart.
	sockets := s.seenByServer(s.sockets)
	if left := s.pidFile(); left.sockets == sockets || left.pid == 0 {
		_ = os.Remove(filepath.Join(s.home, "data", "postmaster.pid"))
		_ = os.Remove(filepath.Join(s.sockets, socketName+".lock"))
	}
	args := []string{"-D", s.seenByServer(s.home) + "/data", "-k", sockets, "-p", "5432"}
	for _, setting := range append([]string{"listen_addresses=", "log_checkpoints=off", "log_min_error_statement=panic"}, s.options.Settings...) {
		args = append(args, "-c", setting)
	}
	return s.launch(program("postgres", args...))
}

// initialise runs initdb beside the data folder, so that a folder with the final name is always whole.
func (s *Server) initialise(initdb *exec.Cmd) error {
	fresh := filepath.Join(s.home, "new")
	if err := os.RemoveAll(fresh); err != nil {
		return err
	}
	var complaints strings.Builder
	initdb.Stderr = &complaints
	if err := initdb.Run(); err != nil {
		return fmt.Errorf("initdb: %w: %s", err, strings.TrimSpace(complaints.String()))
	}
	return os.Rename(fresh, filepath.Join(s.home, "data"))
}

func (s *Server) launch(postgres *exec.Cmd) error {
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if info, err := os.Stat(s.logPath()); err == nil && info.Size() > largestLog {
		flags |= os.O_TRUNC
	}
	log, err := os.OpenFile(s.logPath(), flags, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	postgres.Stdout, postgres.Stderr = log, log
	if err := postgres.Start(); err != nil {
		return err
	}
	go func() { _ = postgres.Wait() }() // only to reap it: the log says why it ended
	return nil
}

// seenByServer spells a path for the server. When root runs assay, the server's account may not
// enter the folders above its own, such as /root, so it is handed that folder already open.
func (s *Server) seenByServer(path string) string {
	if path == s.home && s.owner.isOther() && runtime.GOOS == "linux" {
		return "/proc/self/fd/3"
	}
	return path
}

// stop asks for a fast shutdown, and waits until the server's last process has gone.
func (s *Server) stop(ctx context.Context) error {
	for signalled := false; ; {
		gone, err := s.tryLock(serverLock, syscall.LOCK_EX)
		if err != nil {
			return err
		}
		if gone != nil {
			unlock(gone)
			if s.sockets != s.home {
				_ = os.Remove(s.sockets)
			}
			return nil
		}
		if pid := s.pidFile().pid; !signalled && pid > 0 && s.listening() {
			signalled = syscall.Kill(pid, syscall.SIGINT) == nil
		}
		if err := pause(ctx); err != nil {
			return fmt.Errorf("stopping the private Postgres in %s: %w", s.dir, err)
		}
	}
}

func (s *Server) listening() bool {
	conn, err := net.Dial("unix", filepath.Join(s.sockets, socketName))
	if err != nil {
		return false
	}
	_ = conn.Close()
	return true
}

// pidFile is what Postgres says of itself in postmaster.pid.
type pidFile struct {
	pid     int
	sockets string
	ready   bool
}

func (s *Server) pidFile() pidFile {
	text, _ := os.ReadFile(filepath.Join(s.home, "data", "postmaster.pid")) // no file, no server
	lines := append(strings.Split(string(text), "\n"), make([]string, 8)...)
	pid, _ := strconv.Atoi(lines[0])
	return pidFile{pid: pid, sockets: lines[4], ready: strings.TrimSpace(lines[7]) == "ready"}
}

func (s *Server) logPath() string { return filepath.Join(s.dir, "postgres.log") }

// lastWords gives the reason that the log holds for the server's end.
func (s *Server) lastWords() string {
	text, _ := os.ReadFile(s.logPath()) // the path alone is of use too
	start := max(strings.LastIndex(string(text), "FATAL:"), strings.LastIndex(string(text), "PANIC:"))
	if start < 0 {
		return "see " + s.logPath()
	}
	line, _, _ := strings.Cut(string(text[start:]), "\n")
	return line + " (see " + s.logPath() + ")"
}

// plainPath reports whether a path survives the lists of hosts and folders that Postgres splits.
func plainPath(path string) bool { return !strings.ContainsAny(path, ",\"\n") }

// spacesAsPercent mends a query string for libpq, which does not read "+" as a space.
func spacesAsPercent(query string) string { return strings.ReplaceAll(query, "+", "%20") }
