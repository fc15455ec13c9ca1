package access_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/access"
	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const (
	ofRBAC   = "rbac.authorization.k8s.io/v1"
	baseline = "pod-security.kubernetes.io/enforce: baseline"
)

// deployment writes one whose pods have the label app: NAME, with more fields of their spec and their container.
func deployment(name, spec, container string) string {
	return controller("Deployment", name, spec, container)
}

func controller(kind, name, spec, container string) string {
	_, app, _ := strings.Cut(strings.Split(name, ",")[0], "/")
	return scantest.Object("apps/v1", kind, name, fmt.Sprintf(
		"spec: {selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, %s}}", app, podSpec(spec, container)))
}

func podSpec(spec, container string) string {
	return "spec: {containers: [{name: app, image: 'app:1', " + container + "}], " + spec + "}"
}

func service(name, app, spec string) string {
	return scantest.Object("v1", "Service", name, "spec: {selector: {app: "+app+"}, ports: [{port: 80}], "+spec+"}")
}

// rule reads "VERBS RESOURCE[.GROUP][/SUBRESOURCE] [NAMES]", with commas in the lists.
func rule(text string) string {
	words := append(strings.Fields(text), "")
	resource, subresource, _ := strings.Cut(words[1], "/")
	resource, group, _ := strings.Cut(resource, ".")
	list := func(items string) string { return "['" + strings.ReplaceAll(items, ",", "', '") + "']" }
	written := fmt.Sprintf("{verbs: %s, apiGroups: ['%s'], resources: ['%s']", list(words[0]), group, strings.TrimSuffix(resource+"/"+subresource, "/"))
	if words[2] != "" {
		written += ", resourceNames: " + list(words[2])
	}
	return written + "}"
}

// binding binds a ClusterRole: in a namespace if the name has one. The subject is "KIND [NAMESPACE/]NAME".
func binding(name, role, subject string) string {
	kind := "ClusterRoleBinding"
	if strings.Contains(name, "/") {
		kind = "RoleBinding"
	}
	subjectKind, subjectName, _ := strings.Cut(subject, " ")
	fields := "name: '" + subjectName + "'"
	if namespace, account, found := strings.Cut(subjectName, "/"); found {
		fields = "namespace: " + namespace + ", name: " + account
	}
	return scantest.Object(ofRBAC, kind, name, fmt.Sprintf("roleRef: {kind: ClusterRole, name: '%s'}, subjects: [{kind: %s, %s}]", role, subjectKind, fields))
}

// allow writes a ClusterRole with one rule, and its binding.
func allow(name, subject, text string) string {
	role := name[strings.Index(name, "/")+1:]
	return scantest.Join(scantest.Object(ofRBAC, "ClusterRole", role, "rules: ["+rule(text)+"]"), binding(name, role, subject))
}

// administrator writes an account that is cluster-admin.
func administrator(account string) string {
	return scantest.Join(scantest.Object("v1", "ServiceAccount", account, ""),
		binding(strings.ReplaceAll(account, "/", "-"), "cluster-admin", "ServiceAccount "+account))
}

func reportOf(t testing.TB, source snapshot.Source) *access.Report {
	t.Helper()
	world := must(scanner.Read(t.Context(), source, scanner.Options{}, inventory.Lookups))
	facts, gaps := new(inventory.Reader).Read(world)
	gaps = append(gaps, world.Snapshot.Gaps...)
	if len(gaps) > 0 {
		t.Fatal(gaps)
	}
	return access.NewMap(facts).Report(func(finding.Resource) bool { return true }, "")
}

// pathsFrom gives "GOAL: STEPS" for each path of a start, joined by "; ".
func pathsFrom(report *access.Report, start string) string {
	var found []string
	for _, p := range report.Paths {
		if p.From.String() == start {
			found = append(found, string(p.To)+": "+p.StepNames())
		}
	}
	slices.Sort(found)
	return strings.Join(found, "; ")
}
