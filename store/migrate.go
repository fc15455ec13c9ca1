package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/migrations"
)

const oldestPostgres = 14

// Version is the number of migrations that the database has had.
func (s *Store) Version(ctx context.Context) (version int, err error) {
	err = s.pool.QueryRow(ctx, `SELECT version FROM assay_v1.version`).Scan(&version)
	switch {
	case hasCode(err, codeNoSuchTable):
		return 0, nil
	case hasCode(err, codeNotAllowed):
		return 0, errors.New("this login has no access to assay's data: make one with 'assay login', or grant it the role assay_reader")
	}
	return version, err
}

// migrate applies what is missing in one transaction, under a lock that ends with it. So it is
// all or nothing, and any number of processes can try at once, also through a pooler. A database
// that is ahead of this program is left as it is, and itself refuses a scanner that is too old.
func (s *Store) migrate(ctx context.Context) error {
	files, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		return err
	}
	version, err := s.Version(ctx)
	if err != nil || version >= len(files) {
		return err
	}
	err = s.write(ctx, func(tx pgx.Tx) error {
		if err := checkServer(ctx, tx); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtext('assay migration'))`); err != nil {
			return err
		}
		var begun bool
		err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_tables WHERE (schemaname, tablename) = ('assay', 'migration'))`).Scan(&begun)
		if err == nil && begun {
			err = tx.QueryRow(ctx, `SELECT version FROM assay_v1.version`).Scan(&version)
		}
		for next := version; err == nil && next < len(files); next++ {
			err = applyMigration(ctx, tx, files[next], next+1)
		}
		return err
	})
	if hasCode(err, codeNotAllowed, codeReadOnly) {
		return fmt.Errorf("the database has schema version %d and needs %d: run 'assay migrate' as its owner: %w", version, len(files), err)
	}
	return err
}

func checkServer(ctx context.Context, tx pgx.Tx) error {
	var major int
	var encoding string
	err := tx.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding')`).Scan(&major, &encoding)
	switch {
	case err != nil:
		return err
	case major < oldestPostgres:
		return fmt.Errorf("the database runs on Postgres %d, and assay needs %d or later", major, oldestPostgres)
	case encoding != "UTF8":
		return fmt.Errorf("the database has the encoding %s: create it with ENCODING 'UTF8'", encoding)
	}
	return nil
}

func applyMigration(ctx context.Context, tx pgx.Tx, file string, version int) error {
	script, err := migrations.Files.ReadFile(file)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, string(script)); err != nil {
		return fmt.Errorf("migration %s: %w", file, err)
	}
	_, err = tx.Exec(ctx, `INSERT INTO assay.migration (version) VALUES ($1)`, version)
	return err
}
