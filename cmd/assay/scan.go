package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/server/notify"
	"github.com/kubeassay/assay/server/recorder"
)

type scanFlags struct {
	target                   targetFlags
	database                 databaseFlags
	notifications            notifyFlags
	output, failOn, baseline string
	retention                string
	prune, noRecord, all     bool
}

const pruneUsage = "record this audit although it leaves out sources, policies or namespaces that are on record, and close their findings"

func newScanCommand() *cobra.Command {
	var f scanFlags
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "Audit a cluster or files once",
		Long: `Audit a cluster or files once. With no policy source named, the policies are
--pod-security namespace --builtin all --cluster-policies.

Exit codes: 0 nothing at or above --fail-on; 1 such findings; 2 no result;
3 something that should have been checked was not, which outranks 1.`,
		Example: `  assay scan
  assay scan -n shop --pod-security restricted
  assay scan -p draft-policy.yaml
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
	f.database.register(cmd)
	f.notifications.register(cmd)
	flags := cmd.Flags()
	flags.Lookup("data-dir").Usage = "record in the private Postgres in this `folder`"
	flags.StringVarP(&f.output, "output", "o", "table", "`format`: "+strings.Join(report.FormatNames(), ", "))
	flags.StringVar(&f.failOn, "fail-on", string(finding.Low), "lowest `severity` that gives exit code 1, or never")
	flags.StringVar(&f.baseline, "baseline", "", "fail only on findings that this earlier -o json `file` lacks")
	flags.BoolVar(&f.prune, "prune", false, pruneUsage)
	flags.BoolVar(&f.noRecord, "no-record", false, "never record, whatever flag or variable names a database")
	flags.StringVar(&f.retention, "retention", "", "when recording, also remove history older than this `duration`, such as 400d")
	flags.BoolVar(&f.all, "all", false, "list every finding in the table, however many")
	completeWith(cmd, "output", report.FormatNames())
	completeWith(cmd, "fail-on", append(finding.Severities(), "never"))
	return cmd
}

func (f *scanFlags) run(cmd *cobra.Command) error {
	format, err := report.ParseFormat(f.output)
	if err != nil {
		return err
	}
	floor, err := finding.ParseSeverity(f.failOn)
	if err != nil && f.failOn != "never" {
		return fmt.Errorf("--fail-on: %w, or never", err)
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
	options := report.OptionsFor(cmd.OutOrStdout())
	options.All, options.Version = f.all, cmd.Root().Version
	scanned := report.FromScan(result, baseline)
	if err := format.Write(cmd.OutOrStdout(), scanned, options); err != nil {
		return err
	}
	if format.Name != "table" { // What goes to a file is seldom read by a person.
		for _, remark := range scanned.Remarks() {
			cmd.PrintErrln(remark)
		}
		_ = warn(cmd, nil, result.Gaps) // The exit code follows.
		printLimits(cmd, scanned.Coverage())
	}
	if !scanned.Coverage().Partial() && floor != "" && baseline.Fails(result, floor) {
		return exitFindings
	}
	return exitFor(scanned.Coverage())
}

func (f *scanFlags) scan(cmd *cobra.Command) (*finding.Result, error) {
	recording := f.database.given() && !f.noRecord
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
	sinks, err := f.notifications.load()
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
	db, err := f.database.open(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	r := &recorder.Recorder{Scanner: t.Scanner, Identity: &t.identity, Store: db.Store, Sinks: sinks.Sinks(), Prune: f.prune, Retention: retention}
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
