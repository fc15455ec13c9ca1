// Package local runs a private Postgres from the binaries that are installed.
//
// Any number of processes can use one data folder at once. The first starts the server and the
// last stops it. The server listens only on a socket that other users cannot reach.
package local

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
)

// ErrNoData says that a data folder holds no database, and that none was to be created.
var ErrNoData = errors.New("no history has been recorded")

// Options say how to open a data folder.
type Options struct {
	// Create makes the database if the folder has none.
	Create bool
	// Settings are passed to a server that this call starts, each as "name=value".
	Settings []string
	// Log hears of restarts. It may be nil.
	Log *slog.Logger
}

// DefaultDir is the data folder to use when none is named.
func DefaultDir() (string, error) {
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "assay"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("name a data folder with --data-dir: %w", err)
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "assay"), nil
	}
	return filepath.Join(home, ".local", "share", "assay"), nil
}
