package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/kubeassay/assay/scanner/finding"
)

// Stock counts a cluster's open findings, apart from those that are excepted for good.
type Stock map[StockKey]int

// StockKey is what a Stock counts by.
type StockKey struct {
	PolicyKind, Policy string
	Severity           finding.Severity
	// ExceptedUntil is zero for findings without an exception.
	ExceptedUntil time.Time
}

func (l *ledger) stock() Stock {
	stock := Stock{}
	l.each(func(s span) {
		key := StockKey{PolicyKind: s.PolicyKind, Policy: s.Policy, Severity: s.Severity}
		if s.Exception != nil {
			key.ExceptedUntil = s.Exception.Expires
		}
		if s.Exception == nil || !key.ExceptedUntil.IsZero() {
			stock[key]++
		}
	})
	return stock
}

// LastScan is what a scanner's metrics need of a scan that another replica recorded.
type LastScan struct {
	StartedAt            time.Time
	Gaps, PoliciesNotRun int
	// Workloads and Reported are zero where no vulnerability reports are taken in.
	Workloads, Reported int
	Excluded            []string
	Stock               Stock `db:"-"`
}

// LastScan reads the last result of the cluster that this process last asked a lease for. Unlike a
// Reader it works with a scanner's limited login.
func (s *Store) LastScan(ctx context.Context) (last LastScan, err error) {
	s.mu.Lock()
	clusterID := s.lastLeased
	s.mu.Unlock()
	type stockRow struct {
		PolicyKind, Policy string
		Severity           int16
		ExceptionExpires   pgtype.Timestamptz
		Count              int
	}
	err = pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `
			SELECT started_at, excluded, coalesce(policies_not_run, 0) AS policies_not_run,
				coalesce(workloads, 0) AS workloads, coalesce(reported, 0) AS reported,
				(SELECT count(*) FROM assay.gap WHERE cluster_id = s.cluster_id AND scan_id = s.id) AS gaps
			FROM assay.scan s WHERE cluster_id = $1 AND leading_scan ORDER BY started_at DESC LIMIT 1`, clusterID)
		last, err = pgx.CollectExactlyOneRow(rows, pgx.RowToStructByName[LastScan])
		if err != nil {
			return err
		}
		rows, _ = tx.Query(ctx, `
			SELECT policy_kind, policy, severity, exception_expires, count(*) FROM assay.open_span
			WHERE cluster_id = $1 AND (NOT excepted OR exception_expires IS NOT NULL) GROUP BY 1, 2, 3, 4`, clusterID)
		counts, err := pgx.CollectRows(rows, pgx.RowToStructByName[stockRow])
		last.Stock = Stock{}
		for _, c := range counts {
			last.Stock[StockKey{c.PolicyKind, c.Policy, severityOf(c.Severity), c.ExceptionExpires.Time}] = c.Count
		}
		return err
	})
	return last, err
}
