package store

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/finding"
)

// AuditError says that a scan was not recorded, because it is of another audit than the cluster's.
type AuditError struct {
	Cluster string
	// Differences names what the scan leaves out or, beside a server, also what it adds.
	Differences []string
	// ServedUntil is set where a server records the cluster. One that was killed counts until then.
	ServedUntil time.Time
}

func (e *AuditError) Error() string {
	differences := strings.Join(e.Differences, "; ")
	if !e.ServedUntil.IsZero() {
		return "a running server records " + e.Cluster + " with other settings. They differ in: " + differences
	}
	return "this audit leaves out what is on record for " + e.Cluster + ": " + differences
}

// checkAudit returns the audit to put on record, or an *AuditError where the scan may not change it.
func (c *commit) checkAudit(cluster clusterRow) (finding.Audit, error) {
	audit := c.result.Audit
	if cluster.Audit == nil {
		return audit, nil
	}
	if audit.FilesBroken { // That is a gap, and no change of the audit.
		audit.FilePolicies = finding.Union(audit.FilePolicies, cluster.Audit.FilePolicies)
		audit.FileExceptions = audit.FileExceptions || cluster.Audit.FileExceptions
	}
	if differences := audit.Differences(*cluster.Audit); len(differences) > 0 && !c.scheduled() && cluster.ServedUntil.Time.After(c.At) {
		return audit, &AuditError{c.Cluster, differences, cluster.ServedUntil.Time}
	}
	if missing := audit.LeavesOut(*cluster.Audit); len(missing) > 0 && !c.options.Prune {
		return audit, &AuditError{Cluster: c.Cluster, Differences: missing}
	}
	return audit, nil
}

// writeCluster records the audit, and for a server how long it is taken to be running.
func (c *commit) writeCluster(ctx context.Context, tx pgx.Tx, audit finding.Audit) error {
	const leastSlack = 30 * time.Second
	var servedUntil time.Time
	if c.scheduled() {
		servedUntil = c.now().Add(max(0, time.Until(c.options.NextScan)) + max(leastSlack, 2*time.Since(c.began)))
	}
	encoded, err := storableJSON(audit)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		UPDATE assay.cluster SET last_key = @key, retired_at = NULL, served_until = coalesce(@served_until, served_until),
			audit = CASE WHEN audit = @audit::jsonb THEN audit ELSE @audit::jsonb END
		WHERE id = @cluster`,
		pgx.NamedArgs{"cluster": c.clusterID, "key": c.Key, "audit": encoded, "served_until": orNull(servedUntil)})
	return err
}

// StopServing says that this process no longer records its clusters, so that a scan may change their audits.
func (s *Store) StopServing(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `UPDATE assay.cluster SET served_until = NULL WHERE id = ANY ($1)`, s.ownClusters())
	return err
}
