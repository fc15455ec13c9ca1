package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/finding"
)

// Standing tells a scanner what another replica has recorded: the time and the number of gaps of
// the cluster's last scan, and by policy the severities of the open findings without an exception.
// Unlike a Reader it works with a scanner's limited login.
func (s *Store) Standing(ctx context.Context, clusterUID string) (c Cluster, byPolicy []Count, err error) {
	err = pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `
			SELECT c.id, c.name, s.started_at, (SELECT count(*) FROM assay.gap WHERE cluster_id = c.id AND scan_id = s.id)
			FROM assay.cluster c, LATERAL (
				SELECT id, started_at FROM assay.scan WHERE cluster_id = c.id AND leading_scan ORDER BY started_at DESC LIMIT 1) s
			WHERE c.uid = $1`, storableName(clusterUID)).Scan(&c.id, &c.Name, &c.ScannedAt, &c.GapCount)
		if err != nil {
			return err
		}
		var (
			policy   string
			severity int16
			open     int
		)
		return forEach(ctx, tx, `SELECT policy, severity, count(*) FROM assay.open_span WHERE cluster_id = $1 AND NOT excepted GROUP BY 1, 2 ORDER BY 1`,
			[]any{c.id}, []any{&policy, &severity, &open}, func() {
				if len(byPolicy) == 0 || byPolicy[len(byPolicy)-1].Key != policy {
					byPolicy = append(byPolicy, Count{Key: policy, BySeverity: map[finding.Severity]int{}})
				}
				byPolicy[len(byPolicy)-1].BySeverity[severityOf(severity)] = open
			})
	})
	return c, byPolicy, err
}
