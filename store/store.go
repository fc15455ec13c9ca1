// Package store keeps the history of findings in Postgres.
//
// A scanner writes through a Lease, one transaction a scan. Everything else reads through a
// Reader, which uses only the public schema assay_v1 and so works with a reader's login.
// Nothing here keeps state in a session, so a pooler in transaction mode may stand in between.
package store

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	connectTimeout = 10 * time.Second
	// poolSize leaves room for a commit and a lease's renewal beside the queries of a few pages.
	poolSize = 10
)

// Store is a database of findings. It is safe for concurrent use.
type Store struct {
	pool *pgxpool.Pool
	// holder names this process in the leases that it takes.
	holder        uuid.UUID
	leaseDuration time.Duration
	// readers limits the connections that queries can take, so that they cannot starve a scanner.
	readers chan struct{}

	mu sync.Mutex
	// ledgers has a key for every cluster that this process has leased. The value is what its last
	// commit left open, or nil.
	ledgers    map[int32]*ledger
	lastLeased int32
	// routes are those for which this process has looked for silent clusters.
	routes []string
}

// Open connects to a database and brings its schema up to date. No error holds the password.
func Open(ctx context.Context, databaseURL string) (*Store, error) {
	config, err := poolConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &Store{
		pool: pool, holder: uuid.New(), leaseDuration: leaseDuration,
		readers: make(chan struct{}, max(1, config.MaxConns-3)), ledgers: map[int32]*ledger{},
	}
	err = s.Ping(ctx)
	if err == nil {
		err = s.migrate(ctx)
	}
	if err != nil {
		pool.Close()
		return nil, err
	}
	return s, nil
}

func poolConfig(databaseURL string) (*pgxpool.Config, error) {
	// pgx quotes what it cannot parse, and cannot always tell which part is the password.
	invalid := errors.New("the database URL is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
		"with any of @ : / ? # % in the password percent-encoded, and check the files and options that it names")
	databaseURL = strings.TrimSpace(databaseURL)
	config, err := parseURL(databaseURL)
	if err != nil || databaseURL == "" || splitsPassword(databaseURL) {
		return nil, invalid
	}
	conn := config.ConnConfig
	if conn.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		conn.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // named statements break behind a pooler
	}
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = connectTimeout
	}
	if err := applyLibpqOptions(&conn.Config); err != nil {
		return nil, fmt.Errorf("in the database URL, %w", err)
	}
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "assay"
	}
	if !strings.Contains(databaseURL, "pool_max_conns") {
		config.MaxConns = poolSize
	}
	config.MaxConnIdleTime = time.Minute // a fleet shares the server's connections
	config.PingTimeout = 5 * time.Second
	config.AfterConnect = readTimesAsUTC
	return config, nil
}

// splitsPassword reports whether a URL has a password with a bare @, / or ?, whose parts would
// be taken for a host or a database and so appear in errors.
func splitsPassword(databaseURL string) bool {
	_, rest, isURL := strings.Cut(databaseURL, "://")
	at := strings.LastIndex(rest, "@")
	if !isURL || at < 0 {
		return false
	}
	_, password, _ := strings.Cut(rest[:at], ":")
	inOption := strings.Contains(password, "?") && strings.Contains(password, "=") && !strings.Contains(rest[at:], "/")
	return strings.ContainsAny(password, "@/?") && !inOption
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	err := s.pool.Ping(ctx)
	if err == nil {
		return nil
	}
	// pgx lists every attempt, with and without TLS. The last says enough.
	cause := err.Error()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		cause = refusal.Message
	} else if mismatch, ok := errors.AsType[x509.HostnameError](err); ok {
		cause = mismatch.Error() + " (where the provider's certificates do not name the host, use sslmode=verify-ca with its sslrootcert)"
	} else if line := strings.LastIndex(cause, "\n"); line >= 0 {
		cause = strings.TrimSpace(cause[line:])
	}
	config := s.pool.Config().ConnConfig
	return &summarised{fmt.Sprintf("cannot reach the database at %s:%d: %s", config.Host, config.Port, cause), err}
}

// Close ends all connections. Release any lease first.
func (s *Store) Close() { s.pool.Close() }

// write runs a transaction. One that its client abandons is ended by the server, with its locks.
func (s *Store) write(ctx context.Context, work func(pgx.Tx) error) error {
	const begin = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '15s'; SET LOCAL jit = off`
	err := pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{BeginQuery: begin}, work)
	if hasCode(err, codeReadOnly) {
		s.pool.Reset() // after a failover, new connections may lead to the new primary
		err = pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{BeginQuery: begin}, work)
	}
	return err
}

// keepAlive keeps the server from taking a transaction for abandoned while this process is busy, as it
// is with very many findings and little CPU. Nothing else may use the transaction until stop returns.
func keepAlive(ctx context.Context, tx pgx.Tx) (stop func()) {
	done := make(chan struct{})
	var pinging sync.WaitGroup
	pinging.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(3 * time.Second):
				_ = tx.Conn().Ping(ctx) // The next statement reports a broken connection.
			}
		}
	})
	return func() {
		close(done)
		pinging.Wait()
	}
}
