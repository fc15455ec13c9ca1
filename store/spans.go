package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/priority"
)

const (
	// rowsPerStatement bounds the memory that one statement takes, here and on the server. Rows go
	// as arrays and not by COPY, which Postgres refuses under row security.
	rowsPerStatement = 1000
	// ageMemory is how long a finding that left the audit unfixed keeps its age, should it return.
	ageMemory = 30 * day
)

// pastColumns are the columns that a state takes along when it ends.
const pastColumns = `opened_at, since, cluster_id, severity, excepted, reopened, policy, namespace, team, rule, kind, name,
	fingerprint, message, policy_kind, api_group, result, exception_name, exception_reason, exception_owner, exception_expires, detail,
	instance, first_opened_at, new_items, exposure, reaches, urgency`

// oneByOne ends a statement on "assay.open_span s" with a list "new" of fingerprints. It leaves the
// planner no choice but a look-up for each. A plain join would take minutes in a cluster that is
// newer than the table's statistics, which the planner takes for empty.
const oneByOne = `, LATERAL (SELECT ctid FROM assay.open_span WHERE cluster_id = @cluster AND fingerprint = new.fingerprint OFFSET 0) found
	WHERE s.ctid = found.ctid`

// stateArrays are the parameters that stateArguments fills, and stateNames the columns that they give.
const (
	stateArrays = `@fingerprint::text[], @rule::text[], @severity::smallint[], @result::text[], @team::text[],
		@exception_name::text[], @exception_reason::text[], @exception_owner::text[], @exception_expires::timestamptz[],
		@message::text[], @detail::jsonb[], @digest::bigint[], @urgency::int[]`
	stateNames = `fingerprint, rule, severity, result, team, exception_name, exception_reason, exception_owner, exception_expires,
		message, detail, digest, urgency`
)

func (l *Lease) writeSpans(ctx context.Context, tx pgx.Tx, c *changes) error {
	for chunk := range slices.Chunk(c.opened, rowsPerStatement) {
		if err := l.writeOpened(ctx, tx, chunk); err != nil {
			return err
		}
	}
	if err := inChunks(ctx, tx, l, c.closed, closeSpans); err != nil {
		return err
	}
	if err := inChunks(ctx, tx, l, c.restated, restateSpans); err != nil {
		return err
	}
	if err := inChunks(ctx, tx, l, c.annotated, annotateSpans); err != nil {
		return err
	}
	return l.writeTally(ctx, tx, c)
}

func (l *Lease) writeOpened(ctx context.Context, tx pgx.Tx, spans []span) (err error) {
	rows := make([]described, len(spans))
	for i, s := range spans {
		rows[i], err = describe(s.Finding, s.spanStart)
		if err != nil {
			return err
		}
	}
	if err := l.recallClosings(ctx, tx, rows); err != nil {
		return err
	}
	return inChunks(ctx, tx, l, rows, openSpans)
}

// inChunks runs a statement for each chunk of rows, and insists that it touches them all: the
// totals would drift if the ledger and the table ever disagreed.
func inChunks[Row any](ctx context.Context, tx pgx.Tx, l *Lease, rows []Row, statement func([]Row) (string, pgx.NamedArgs)) error {
	for chunk := range slices.Chunk(rows, rowsPerStatement) {
		sql, args := statement(chunk)
		args["cluster"] = l.clusterID
		args["at"] = l.At
		tag, err := tx.Exec(ctx, sql, args)
		if err != nil {
			return err
		}
		if tag.RowsAffected() != int64(len(chunk)) {
			return errLedgerOutOfDate
		}
	}
	return nil
}

// recallClosings marks the new spans that were open before. One that was never fixed keeps its age.
func (l *Lease) recallClosings(ctx context.Context, tx pgx.Tx, spans []described) error {
	type lastClosing struct {
		Fingerprint   string
		CloseReason   finding.CloseReason
		Until, AgedAt time.Time
	}
	rows, _ := tx.Query(ctx, `
		SELECT DISTINCT ON (fingerprint) fingerprint, close_reason, until, coalesce(first_opened_at, opened_at) AS aged_at
		FROM assay.past_state WHERE cluster_id = $1 AND fingerprint = ANY ($2) AND close_reason IS NOT NULL ORDER BY fingerprint, until DESC`,
		l.clusterID, mapped(spans, func(s described) string { return s.storedAs }))
	closings, err := pgx.CollectRows(rows, pgx.RowToStructByName[lastClosing])
	byFingerprint := map[string]lastClosing{}
	for _, closing := range closings {
		byFingerprint[closing.Fingerprint] = closing
	}
	for _, s := range spans {
		last, found := byFingerprint[s.storedAs]
		s.reopened = found
		if (last.CloseReason == finding.PolicyRemoved || last.CloseReason == finding.OutOfScope) && l.At.Sub(last.Until) <= ageMemory {
			s.ageFrom(last.AgedAt)
		}
	}
	return err
}

