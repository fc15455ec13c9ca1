package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/internal/timetext"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// timeForms completes the help of a flag that takes a time.
const timeForms = "`time`: 2026-06-30, 2026-06-30T14:00:00Z, or 7d for seven days ago"

// queryFlags are what the commands that ask about the history share.
type queryFlags struct {
	database                                          databaseFlags
	clusters, namespaces, policies, severities, teams []string
	at, category                                      string
}

// register adds the database and every filter.
func (q *queryFlags) register(cmd *cobra.Command) {
	q.registerClusters(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&q.namespaces, "namespace", "n", nil, "only this `namespace`; '' is cluster-scoped objects (repeatable)")
	flags.StringArrayVar(&q.policies, "policy", nil, "only this `policy`, as NAME or KIND/NAME (repeatable)")
	flags.StringArrayVar(&q.severities, "severity", nil, "only this `severity`; high+ is high and worse (repeatable)")
	flags.StringArrayVar(&q.teams, "team", nil, "only this `team`; '' is findings without one (repeatable)")
	flags.StringVar(&q.category, "category", "", "only this `category`: configuration or vulnerabilities")
	completeWith(cmd, "category", finding.Categories())
	completeWith(cmd, "severity", finding.Severities())
}

// registerClusters adds the database and --cluster alone.
func (q *queryFlags) registerClusters(cmd *cobra.Command) {
	q.database.register(cmd)
	cmd.Flags().StringArrayVar(&q.clusters, "cluster", nil, "only the cluster with this `name` (repeatable)")
}

func (q *queryFlags) registerAt(cmd *cobra.Command) {
	cmd.Flags().StringVar(&q.at, "at", "", "answer as of this past "+timeForms+"; a date means its end, in UTC")
}

func (q *queryFlags) filter() (f store.Filter, err error) {
	f = store.Filter{Clusters: splitCommas(q.clusters), Namespaces: splitCommas(q.namespaces), Policies: splitCommas(q.policies), Teams: splitCommas(q.teams)}
	f.Category = finding.Category(q.category)
	f.Severities, err = finding.ParseSeverities(splitCommas(q.severities))
	if err != nil {
		return f, fmt.Errorf("--severity: %w", err)
	}
	f.At, err = timetext.ParseAt(q.at, time.Now())
	if err != nil {
		return f, fmt.Errorf("--at: %w", err)
	}
	return f, nil
}

// splitCommas keeps an empty value, which pflag's own lists drop.
func splitCommas(values []string) (split []string) {
	for _, value := range values {
		for part := range strings.SplitSeq(value, ",") {
			split = append(split, strings.TrimSpace(part))
		}
	}
	return split
}

// ask opens the database and runs work with the filter that the flags give.
func (q *queryFlags) ask(cmd *cobra.Command, work func(store.Reader, store.Filter) error) error {
	f, err := q.filter()
	if err != nil {
		return err
	}
	err = q.database.use(cmd.Context(), func(db *database) error { return work(db.Everything(), f) })
	if wrong, ok := errors.AsType[*store.InputError](err); ok && cmd.Flags().Lookup(wrong.Field) != nil {
		return fmt.Errorf("--%w", wrong)
	}
	return err
}

// askCovered is ask for an answer whose table and CSV have no place for gaps. They follow it on stderr.
func (q *queryFlags) askCovered(cmd *cobra.Command, work func(store.Reader, store.Filter, store.Coverage) error) error {
	return q.ask(cmd, func(reader store.Reader, f store.Filter) error {
		covered, err := reader.Coverage(cmd.Context(), f)
		if err != nil {
			return err
		}
		if err := work(reader, f, covered); err != nil {
			return err
		}
		printCoverage(cmd, covered.Coverage)
		return nil
	})
}

// printCoverage says on stderr what was not checked.
func printCoverage(cmd *cobra.Command, covered coverage.Coverage) {
	printLimits(cmd, covered)
	if covered.Partial() {
		cmd.PrintErrln("\nFindings may be missing; 'assay coverage' lists the gaps of the scans:")
	}
	for _, doubt := range report.Doubts(covered) {
		cmd.PrintErrln("  " + report.Printable(doubt.String()))
	}
}

// printLimits says what was left out and is not a gap.
func printLimits(cmd *cobra.Command, covered coverage.Coverage) {
	for _, limit := range covered.Limits {
		cmd.PrintErrln(report.Printable(limit))
	}
	if report.LeftOut(covered) != "" {
		cmd.PrintErrln(report.Verdict(covered))
	}
}

func parseSince(text string) (time.Time, error) {
	since, err := timetext.ParseSince(text, time.Now())
	if err != nil {
		return since, fmt.Errorf("--since: %w", err)
	}
	return since, nil
}

func registerAnswerFormat(cmd *cobra.Command, format *answer.Format) {
	cmd.Flags().VarP(format, "output", "o", "table, json or csv")
	completeWith(cmd, "output", []answer.Format{answer.Table, answer.JSON, answer.CSV})
}

func registerDimension(cmd *cobra.Command, by *string) {
	cmd.Flags().StringVar(by, "by", string(store.BySeverity), "`group` by severity, policy, namespace, team, cluster or category")
	completeWith(cmd, "by", store.Dimensions())
}

func completeWith[Choice ~string](cmd *cobra.Command, flag string, choices []Choice) {
	var names []string
	for _, choice := range choices {
		names = append(names, string(choice))
	}
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)) // fails only for an unknown flag
}
