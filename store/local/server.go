//go:build unix

package local

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	superuser  = "assay"
	socketName = ".s.PGSQL.5432"
	// longestSocketPath is the limit on macOS; Linux allows four bytes more.
	longestSocketPath = 103
	// patience covers the recovery after a crash, and the last checkpoint before a stop.
	patience = 5 * time.Minute
)

// Server is one process's hold on the private Postgres of a data folder.
type Server struct {
	dir     string // the data folder, with the locks and the log
	home    string // the part of it that the server's account owns
	sockets string
	owner   account
	options Options

	use          *os.File
	stopWatching context.CancelFunc
	watched      chan struct{}
}

// Open starts the server of a data folder unless it runs already, and restarts it whenever it
// dies, until Close.
func Open(ctx context.Context, dir string, options Options) (*Server, error) {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &Server{options: options, watched: make(chan struct{})}
	if err := s.prepare(dir); errors.Is(err, ErrNoData) {
		return nil, fmt.Errorf("%w in %s", err, dir)
	} else if err != nil {
		return nil, fmt.Errorf("data folder %s: %w", dir, err)
	}
	if err := s.join(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("the private Postgres in %s: %w", dir, err), s.leave())
	}
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stopWatching = stop
	go s.watch(watching)
	return s, nil
}

// URL is the connection string of the server's database. It holds no password.
func (s *Server) URL() string {
	query := url.Values{"host": {s.sockets}, "port": {"5432"}}
	return "postgres://" + superuser + "@/postgres?" + spacesAsPercent(query.Encode())
}

// Close stops the server, unless another process still uses it. The data stays.
func (s *Server) Close() error {
	s.stopWatching()
	<-s.watched
	return s.leave()
}

func (s *Server) prepare(dir string) (err error) {
	if _, err := os.Stat(filepath.Join(dir, "postgres", "data")); errors.Is(err, os.ErrNotExist) && !s.options.Create {
		return ErrNoData
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// Every process must arrive at the same socket, however it spells the folder.
	dir, err = filepath.Abs(dir)
	if err != nil {
		return err
	}
	s.dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	s.home = filepath.Join(s.dir, "postgres")
	s.owner, err = accountFor(s.home)
	if err != nil {
		return err
	}
	s.sockets = s.home
	if len(filepath.Join(s.home, socketName)) > longestSocketPath || !plainPath(s.home) {
		s.sockets = fmt.Sprintf("/tmp/assay-%d-%.8x", s.owner.uid, sha256.Sum256([]byte(s.dir)))
	}
	return s.owner.privateDir(s.home)
}

// join counts this process among the server's users, and sees to it that the server runs.
func (s *Server) join(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	control, err := s.lock(ctx, controlLock, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer unlock(control)
	if s.use == nil {
		s.use, err = s.lock(ctx, usersLock, syscall.LOCK_SH)
		if err != nil {
			return err
		}
	}
	return s.ensureRunning(ctx)
}

// leave stops the server if this process was its last user.
func (s *Server) leave() error {
	if s.use == nil {
		return nil
	}
	unlock(s.use)
	s.use = nil
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	control, err := s.lock(ctx, controlLock, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer unlock(control)
	alone, err := s.tryLock(usersLock, syscall.LOCK_EX)
	if alone == nil {
		return err
	}
	defer unlock(alone)
	return s.stop(ctx)
}

func (s *Server) watch(ctx context.Context) {
	defer close(s.watched)
	for wait := time.Second; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if s.listening() {
			continue
		}
		s.options.Log.Warn("the private Postgres has stopped; starting it again", "dir", s.dir)
		if err := s.join(ctx); err != nil && ctx.Err() == nil {
			s.options.Log.Error("the private Postgres did not start", "dir", s.dir, "error", err)
			wait = min(2*wait, 15*time.Second)
		} else {
			wait = time.Second
		}
	}
}
