package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
)

// stateRow has the columns that every reader of a finding needs.
type stateRow struct {
	Fingerprint, PolicyKind, Policy, Rule, Instance string
	Kind, Namespace, Name, Team, Result             string
	SeverityOrder                                   int16
	ExceptionName, ExceptionReason, ExceptionOwner  pgtype.Text
	ExceptionExpires, OpenedAt, FirstOpenedAt       pgtype.Timestamptz
	Detail                                          []byte
}

const stateColumns = `fingerprint, policy_kind, policy, rule, instance, kind, namespace, name, team, result,
	exception_name, exception_reason, exception_owner, exception_expires, opened_at, first_opened_at`

func (r *stateRow) finding() *finding.Finding {
	return &finding.Finding{
		Fingerprint: r.Fingerprint, PolicyKind: r.PolicyKind, Policy: r.Policy, Rule: r.Rule, Instance: r.Instance,
		Resource: finding.Resource{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name},
		Severity: severityOf(r.SeverityOrder), Result: finding.Outcome(r.Result), Team: r.Team, Exception: r.exception(),
	}
}

func (r *stateRow) exception() *finding.Exception {
	if !r.ExceptionName.Valid {
		return nil
	}
	return &finding.Exception{Name: r.ExceptionName.String, Reason: r.ExceptionReason.String, Owner: r.ExceptionOwner.String, Expires: r.ExceptionExpires.Time}
}

type openRow struct {
	stateRow
	APIGroup string
	ExactKey []byte
	Digest   int64
}

// loadLedger reads what is open. Decoding is most of the cost, so a finding that is stored just as
// the scan reports it stands for its row.
func loadLedger(ctx context.Context, tx pgx.Tx, clusterID int32, reported []*finding.Finding) (*ledger, error) {
	l, differing, err := loadUnchanged(ctx, tx, clusterID, reported)
	if err != nil || len(differing) == 0 {
		return l, err
	}
	if len(l.reported) == 0 {
		differing = nil
	}
	rows, _ := tx.Query(ctx, `
		SELECT `+stateColumns+`, severity AS severity_order, api_group, exact_key, digest,
			detail - '{patch,guards,remediation,controls,path}'::text[] AS detail
		FROM assay.open_span WHERE cluster_id = $1 AND ($2::text[] IS NULL OR fingerprint = ANY ($2))`, clusterID, differing)
	l.others, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (span, error) {
		r, err := pgx.RowToStructByName[openRow](row)
		if err != nil {
			return span{}, err
		}
		return r.span()
	})
	return l, err
}

// outline is enough of a row to tell whether a finding is stored just as it is reported.
type outline struct {
	spanStart
	digest                            int64
	severity                          int16
	result, team, newestPod, revision string
	exception                         *finding.Exception
	hasClaimants                      bool
}

func (o *outline) matches(f *finding.Finding, digest int64) bool {
	stored := finding.Finding{Severity: severityOf(o.severity), Result: finding.Outcome(o.result), Team: o.team, Exception: o.exception}
	return o.digest == digest && sameState(&stored, f) && !o.hasClaimants && f.Claimants == nil &&
		o.newestPod == strconv.FormatInt(f.NewestPod, 10) && o.revision == strconv.Itoa(f.Revision)
}

func loadOutlines(ctx context.Context, tx pgx.Tx, clusterID int32, expected int) (map[string]*outline, error) {
	outlines := make(map[string]*outline, expected)
	var o outline
	var r stateRow
	return outlines, forEach(ctx, tx, `
		SELECT fingerprint, digest, severity, result, team, exception_name, exception_reason, exception_owner, exception_expires,
			opened_at, first_opened_at, coalesce(detail ->> 'newestPod', '0'), coalesce(detail ->> 'revision', '0'), detail ? 'claimants'
		FROM assay.open_span WHERE cluster_id = $1`, []any{clusterID},
		[]any{
			&o.storedAs, &o.digest, &o.severity, &o.result, &o.team, &r.ExceptionName, &r.ExceptionReason, &r.ExceptionOwner, &r.ExceptionExpires,
			&r.OpenedAt, &r.FirstOpenedAt, &o.newestPod, &o.revision, &o.hasClaimants,
		},
		func() {
			o.openedAt = r.OpenedAt.Time
			o.firstOpenedAt = r.FirstOpenedAt.Time
			o.exception = r.exception()
			outlines[o.storedAs] = new(o)
		})
}

