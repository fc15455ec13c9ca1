package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // As kubectl has it.
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/intake"
	"github.com/kubeassay/assay/scanner/policy/builtin"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/render"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
	"github.com/kubeassay/assay/server/recorder"
)

// targetFlags say what to scan, and against what.
type targetFlags struct {
	kubeconfig, context string
	files, values       []string
	asWritten           bool
	// standIn lets a command that reads no objects do without a cluster.
	standIn bool
	// stored names a cluster in the database of query, to be read as of query's time.
	stored         string
	query          queryFlags
	noStoreObjects bool

	cluster  cluster.Options
	policies loader.Options
	scanner  scanner.Options
	identity recorder.Identity
}

// register adds all of the flags.
func (t *targetFlags) register(cmd *cobra.Command) {
	t.registerCluster(cmd)
	t.registerFiles(cmd)
	t.registerPolicies(cmd)
	t.registerIdentity(cmd)
	cmd.Flags().BoolVar(&t.scanner.NoRollup, "no-rollup", false, "keep findings on the pods, ReplicaSets and Jobs that have them")
}

func (t *targetFlags) registerCluster(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&t.kubeconfig, "kubeconfig", "", "kubeconfig `file`, as for kubectl; in a pod, the default is its service account")
	flags.StringVar(&t.context, "context", "", "`name` of the kubeconfig context")
	flags.StringSliceVarP(&t.scanner.Namespaces, "namespace", "n", nil, "only this `namespace` (repeatable)")
	flags.StringSliceVar(&t.cluster.Exclusions.Exclude, "exclude-resource", nil,
		"never read this `resource`, such as jobs.batch; with -f, accept that sources of this kind, such as helmreleases, are missing; it adds to "+strings.Join(snapshot.DefaultExclusions(), ", "))
	flags.StringSliceVar(&t.cluster.Exclusions.Include, "include-resource", nil, "read this `resource`, such as secrets, although it is excluded")
	flags.DurationVar(&t.cluster.RequestTimeout, "request-timeout", time.Minute, "longest `time` to wait for one answer of the API server")
}

func (t *targetFlags) registerFiles(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&t.files, "filename", "f", nil, "read this `path` in place of a cluster: a file, a folder, a kustomization, a chart or - (repeatable)")
	flags.StringArrayVar(&t.values, "values", nil, "with -f: `file` of values for a Helm chart (repeatable)")
	flags.BoolVar(&t.asWritten, "as-written", false, "with -f: judge objects as they stand, without the API server's defaults")
}

func (t *targetFlags) registerPolicies(cmd *cobra.Command) {
	flags, p := cmd.Flags(), &t.policies
	flags.StringArrayVarP(&p.Paths, "policies", "p", nil, "load policies, bindings, parameters and exceptions from this `path` (repeatable)")
	flags.StringVar(&p.PodSecurity, "pod-security", "", "Pod Security `level`[:VERSION]: baseline, restricted, or namespace for each namespace's own")
	flags.StringVar(&p.PodSecurityConfig, "pod-security-config", "", "`file` with the API server's PodSecurityConfiguration")
	flags.StringSliceVar(&p.Builtin, "builtin", nil, "run these `packs` of built-in checks: "+strings.Join(builtin.Names(), ", ")+", or all")
	flags.StringVar(&p.TargetVersion, "target-version", "",
		"Kubernetes `release` that the upgrade pack checks for, such as 1.36 (default: the one after the cluster's; for files, the newest known)")
	flags.StringSliceVar(&t.scanner.SkipPolicies, "skip-policy", nil, "leave out these `policies`, each as NAME or KIND/NAME")
	flags.BoolVar(&p.Cluster, "cluster-policies", false, "run the policies that are installed in the cluster")
	flags.StringSliceVar(&p.Intake.Reports, "reports", nil, "take in other scanners' results from these `kinds` of report: "+strings.Join(intake.Names(), ", "))
	flags.StringVar(&p.Intake.LeastSeverity, "vulnerability-severity", "", "lowest `severity` at which a vulnerability becomes a finding (default high)")
	flags.StringSliceVar(&p.ExceptionNamespaces, "exception-namespace", nil, "`namespace` whose Kyverno PolicyExceptions count (repeatable)")
	flags.StringSliceVar(&t.scanner.TeamLabels, "team-label", []string{"team"}, "take a finding's team from this `label` of its object, or failing that of the namespace (repeatable)")
	completeWith(cmd, "pod-security", []string{"baseline", "restricted", "namespace"})
	completeWith(cmd, "reports", intake.Names())
	completeWith(cmd, "vulnerability-severity", finding.Severities())
	completeWith(cmd, "builtin", append(builtin.Names(), builtin.All))
}

