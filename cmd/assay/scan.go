package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/server/notify"
	"github.com/kubeassay/assay/server/recorder"
)

type scanFlags struct {
	target              targetFlags
	verdict             verdictFlags
	notifications       notifyFlags
	baseline, retention string
	prune, noRecord     bool
}

const pruneUsage = "record the scan even if it drops policies or namespaces that earlier scans covered, and close their findings"

func newScanCommand() *cobra.Command {
	var f scanFlags
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "Audit a cluster or files once",
		Long: `Audit a cluster or files once, and show what to fix first. The default policies are
'--pod-security namespace --builtin all --cluster-policies --reports trivy,policy-reports'.
Giving any of these flags, or policies with -p, replaces all of them.

It exits with:

  0  everything was checked, and no finding reaches --fail-on
  1  everything was checked, and a finding reaches --fail-on
  2  there is no result
  3  something could not be checked, whatever the findings`,
		Example: `  assay scan
  assay scan -n shop --pod-security restricted
  assay scan -p draft-policy.yaml
  assay scan --stored prod-eu --at 2026-06-30
  helm template ./chart | assay scan -f - -o sarif > assay.sarif`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("scan takes no arguments; to scan files, write -f %s", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.target.register(cmd)
	f.target.registerStored(cmd)
	f.target.registerStoring(cmd)
	f.verdict.register(cmd)
	f.notifications.register(cmd)
	flags := cmd.Flags()
	flags.Lookup("data-dir").Usage = "record in the private Postgres in this `folder`"
	flags.StringVar(&f.baseline, "baseline", "", "fail only on findings that this earlier -o json `file` lacks")
	flags.BoolVar(&f.prune, "prune", false, pruneUsage)
	flags.BoolVar(&f.noRecord, "no-record", false, "never record, whatever flag or variable names a database")
	flags.StringVar(&f.retention, "retention", "", "when recording, also remove history older than this `duration`, such as 400d")
	return cmd
}

func (f *scanFlags) run(cmd *cobra.Command) error {
	format, floor, err := f.verdict.parse()
	if err != nil {
		return err
	}
	var baseline *report.Baseline
	if f.baseline != "" {
		baseline, err = report.ReadBaseline(f.baseline)
		if err != nil {
			return err
		}
	}
	result, err := f.scan(cmd)
	if err != nil {
		return err
	}
	return f.verdict.conclude(cmd, format, report.FromScan(result, baseline), floor != "" && baseline.Fails(result, floor))
}

func (f *scanFlags) scan(cmd *cobra.Command) (*finding.Result, error) {
	f.noRecord = f.noRecord || f.target.stored != ""
	recording := f.target.query.database.given() && !f.noRecord
	switch {
	case recording && f.target.scanner.NoRollup:
		return nil, errors.New("a result with --no-rollup cannot be recorded; add --no-record")
	case !recording && !f.noRecord && (f.prune || f.retention != "" || f.notifications.path != ""):
		return nil, errors.New("--prune, --retention and --notifications are for recording; add --database-url or --data-dir")
	}
	setStage, done := showProgress(cmd.ErrOrStderr())
	defer done()
	f.target.scanner.Progress = setStage
	t, err := f.target.open(cmd)
	if err != nil {
		return nil, err
	}
	defer t.close()
	if recording {
		return f.record(cmd, t, done)
	}
	cluster, err := t.identity.Cluster(cmd.Context())
	if err != nil {
		return nil, err
	}
	return t.Scanner.Scan(cmd.Context(), cluster)
}

func (f *scanFlags) record(cmd *cobra.Command, t *target, scanned func()) (_ *finding.Result, err error) {
	ctx := cmd.Context()
	sinks, err := f.notifications.load("")
	if err != nil {
		return nil, err
	}
	var retention time.Duration
	if f.retention != "" {
		retention, err = parseRetention(f.retention)
		if err != nil {
			return nil, err
		}
	}
	db, err := f.target.query.database.open(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	r := &recorder.Recorder{
		Scanner: t.Scanner, Identity: &t.identity, Store: db.Store, Sinks: sinks.Sinks(), Prune: f.prune, Retention: retention, NoObjects: f.target.noStoreObjects,
	}
	result, receipt, err := r.Record(ctx, time.Time{})
	scanned()
	if err != nil {
		return nil, err
	}
	cmd.PrintErrf("Recorded for %s: %d open, %d opened, %d closed.\n", report.Printable(result.Cluster), receipt.Open, receipt.Opened, receipt.Closed)
	if sinks != nil {
		if err := notify.New(sinks, db.Store, newLogger(cmd)).Flush(ctx); err != nil {
			cmd.PrintErrln("warning: notifications stay in the outbox for the next scan:", report.Printable(err.Error()))
		}
	}
	if _, err := r.Retain(ctx, result.Cluster); err != nil {
		cmd.PrintErrln("warning: old history was not removed:", report.Printable(err.Error()))
	}
	return result, nil
}
