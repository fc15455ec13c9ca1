package store

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// EndSession records that someone has signed out, for every server on this database. A reader's
// login may call it. On a standby it fails.
func (s *Store) EndSession(ctx context.Context, id uuid.UUID) error {
	// READ WRITE is for a login whose transactions are read-only by default.
	return s.asReader(ctx, `BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE`, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `SELECT assay_v1.end_session($1)`, id)
		return err
	})
}

// SessionEnded reports whether EndSession was called within the last day.
func (s *Store) SessionEnded(ctx context.Context, id uuid.UUID) (ended bool, err error) {
	err = s.asReader(ctx, `BEGIN READ ONLY`, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM assay_v1.ended_sessions WHERE id = $1)`, id).Scan(&ended)
	})
	return ended, err
}