func openSpans(spans []described) (string, pgx.NamedArgs) {
	name := func(of func(described) string) []string {
		return mapped(spans, func(s described) string { return storableName(of(s)) })
	}
	args := stateArguments(spans)
	args["policy_kind"] = name(func(s described) string { return s.PolicyKind })
	args["policy"] = name(func(s described) string { return s.Policy })
	args["instance"] = name(func(s described) string { return s.Instance })
	args["api_group"] = name(func(s described) string { return s.Resource.Group() })
	args["kind"] = name(func(s described) string { return s.Resource.Kind })
	args["namespace"] = name(func(s described) string { return s.Resource.Namespace })
	args["name"] = name(func(s described) string { return s.Resource.Name })
	args["reopened"] = mapped(spans, func(s described) bool { return s.reopened })
	args["first_opened_at"] = mapped(spans, func(s described) pgtype.Timestamptz { return orNull(s.firstOpenedAt) })
	const identityNames = `policy_kind, policy, instance, api_group, kind, namespace, name, exact_key, reopened, first_opened_at`
	return `
		INSERT INTO assay.open_span (cluster_id, opened_at, since, excepted, exposure, reaches, ` + stateNames + `, ` + identityNames + `)
		SELECT @cluster, @at, @at, exception_name IS NOT NULL, detail ->> 'exposure', detail ->> 'reaches', *
		FROM unnest(` + stateArrays + `, @policy_kind::text[], @policy::text[], @instance::text[], @api_group::text[], @kind::text[],
			@namespace::text[], @name::text[], @exact_key::bytea[], @reopened::boolean[], @first_opened_at::timestamptz[])
			AS new (` + stateNames + `, ` + identityNames + `)`, args
}

func closeSpans(spans []closing) (string, pgx.NamedArgs) {
	return `
		WITH closed AS (
			DELETE FROM assay.open_span s USING unnest(@fingerprint::text[], @reason::text[]) AS new (fingerprint, reason)` + oneByOne + `
			RETURNING s.*, new.reason)
		INSERT INTO assay.past_state (until, close_reason, ` + pastColumns + `) SELECT @at, reason, ` + pastColumns + ` FROM closed`,
		pgx.NamedArgs{
			"fingerprint": mapped(spans, func(c closing) string { return c.storedAs }),
			"reason":      mapped(spans, func(c closing) string { return string(c.reason) }),
		}
}

// restateSpans ends each span's state, and starts the next. A finding that the result lacks comes
// without a detail, and keeps what it has.
func restateSpans(spans []restatement) (string, pgx.NamedArgs) {
	args := stateArguments(mapped(spans, func(r restatement) described { return r.described }))
	args["idle_since"] = mapped(spans, func(r restatement) pgtype.Timestamptz { return orNull(r.IdleSince) })
	args["new_items"] = mapped(spans, func(r restatement) []byte {
		if r.newItems == nil {
			return nil
		}
		encoded, _ := storableJSON(r.newItems) // Strings always encode.
		return encoded
	})
	return `
		WITH ended AS (
			INSERT INTO assay.past_state (until, ` + pastColumns + `)
			SELECT @at, ` + pastColumns + ` FROM assay.open_span WHERE cluster_id = @cluster AND fingerprint = ANY (@fingerprint))
		UPDATE assay.open_span s SET since = @at, severity = new.severity, result = new.result, team = new.team, digest = new.digest,
			rule = new.rule, exact_key = new.exact_key,
			excepted = new.exception_name IS NOT NULL, exception_name = new.exception_name, exception_reason = new.exception_reason,
			exception_owner = new.exception_owner, exception_expires = new.exception_expires,
			new_items = CASE WHEN new.new_items IS NOT NULL THEN ARRAY(SELECT jsonb_array_elements_text(new.new_items)) END,
			message = CASE WHEN new.detail IS NULL THEN s.message ELSE new.message END,
			urgency = CASE WHEN new.detail IS NULL THEN s.urgency ELSE new.urgency END,
			exposure = coalesce(new.detail, s.detail) ->> 'exposure', reaches = coalesce(new.detail, s.detail) ->> 'reaches',
			detail = coalesce(new.detail, CASE WHEN new.idle_since IS NULL THEN s.detail
				ELSE s.detail - 'pods' || jsonb_build_object('idleSince', new.idle_since) END)
		FROM unnest(` + stateArrays + `, @exact_key::bytea[], @idle_since::timestamptz[], @new_items::jsonb[])
			AS new (` + stateNames + `, exact_key, idle_since, new_items)` + oneByOne, args
}

