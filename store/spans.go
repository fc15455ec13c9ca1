package store

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/zeebo/xxh3"

	"github.com/kubeassay/assay/scanner/finding"
)

// rowsPerStatement bounds the memory that one statement takes, here and on the server. Rows go
// as arrays and not by COPY, which Postgres refuses under row security.
const rowsPerStatement = 5000

// detail is the part of a finding that no query looks into.
type detail struct {
	APIVersion  string              `json:"apiVersion"`
	Pods        int                 `json:"pods,omitempty"`
	Field       string              `json:"field,omitempty"`
	Patch       []finding.Operation `json:"patch,omitempty"`
	Guards      []finding.Operation `json:"guards,omitempty"`
	Remediation string              `json:"remediation,omitempty"`
	Controls    []string            `json:"controls,omitempty"`
	Location    *finding.Location   `json:"location,omitempty"`
}

// described is a span with its detail encoded.
type described struct {
	span
	detail []byte
}

func describe(f *finding.Finding) (described, error) {
	encoded, err := storableJSON(&detail{
		f.Resource.APIVersion, f.Pods, storableText(f.Field), f.Patch, f.Guards, storableText(f.Remediation), f.Controls, f.Location,
	})
	if err != nil {
		return described{}, fmt.Errorf("the finding of %s on %s: %w", f.Policy, f.Resource, err)
	}
	return described{span{f, int64(xxh3.HashStringSeed(f.Message, xxh3.Hash(encoded)))}, encoded}, nil
}

// exactKey encodes a key that the columns cannot hold unchanged. A scan can prove nothing about
// a name that was mended or cut short.
func exactKey(k finding.Key) []byte {
	parts := [...]string{k.PolicyKind, k.Policy, k.Rule, k.Group, k.Kind, k.Namespace, k.Name}
	if !slices.ContainsFunc(parts[:], func(part string) bool { return storableName(part) != part }) {
		return nil
	}
	var encoded bytes.Buffer
	_ = gob.NewEncoder(&encoded).Encode(k) // strings into memory cannot fail
	return encoded.Bytes()
}

func loadLedger(ctx context.Context, tx pgx.Tx, clusterID int32) (*ledger, error) {
	var (
		l           ledger
		key         finding.Key
		exact       []byte
		exception   nullableException
		severity    int16
		digest      int64
		fingerprint string
		result      string
		team        string
		controls    []string
	)
	rows, _ := tx.Query(ctx, `
		SELECT fingerprint, policy_kind, policy, rule, api_group, kind, namespace, name, exact_key, severity, result, team,
			exception_name, exception_reason, exception_owner, exception_expires, digest, detail -> 'controls'
		FROM assay.open_span WHERE cluster_id = $1`, clusterID)
	_, err := pgx.ForEachRow(rows, []any{
		&fingerprint, &key.PolicyKind, &key.Policy, &key.Rule, &key.Group, &key.Kind, &key.Namespace, &key.Name, &exact,
		&severity, &result, &team, &exception.name, &exception.reason, &exception.owner, &exception.expires, &digest, &controls,
	}, func() error {
		if exact != nil {
			if err := gob.NewDecoder(bytes.NewReader(exact)).Decode(&key); err != nil {
				return fmt.Errorf("the key of finding %s: %w", fingerprint, err)
			}
		}
		l.others = append(l.others, span{&finding.Finding{
			Fingerprint: fingerprint, PolicyKind: key.PolicyKind, Policy: key.Policy, Rule: key.Rule,
			Resource: finding.Resource{APIVersion: key.Group + "/", Kind: key.Kind, Namespace: key.Namespace, Name: key.Name},
			Severity: severityOf(severity), Result: finding.Outcome(result), Team: team, Controls: controls, Exception: exception.value(),
		}, digest})
		return nil
	})
	return &l, err
}

// pastColumns are the columns that a state takes along when it ends.
const pastColumns = `opened_at, since, cluster_id, severity, excepted, reopened, policy, namespace, team, rule, kind, name,
	fingerprint, message, policy_kind, api_group, result, exception_name, exception_reason, exception_owner, exception_expires, detail`

