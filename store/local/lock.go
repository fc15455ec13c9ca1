//go:build unix

package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// The kernel drops a file lock when its last holder dies, so none of these can go stale.
const (
	controlLock = "control.lock" // held while starting or stopping the server
	usersLock   = "users.lock"   // shared by the processes that use it
	serverLock  = "server.lock"  // inherited by the server's own processes
)

// tryLock returns the locked file, or nil if another holds the lock. Closing the file unlocks it.
func (s *Server) tryLock(name string, how int) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(s.dir, name), os.O_RDONLY|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
	if err == nil {
		return file, nil
	}
	_ = file.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, nil
	}
	return nil, err
}

func (s *Server) lock(ctx context.Context, name string, how int) (*os.File, error) {
	for {
		if file, err := s.tryLock(name, how); file != nil || err != nil {
			return file, err
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

// unlock does not rely on closing alone: a child that is being started shares the file for a moment.
func unlock(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	_ = file.Close()
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(10 * time.Millisecond):
		return nil
	}
}
