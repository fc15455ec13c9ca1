package main

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/internal/timetext"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

func parseRetention(text string) (time.Duration, error) {
	retention, err := timetext.ParseDuration(text)
	if err == nil && retention < 24*time.Hour {
		err = errors.New("history is kept in whole days, so the least is 1d")
	}
	if err != nil {
		return 0, fmt.Errorf("--retention: %w", err)
	}
	return retention, nil
}

func newLogger(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}

// warn writes to stderr what a person should see even where the result goes to a file. It
// returns the exit code for gaps, if there are any.
func warn(cmd *cobra.Command, warnings []string, gaps []finding.Gap) error {
	for _, warning := range warnings {
		cmd.PrintErrln("warning:", report.Printable(warning))
	}
	for _, gap := range gaps {
		cmd.PrintErrln("not checked:", report.Printable(gap.Subject+": "+gap.Reason))
	}
	return exitFor(coverage.OfGaps(gaps))
}

// exitFor is the exit code for an answer with gaps, and else nil.
func exitFor(covered coverage.Coverage) error {
	if covered.Partial() {
		return exitGaps
	}
	return nil
}
