package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// The errors that callers tell apart.
var (
	// ErrHeld says that another scanner is at work on the cluster.
	ErrHeld = errors.New("another scanner holds the cluster's lease")
	// ErrTickRecorded says that another replica has already recorded the scan for this tick.
	ErrTickRecorded = errors.New("the scan for this tick is already recorded")
	// ErrLeaseLost says that another scanner took over, and that nothing was recorded.
	ErrLeaseLost = errors.New("another scanner took over the cluster's lease")
	// ErrChangesMissing ends a list of changes that is whole except for what retention has removed.
	ErrChangesMissing = errors.New("earlier changes are missing")
	// ErrNotFound says that there is no such finding, or none that the reader may see.
	ErrNotFound = errors.New("not found")

	errLedgerOutOfDate = errors.New("another process changed the open findings")
)

// InputError says that a part of a question is wrong. Its text is safe to show to whoever asked.
type InputError struct {
	// Field names the part as its flag does: "cluster", "at", "cursor".
	Field   string
	Problem string
}

func (e *InputError) Error() string { return e.Field + ": " + e.Problem }

func badInput(field, format string, args ...any) error {
	return &InputError{field, fmt.Sprintf(format, args...)}
}

// summarised gives an error a shorter text.
type summarised struct {
	text  string
	cause error
}

func (e *summarised) Error() string { return e.text }
func (e *summarised) Unwrap() error { return e.cause }

// Postgres error codes.
const (
	codeNumberOutOfRange = "22003"
	codeBadTime          = "22007"
	codeTimeOutOfRange   = "22008"
	codeBadCharacter     = "22021"
	codeInvalidParameter = "22023"
	codeBadNumber        = "22P02"
	codeReadOnly         = "25006"
	codeNotAllowed       = "42501"
	codeNoSuchTable      = "42P01"
	codeNoSuchObject     = "42704"
	codeDuplicate        = "42710"
)

func hasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// transient reports whether the same request may soon succeed: the connection broke, the server
// is restarting or has no slot free, or a transaction lost a race.
func transient(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.ContainsFunc([]string{"08", "40", "57P", "25P03", "53300"},
			func(class string) bool { return strings.HasPrefix(refusal.Code, class) })
	}
	_, network := errors.AsType[net.Error](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	return network || connecting || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) ||
		errors.Is(err, pgconn.ErrConnClosed) || pgconn.SafeToRetry(err)
}

// retry repeats an attempt that is safe to repeat, while it fails in a transient way and for no
// longer than patience after its first failure.
func retry(ctx context.Context, patience time.Duration, attempt func() error) error {
	err := attempt()
	deadline := time.Now().Add(patience)
	for wait := 50 * time.Millisecond; err != nil && transient(err) && time.Now().Before(deadline); wait = min(2*wait, 2*time.Second) {
		if sleep(ctx, wait) != nil {
			break
		}
		err = attempt()
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return ctx.Err()
	}
}
