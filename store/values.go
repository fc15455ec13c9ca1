package store

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/kubeassay/assay/internal/text"
	"github.com/kubeassay/assay/scanner/finding"
)

// The longest texts that are stored, in bytes. Four names must fit in one index entry.
const (
	longestName = 512
	longestText = 4096
)

// storable mends what Postgres refuses in text, which is NUL and invalid UTF-8, and caps its length.
func storable(given string, limit int) string {
	if !utf8.ValidString(given) || strings.IndexByte(given, 0) >= 0 {
		given = strings.ReplaceAll(strings.ToValidUTF8(given, "\uFFFD"), "\x00", "\uFFFD")
	}
	return text.Clip(given, limit)
}

func storableName(text string) string { return storable(text, longestName) }
func storableText(text string) string { return storable(text, longestText) }

// storableNames never returns nil, which Postgres would read as NULL.
func storableNames(texts []string) []string {
	return mapped(texts, storableName)
}

// storableJSON encodes a value for jsonb, which refuses NUL, half a surrogate pair and invalid
// UTF-8. A json.RawMessage can hold the last two.
func storableJSON(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil || utf8.Valid(encoded) && !bytes.Contains(encoded, []byte(`\u0000`)) &&
		!bytes.Contains(encoded, []byte(`\ud`)) && !bytes.Contains(encoded, []byte(`\uD`)) {
		return encoded, err
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var decoded any
	if err := decoder.Decode(&decoded); err != nil {
		return nil, err
	}
	encoded, err = json.Marshal(decoded)
	return []byte(strings.NewReplacer(`\\`, `\\`, `\u0000`, "\uFFFD").Replace(string(encoded))), err
}

// storableException returns the exception as it will be read back.
func storableException(e finding.Exception) finding.Exception {
	if last := time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC); e.Expires.After(last) {
		e.Expires = last // the end of 9999-12-31 is in a year that JSON cannot hold
	} else if e.Expires.Before(time.Time{}) {
		e.Expires = time.Time{}.Add(time.Second)
	}
	return finding.Exception{
		Name: storableName(e.Name), Reason: storableText(e.Reason), Owner: storableName(e.Owner),
		Expires: e.Expires.UTC().Truncate(time.Microsecond),
	}
}

// severityOrder is a severity as it is stored: 1 for critical to 5 for info.
func severityOrder(s finding.Severity) int16 { return int16(6 - s.Rank()) }

func severityOf(order int16) finding.Severity { return finding.Severities()[order-1] }

// orNull sends the zero time as NULL.
func orNull(t time.Time) pgtype.Timestamptz { return pgtype.Timestamptz{Time: t, Valid: !t.IsZero()} }

// orLatest sends the zero time as the end of time.
func orLatest(t time.Time) pgtype.Timestamptz {
	if t.IsZero() {
		return pgtype.Timestamptz{InfinityModifier: pgtype.Infinity, Valid: true}
	}
	return orNull(t)
}

// nullableTime reads NULL as the zero time.
type nullableTime struct{ into *time.Time }

func (n nullableTime) ScanTimestamptz(value pgtype.Timestamptz) error {
	*n.into = value.Time
	return nil
}

func readTimesAsUTC(_ context.Context, conn *pgx.Conn) error {
	conn.TypeMap().RegisterType(&pgtype.Type{Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC}})
	return nil
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// forEach runs a query and calls visit after reading each row into the targets.
func forEach(ctx context.Context, tx pgx.Tx, sql string, args []any, targets []any, visit func()) error {
	rows, _ := tx.Query(ctx, sql, args...) // the rows carry the error
	_, err := pgx.ForEachRow(rows, targets, func() error { visit(); return nil })
	return err
}
