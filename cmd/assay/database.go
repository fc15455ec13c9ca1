package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/store"
	"github.com/kubeassay/assay/store/local"
)

// databaseFlags say where the history is kept.
type databaseFlags struct {
	url, dataDir string
}

func (d *databaseFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&d.url, "database-url", "", "Postgres `URL`, such as postgres://assay@db/assay; set ASSAY_DATABASE_URL to keep a password off the command line")
	cmd.Flags().StringVar(&d.dataDir, "data-dir", "", "`folder` of the private Postgres, which is used when there is no URL (default ~/.local/share/assay)")
	_ = cmd.MarkFlagDirname("data-dir") // fails only for an unknown flag
}

// given reports whether the user named a database.
func (d *databaseFlags) given() bool { return d.url != "" || d.dataDir != "" }

// folder is the data folder: the one that was named, or else the default.
func (d *databaseFlags) folder() (string, error) {
	if d.dataDir != "" {
		return d.dataDir, nil
	}
	return local.DefaultDir()
}

// database is an open store, and the private Postgres behind it if there is one.
type database struct {
	*store.Store
	// private is nil for a database that was named by its URL.
	private *local.Server
}

// open opens a database to record in. With no URL that is the private Postgres, which it creates
// if need be. The logger may be nil.
func (d *databaseFlags) open(ctx context.Context, log *slog.Logger) (*database, error) {
	return d.connect(ctx, local.Options{Create: true, Log: log})
}

func (d *databaseFlags) connect(ctx context.Context, options local.Options) (*database, error) {
	if d.url != "" {
		db, err := store.Open(ctx, d.url)
		if err != nil {
			return nil, err
		}
		return &database{Store: db}, nil
	}
	dir, err := d.folder()
	if err != nil {
		return nil, err
	}
	private, err := local.Open(ctx, dir, options)
	if errors.Is(err, local.ErrNoData) {
		return nil, fmt.Errorf("%w: run 'assay serve', or name the history with --data-dir or --database-url", err)
	} else if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, private.URL())
	if err != nil {
		return nil, errors.Join(err, private.Close())
	}
	return &database{db, private}, nil
}

func (d *databaseFlags) openExisting(ctx context.Context) (*database, error) {
	return d.connect(ctx, local.Options{})
}

// use runs work on a database that already exists, and closes it.
func (d *databaseFlags) use(ctx context.Context, work func(*database) error) error {
	db, err := d.openExisting(ctx)
	if err != nil {
		return err
	}
	return errors.Join(work(db), db.Close())
}

// Close also stops the private Postgres, unless another process is using it.
func (db *database) Close() error {
	db.Store.Close()
	if db.private == nil {
		return nil
	}
	return db.private.Close()
}
