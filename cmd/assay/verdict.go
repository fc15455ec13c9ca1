package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

// verdictFlags say how a command that judges writes its findings, and when it fails.
type verdictFlags struct {
	output, failOn string
	all            bool
}

func (v *verdictFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&v.output, "output", "o", "table", "`format`: "+strings.Join(report.FormatNames(), ", "))
	flags.StringVar(&v.failOn, "fail-on", string(finding.Low), "lowest `severity` that gives exit code 1, or never")
	flags.BoolVar(&v.all, "all", false, "list every finding in the table, however many")
	completeWith(cmd, "output", report.FormatNames())
	completeWith(cmd, "fail-on", append(finding.Severities(), "never"))
}

// parse gives no severity for never.
func (v *verdictFlags) parse() (report.Format, finding.Severity, error) {
	format, err := report.ParseFormat(v.output)
	if err != nil {
		return format, "", err
	}
	floor, err := finding.ParseSeverity(v.failOn)
	if err != nil && v.failOn != "never" {
		return format, "", fmt.Errorf("--fail-on: %w, or never", err)
	}
	return format, floor, nil
}

// conclude writes the report and gives the exit code, in which a gap outranks findings.
func (v *verdictFlags) conclude(cmd *cobra.Command, format report.Format, judged *report.Report, fails bool) error {
	options := report.OptionsFor(cmd.OutOrStdout())
	options.All = v.all
	options.Version = cmd.Root().Version
	if err := format.Write(cmd.OutOrStdout(), judged, options); err != nil {
		return err
	}
	covered := judged.Coverage()
	if format.Name != "table" { // What goes to a file is seldom read by a person.
		for _, remark := range judged.Remarks() {
			cmd.PrintErrln(remark)
		}
		printGaps(cmd, covered)
		printLimits(cmd, covered)
	}
	if fails && !covered.Partial() {
		return exitFindings
	}
	return exitFor(covered)
}

func printGaps(cmd *cobra.Command, covered coverage.Coverage) {
	for _, gap := range report.DistinctGaps(covered) {
		cmd.PrintErrln("not checked:", report.Printable(gap.String()))
	}
}

// writeCovered writes an answer, says what it leaves out, and gives the exit code for its gaps.
func writeCovered(cmd *cobra.Command, a answer.Answer, format answer.Format) error {
	if err := a.Write(cmd.OutOrStdout(), format); err != nil {
		return err
	}
	printGaps(cmd, *a.Coverage)
	printLimits(cmd, *a.Coverage)
	return exitFor(*a.Coverage)
}
