package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// findingFlags are all the filters of a list of findings.
type findingFlags struct {
	query                   queryFlags
	search                  string
	rules, exposures, goals []string
	overdue, excepted       bool
}

func (c *findingFlags) register(cmd *cobra.Command) {
	c.query.register(cmd)
	c.query.registerAt(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&c.rules, "rule", nil, "only this `rule`, as the part after the slash in POLICY/RULE (repeatable)")
	flags.StringArrayVar(&c.exposures, "exposure", nil, "only workloads with this `exposure`: internet or network (repeatable)")
	flags.StringArrayVar(&c.goals, "reaches", nil, "only objects whose worst path leads to this `goal`: cluster-admin, node or secrets (repeatable)")
	flags.StringVar(&c.search, "search", "", "only findings with all these `words` in their object, policy, rule, team or message")
	flags.BoolVar(&c.overdue, "overdue", false, "only findings that are past their deadline and have no exception")
	flags.BoolVar(&c.excepted, "excepted", false, "only findings with an exception; --excepted=false is only those without")
	completeWith(cmd, "exposure", []finding.Exposure{finding.Internet, finding.Network})
	completeWith(cmd, "reaches", []finding.Goal{finding.ClusterAdmin, finding.Node, finding.Secrets})
}

func (c *findingFlags) ask(cmd *cobra.Command, work func(store.Reader, store.Filter) error) error {
	return c.query.ask(cmd, func(reader store.Reader, f store.Filter) error {
		f.Rules = splitCommas(c.rules)
		f.Exposures = finding.Typed[finding.Exposure](splitCommas(c.exposures))
		f.Reaches = finding.Typed[finding.Goal](splitCommas(c.goals))
		f.Search = c.search
		f.Overdue = c.overdue
		if cmd.Flags().Changed("excepted") {
			f.Excepted = &c.excepted
		}
		return work(reader, f)
	})
}

func newFindingsCommand() *cobra.Command {
	var (
		chosen findingFlags
		output string
		all    bool
	)
	cmd := &cobra.Command{
		Use:   "findings",
		Short: "List what to fix first, and all that is open now or was open at a past time",
		Long: `List what to fix first, and all that is open now or was open at a past time.
The table shows five objects in detail and 25 more in a line each. With --all, or up to 20 findings, it shows every one.
A repeatable filter also takes a list with commas.`,
		Example: `  assay findings --team checkout --severity high+
  assay findings --at 2026-06-30 -o csv > june.csv
  assay findings --overdue`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			format, err := report.ParseFormat(output)
			if err != nil {
				return err
			}
			return chosen.ask(cmd, func(reader store.Reader, f store.Filter) error {
				found, err := history.Findings(cmd.Context(), reader, f)
				if err != nil {
					return err
				}
				found.Filter = describeFilter(cmd)
				if format.Name != "table" { // Some formats have no place for them.
					printLimits(cmd, found.Coverage())
				}
				if f.Search != "" && format.Name == "table" {
					defer cmd.PrintErrln("Findings do not list images; 'assay images --search' finds where one runs.")
				}
				options := report.OptionsFor(cmd.OutOrStdout())
				options.All, options.Version = all, cmd.Root().Version
				return format.Write(cmd.OutOrStdout(), found, options)
			})
		},
	}
	chosen.register(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "table", "`format`: "+strings.Join(report.FormatNames(), ", "))
	flags.BoolVar(&all, "all", false, "list every finding in the table, however many")
	completeWith(cmd, "output", report.FormatNames())
	return cmd
}

// describeFilter names the filters in use, so that a report on one team never reads as the whole.
func describeFilter(cmd *cobra.Command) string {
	var parts []string
	for name := range strings.FieldsSeq("namespace policy rule severity category team exposure reaches search overdue excepted") {
		if flag := cmd.Flags().Lookup(name); flag.Changed {
			parts = append(parts, name+": "+strings.Trim(flag.Value.String(), "[]"))
		}
	}
	return strings.Join(parts, "; ")
}