func (t *targetFlags) registerIdentity(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&t.identity.Name, "cluster-name", "", "`name` of the cluster in reports and history (default: the kubeconfig's)")
	flags.StringVar(&t.identity.UID, "cluster-uid", "", "`identity` of the cluster in place of its kube-system UID, for clusters restored from one backup")
}

// target is a source, and an audit of it.
type target struct {
	Scanner  *scanner.Scanner
	identity recorder.Identity
	source   snapshot.Source
	policies *loader.Loader
	// options are the user's, with those that a stored cluster's own scans had filled in.
	options scanner.Options
	// isStandIn is set where there is no cluster, and the built-in kinds stand in for one.
	isStandIn bool
	close     func()
}

// open loads the policies and prepares the source. It makes no request of a cluster.
func (t *targetFlags) open(cmd *cobra.Command) (*target, error) {
	if slices.Contains(t.files, "-") && slices.Contains(t.policies.Paths, "-") {
		return nil, errors.New("only one of -f and -p can read standard input")
	}
	t.policies.Stdin = cmd.InOrStdin()
	policies, err := loader.New(t.policies)
	if err != nil {
		return nil, err
	}
	opened, err := t.openSource(cmd, policies.Definitions())
	if err != nil {
		return nil, err
	}
	opened.policies = policies
	opened.options.ClusterName = cmp.Or(opened.identity.Name, opened.identity.DefaultName)
	opened.Scanner = scanner.New(opened.source, policies, opened.options)
	return opened, nil
}

// survey plans the policies, and judges nothing.
func (t *targetFlags) survey(cmd *cobra.Command) (*target, *scanner.Survey, error) {
	opened, err := t.open(cmd)
	if err != nil {
		return nil, nil, err
	}
	defer opened.close()
	if opened.isStandIn {
		cmd.PrintErrln("note: no cluster is configured, so this leaves out its policies and custom resources")
	}
	survey, err := opened.Scanner.Survey(cmd.Context())
	return opened, survey, err
}

func checkNamespaces(namespaces []string) error {
	for _, namespace := range namespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return fmt.Errorf("-n: %q is not a valid name for a namespace", namespace)
		}
	}
	return nil
}

func (t *targetFlags) openSource(cmd *cobra.Command, definitions []*document.Document) (*target, error) {
	if err := checkNamespaces(t.scanner.Namespaces); err != nil {
		return nil, err
	}
	if t.stored != "" {
		return t.openStored(cmd, definitions)
	}
	if cmd.Flags().Changed("stored") { // An unset variable in a script must not turn it to the live cluster.
		return nil, errors.New("--stored needs a cluster's name; 'assay cluster list' shows them")
	}
	if t.query.at != "" {
		return nil, errors.New("--at needs --stored, as only the database knows the past")
	}
	opened := &target{identity: t.identity, options: t.scanner, close: func() {}}
	if len(t.files) > 0 {
		rendered, err := render.Read(cmd.Context(), render.Options{Paths: t.files, Stdin: cmd.InOrStdin(), Values: t.values, Timeout: render.Timeout})
		opened.source = manifest.New(rendered.Batch, manifest.Options{
			AsWritten: t.asWritten, Definitions: definitions, Unrendered: rendered.Unrendered, Exclusions: t.cluster.Exclusions,
		})
		return opened, err
	}
	if len(t.values) > 0 {
		return nil, errors.New("--values is for a Helm chart; name the chart's folder with -f")
	}
	if t.asWritten {
		return nil, errors.New("--as-written is for files; give them with -f")
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = t.kubeconfig, nil
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: t.context})
	config, err := kubeconfig.ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err) && t.standIn:
		opened.source, opened.isStandIn = manifest.StandIn(definitions), true
		return opened, nil
	case clientcmd.IsEmptyConfig(err):
		return nil, errors.New("no cluster is configured; set --kubeconfig or KUBECONFIG, or give files with -f")
	case err != nil:
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	if raw, err := kubeconfig.RawConfig(); err == nil {
		if current := raw.Contexts[cmp.Or(t.context, raw.CurrentContext)]; current != nil {
			opened.identity.DefaultName = current.Cluster
		}
	}
	live, err := cluster.New(config, t.cluster)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	opened.source = live
	opened.close = live.Close
	opened.identity.ReadUID = live.UID
	return opened, nil
}