// oneByOne ends a statement on "assay.open_span s" with a list "new" of fingerprints. It leaves the
// planner no choice but a look-up for each. A plain join would take minutes in a cluster that is
// newer than the table's statistics, which the planner takes for empty.
const oneByOne = `, LATERAL (SELECT ctid FROM assay.open_span WHERE cluster_id = $1 AND fingerprint = new.fingerprint OFFSET 0) found
	WHERE s.ctid = found.ctid`

func (l *Lease) writeSpans(ctx context.Context, tx pgx.Tx, c *changes) error {
	if err := inChunks(ctx, tx, c.opened, l.openSpans); err != nil {
		return err
	}
	if err := inChunks(ctx, tx, c.closed, l.closeSpans); err != nil {
		return err
	}
	if err := inChunks(ctx, tx, c.restated, l.restateSpans); err != nil {
		return err
	}
	if err := inChunks(ctx, tx, c.reworded, l.rewordSpans); err != nil {
		return err
	}
	return l.writeTally(ctx, tx, c)
}

// inChunks runs a statement for each chunk of rows, and insists that it touches them all: the
// totals would drift if the ledger and the table ever disagreed.
func inChunks[Row any](ctx context.Context, tx pgx.Tx, rows []Row, statement func([]Row) (string, []any)) error {
	for chunk := range slices.Chunk(rows, rowsPerStatement) {
		sql, args := statement(chunk)
		tag, err := tx.Exec(ctx, sql, args...)
		if err != nil {
			return err
		}
		if tag.RowsAffected() != int64(len(chunk)) {
			return errLedgerOutOfDate
		}
	}
	return nil
}

func (l *Lease) openSpans(spans []described) (string, []any) {
	name := func(of func(described) string) []string {
		return mapped(spans, func(s described) string { return storableName(of(s)) })
	}
	return `
		INSERT INTO assay.open_span (cluster_id, opened_at, since, excepted, reopened,
			fingerprint, severity, result, team, exception_name, exception_reason, exception_owner, exception_expires,
			message, detail, digest, policy_kind, policy, rule, api_group, kind, namespace, name, exact_key)
		SELECT $1, $2, $2, exception_name IS NOT NULL, fingerprint IN (
			SELECT fingerprint FROM assay.past_state WHERE cluster_id = $1 AND fingerprint = ANY ($3)), *
		FROM unnest(` + stateArrays + `, $11::text[], $12::jsonb[], $13::bigint[],
			$14::text[], $15::text[], $16::text[], $17::text[], $18::text[], $19::text[], $20::text[], $21::bytea[])
			AS new (fingerprint, severity, result, team, exception_name)`,
		slices.Concat(
			[]any{l.clusterID, l.At},
			stateArguments(mapped(spans, func(s described) *finding.Finding { return s.Finding })),
			wordingArguments(spans),
			[]any{
				name(func(s described) string { return s.PolicyKind }),
				name(func(s described) string { return s.Policy }),
				name(func(s described) string { return s.Rule }),
				name(func(s described) string { return s.Resource.Group() }),
				name(func(s described) string { return s.Resource.Kind }),
				name(func(s described) string { return s.Resource.Namespace }),
				name(func(s described) string { return s.Resource.Name }),
				mapped(spans, func(s described) []byte { return exactKey(s.Key()) }),
			})
}

func (l *Lease) closeSpans(spans []closing) (string, []any) {
	return `
		WITH closed AS (
			DELETE FROM assay.open_span s USING unnest($3::text[], $4::text[]) AS new (fingerprint, reason)` + oneByOne + `
			RETURNING s.*, new.reason)
		INSERT INTO assay.past_state (until, close_reason, ` + pastColumns + `) SELECT $2, reason, ` + pastColumns + ` FROM closed`,
		[]any{
			l.clusterID, l.At,
			mapped(spans, func(c closing) string { return c.Fingerprint }),
			mapped(spans, func(c closing) string { return string(c.reason) }),
		}
}