func annotateSpans(spans []described) (string, pgx.NamedArgs) {
	return `UPDATE assay.open_span s SET detail = new.detail FROM unnest(@fingerprint::text[], @detail::jsonb[]) AS new (fingerprint, detail)` + oneByOne,
		stateArguments(spans)
}

func stateArguments(spans []described) pgx.NamedArgs {
	n := len(spans)
	names, reasons, owners, expiries := make([]pgtype.Text, n), make([]pgtype.Text, n), make([]pgtype.Text, n), make([]pgtype.Timestamptz, n)
	for i, s := range spans {
		if s.Exception != nil {
			e := storableException(*s.Exception)
			names[i] = pgtype.Text{String: e.Name, Valid: true}
			reasons[i] = pgtype.Text{String: e.Reason, Valid: true}
			owners[i] = pgtype.Text{String: e.Owner, Valid: true}
			expiries[i] = orNull(e.Expires)
		}
	}
	return pgx.NamedArgs{
		"exception_name": names, "exception_reason": reasons, "exception_owner": owners, "exception_expires": expiries,
		"fingerprint": mapped(spans, func(s described) string { return s.storedAs }),
		"rule":        mapped(spans, func(s described) string { return storableName(s.Rule) }),
		"exact_key":   mapped(spans, func(s described) []byte { return exactKey(s.Key()) }),
		"severity":    mapped(spans, func(s described) int16 { return severityOrder(s.Severity) }),
		"result":      mapped(spans, func(s described) string { return string(s.Result) }),
		"team":        mapped(spans, func(s described) string { return storableName(s.Team) }),
		"message":     mapped(spans, func(s described) string { return storableText(s.Message) }),
		"detail":      mapped(spans, func(s described) []byte { return s.detail }),
		"digest":      mapped(spans, func(s described) int64 { return s.digest }),
		"urgency":     mapped(spans, func(s described) int32 { return priority.Urgency(s.Finding) }),
	}
}

// writeTally adds a row of running totals for each severity that changed, and adds its steps to the day's.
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
		count(s.Finding, +1)
	}
	_, err := tx.Exec(ctx, `
		WITH step AS (
			SELECT * FROM unnest($3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[]) WITH ORDINALITY d (open, excepted, opened, closed, severity)
			WHERE (open, excepted, opened, closed) <> (0, 0, 0, 0)),
		daily AS (
			INSERT INTO assay.daily_tally AS t SELECT $7::timestamptz, $1::int, * FROM step
			ON CONFLICT (cluster_id, at, severity) DO UPDATE SET
				open_step = t.open_step + excluded.open_step, excepted_step = t.excepted_step + excluded.excepted_step,
				opened_step = t.opened_step + excluded.opened_step, closed_step = t.closed_step + excluded.closed_step)
		INSERT INTO assay.tally
		SELECT $1, d.severity, $2, d.open + coalesce(t.open, 0), d.excepted + coalesce(t.excepted, 0),
			d.opened + coalesce(t.opened, 0), d.closed + coalesce(t.closed, 0), d.open, d.excepted, d.opened, d.closed
		FROM step d
		LEFT JOIN LATERAL (SELECT * FROM assay.tally WHERE cluster_id = $1 AND severity = d.severity ORDER BY at DESC LIMIT 1) t ON true`,
		l.clusterID, l.At, open[:], excepted[:], opened[:], closed[:], l.At.Add(day-1).Truncate(day))
	return err
}