// loadUnchanged gives a ledger of the findings that are stored as reported, and the fingerprints of all other rows.
func loadUnchanged(ctx context.Context, tx pgx.Tx, clusterID int32, reported []*finding.Finding) (l *ledger, differing []string, err error) {
	// The digests take as long to work out as the rows take to arrive.
	digests := make([]int64, len(reported))
	describing, stop := context.WithCancel(ctx)
	defer stop()
	var described errgroup.Group
	described.Go(func() error {
		for i, f := range reported {
			now, err := describe(f, &spanStart{storedAs: f.Fingerprint})
			if err != nil || describing.Err() != nil {
				return cmp.Or(err, describing.Err())
			}
			digests[i] = now.digest
		}
		return nil
	})
	l = &ledger{}
	outlines, err := loadOutlines(ctx, tx, clusterID, len(reported))
	if err != nil || len(outlines) == 0 {
		return l, nil, err
	}
	if err := described.Wait(); err != nil {
		return nil, nil, err
	}
	for i, f := range reported {
		if o := outlines[f.Fingerprint]; o != nil && o.matches(f, digests[i]) {
			l.reported = append(l.reported, span{f, new(o.spanStart), o.digest})
			l.noteExpiry(f.Exception)
			delete(outlines, f.Fingerprint)
		}
	}
	return l, slices.Collect(maps.Keys(outlines)), nil
}

func (r *openRow) span() (span, error) {
	f := r.finding()
	f.Resource.APIVersion = r.APIGroup + "/"
	var t tracked
	_ = json.Unmarshal(r.Detail, &t) // The next report of the finding writes a wrong detail anew.
	t.fill(f)
	if t.AwaitsPod {
		f.Cause = finding.InPods
	}
	f.Fingerprint = cmp.Or(t.ScanFingerprint, f.Fingerprint)
	if r.ExactKey != nil {
		var key finding.Key
		if err := gob.NewDecoder(bytes.NewReader(r.ExactKey)).Decode(&key); err != nil {
			return span{}, fmt.Errorf("the key of finding %s: %w", r.Fingerprint, err)
		}
		if r.Instance != "" && key.Instance == "" { // The first version kept both in the rule.
			key.Rule, key.Instance, _ = strings.Cut(key.Rule, ":")
		}
		f.PolicyKind, f.Policy, f.Rule, f.Instance = key.PolicyKind, key.Policy, key.Rule, key.Instance
		f.Resource = finding.Resource{APIVersion: key.Group + "/", Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}
	}
	return span{f, &spanStart{storedAs: r.Fingerprint, openedAt: r.OpenedAt.Time, firstOpenedAt: r.FirstOpenedAt.Time}, r.Digest}, nil
}

// OpenKinds lists the kinds of the objects that the cluster has open findings on.
func (l *Lease) OpenKinds(ctx context.Context) ([]schema.GroupKind, error) {
	if known := l.store.ledgerOf(l.clusterID); known != nil && known.key == l.lastKey {
		kinds := map[schema.GroupKind]bool{}
		var last finding.Resource
		known.each(func(s span) {
			if s.Resource.Kind != last.Kind || s.Resource.APIVersion != last.APIVersion {
				last = s.Resource
				kinds[schema.GroupKind{Group: last.Group(), Kind: last.Kind}] = true
			}
		})
		return slices.Collect(maps.Keys(kinds)), nil
	}
	rows, _ := l.store.pool.Query(ctx, `SELECT DISTINCT api_group, kind FROM assay.open_span WHERE cluster_id = $1`, l.clusterID)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[schema.GroupKind])
}