func (l *Lease) restateSpans(spans []restatement) (string, []any) {
	return `
		WITH ended AS (
			INSERT INTO assay.past_state (until, ` + pastColumns + `)
			SELECT $2, ` + pastColumns + ` FROM assay.open_span WHERE cluster_id = $1 AND fingerprint = ANY ($3))
		UPDATE assay.open_span s SET since = $2, severity = new.severity, result = new.result, team = new.team,
			excepted = new.name IS NOT NULL, exception_name = new.name, exception_reason = new.reason,
			exception_owner = new.owner, exception_expires = new.expires
		FROM unnest(` + stateArrays + `) AS new (fingerprint, severity, result, team, name, reason, owner, expires)` + oneByOne,
		append([]any{l.clusterID, l.At}, stateArguments(mapped(spans, func(r restatement) *finding.Finding { return r.after }))...)
}

func (l *Lease) rewordSpans(spans []described) (string, []any) {
	return `
		UPDATE assay.open_span s SET message = new.message, detail = new.detail, digest = new.digest
		FROM unnest($2::text[], $3::text[], $4::jsonb[], $5::bigint[]) AS new (fingerprint, message, detail, digest)` + oneByOne,
		append([]any{l.clusterID, mapped(spans, func(s described) string { return s.Fingerprint })}, wordingArguments(spans)...)
}

// stateArrays are the parameters that stateArguments fills.
const stateArrays = `$3::text[], $4::smallint[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[], $10::timestamptz[]`

func stateArguments(findings []*finding.Finding) []any {
	n := len(findings)
	names, reasons, owners, expiries := make([]pgtype.Text, n), make([]pgtype.Text, n), make([]pgtype.Text, n), make([]pgtype.Timestamptz, n)
	for i, f := range findings {
		if f.Exception != nil {
			e := storableException(*f.Exception)
			names[i] = pgtype.Text{String: e.Name, Valid: true}
			reasons[i] = pgtype.Text{String: e.Reason, Valid: true}
			owners[i] = pgtype.Text{String: e.Owner, Valid: true}
			expiries[i] = orNull(e.Expires)
		}
	}
	return []any{
		mapped(findings, func(f *finding.Finding) string { return f.Fingerprint }),
		mapped(findings, func(f *finding.Finding) int16 { return severityOrder(f.Severity) }),
		mapped(findings, func(f *finding.Finding) string { return string(f.Result) }),
		mapped(findings, func(f *finding.Finding) string { return storableName(f.Team) }),
		names, reasons, owners, expiries,
	}
}

func wordingArguments(spans []described) []any {
	return []any{
		mapped(spans, func(s described) string { return storableText(s.Message) }),
		mapped(spans, func(s described) []byte { return s.detail }),
		mapped(spans, func(s described) int64 { return s.digest }),
	}
}

// writeTally adds a row of running totals for each severity that changed.
func (l *Lease) writeTally(ctx context.Context, tx pgx.Tx, c *changes) error {
	if len(c.opened)+len(c.closed)+len(c.restated) == 0 {
		return nil
	}
	var open, excepted, opened, closed [5]int64
	count := func(f *finding.Finding, step int64) (level int16) {
		level = severityOrder(f.Severity) - 1
		open[level] += step
		if f.Exception != nil {
			excepted[level] += step
		}
		return level
	}
	for _, s := range c.opened {
		opened[count(s.Finding, +1)]++
	}
	for _, s := range c.closed {
		closed[count(s.Finding, -1)]++
	}
	for _, s := range c.restated {
		count(s.before, -1)
		count(s.after, +1)
	}
	_, err := tx.Exec(ctx, `
		INSERT INTO assay.tally
		SELECT $1, d.severity, $2, d.open + coalesce(t.open, 0), d.excepted + coalesce(t.excepted, 0),
			d.opened + coalesce(t.opened, 0), d.closed + coalesce(t.closed, 0)
		FROM unnest($3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[]) WITH ORDINALITY d (open, excepted, opened, closed, severity)
		LEFT JOIN LATERAL (SELECT * FROM assay.tally WHERE cluster_id = $1 AND severity = d.severity ORDER BY at DESC LIMIT 1) t ON true
		WHERE (d.open, d.excepted, d.opened, d.closed) <> (0, 0, 0, 0)`,
		l.clusterID, l.At, open[:], excepted[:], opened[:], closed[:])
	return err
}
