//go:build unix

package intake_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/kubeassay/assay/internal/testing/scantest"
)

// scoped is a report on one object, as Kyverno and Kubewarden write them. Each result is "policy rule outcome".
func (s *site) scoped(apiVersion, kind, source, onKind, onName string, results ...string) string {
	var written []string
	for _, result := range results {
		parts := strings.Split(result, " ")
		written = append(written, fmt.Sprintf("{source: %s, policy: %s, rule: '%s', result: %s, severity: high, scored: true, message: '%s is not signed', "+
			"timestamp: {seconds: 1, nanos: 0}}", source, parts[0], parts[1], parts[2], onName))
	}
	on := s.reference(onKind, onName)
	return Object(apiVersion, kind, fmt.Sprintf("%s/%s-%s", s.namespace, source, on.UID), fmt.Sprintf(
		"scope: {apiVersion: apps/v1, kind: %s, namespace: %s, name: %s, uid: %s}, results: [%s]", onKind, s.namespace, onName, on.UID, strings.Join(written, ", ")))
}

func TestAResultClosesOnlyWhenAReportClearsIt(t *testing.T) {
	for _, kind := range [][2]string{{"wgpolicyk8s.io/v1alpha2", "PolicyReport"}, {"openreports.io/v1alpha1", "Report"}} {
		t.Run(kind[1], func(t *testing.T) {
			s := newSite(t, strings.ToLower(kind[1]))
			kyverno := func(replicaSet string, results ...string) string {
				return s.scoped(kind[0], kind[1], "kyverno", "ReplicaSet", replicaSet, results...)
			}
			s.rollOut("cart", "1", "cart:1")
			s.rollOut("other", "1", "other:1")
			first, other := kyverno("cart-1", "images signed fail", "images attested warn", "images scanned error", "images known pass"), kyverno("other-1", "images signed pass")
			s.apply(first, other)
			open := []string{"attested cart open", "scanned cart open", "signed cart open"}
			s.scan(complete, open...)
			s.want(`SELECT concat_ws(' ', policy, kind, result, team, message) FROM assay_v1.open_findings WHERE rule = 'scanned'`,
				"kyverno:images Deployment error payments cart is not signed")

			s.delete(first)
			s.scan(complete, open...)
			s.delete(other)
			wantText(t, s.scan(partial, open...).Gaps, "reports of kyverno", "--skip-policy 'kyverno:*'")

			s.rollOut("cart", "2", "cart:2")
			s.scale("cart", "1", 0, "cart:1")
			s.apply(kyverno("cart-1", "images signed pass"))
			s.scan(complete, open...) // That is of the old revision.
			s.apply(kyverno("cart-2", "images signed pass", "images attested warn"))
			s.scan(complete, "attested cart open", "scanned cart out_of_scope", "signed cart fixed")
			s.want(`SELECT kind FROM assay_v1.stored_objects WHERE kind ILIKE '%report%'`)

			s.options.SkipPolicies = []string{"kyverno:*"}
			s.scan(complete, "attested cart out_of_scope", "scanned cart out_of_scope", "signed cart fixed")
		})
	}
}

func TestAnEventThatLeavesFalcosReportIsNotFixed(t *testing.T) {
	s := newSite(t, "falco")
	pod := Pod("falco/shell", "")
	falco := func(rule string) string {
		return Object("wgpolicyk8s.io/v1alpha2", "PolicyReport", "falco/falco-policy-report",
			"results: [{source: Falco, policy: syscall, rule: '"+rule+"', result: fail, resources: [{kind: Pod, namespace: falco, name: shell}]}]")
	}
	s.apply(pod, falco("Terminal shell"))
	s.scan(complete, "Terminal shell shell open")
	s.apply(falco("Write below etc"))
	s.scan(complete, "Terminal shell shell open", "Write below etc shell open")
	s.delete(pod)
	s.scan(complete, "Terminal shell shell deleted", "Write below etc shell deleted")
}

func TestAReportSpeaksOnlyForItsNamespaceAndItsSource(t *testing.T) {
	s := newSite(t, "victim")
	s.options.Namespaces = []string{"victim", "tenant"}
	s.rollOut("cart", "1", "cart:1")
	report := func(kind, name, source, outcome string) string {
		return Object("wgpolicyk8s.io/v1alpha2", kind, name, "results: [{source: '"+source+"', policy: p, rule: r, result: "+outcome+
			", resources: [{apiVersion: apps/v1, kind: Deployment, namespace: victim, name: cart}]}]")
	}
	clusterWide := report("ClusterPolicyReport", "trusted", "scanner", "fail")
	s.apply(Namespace("tenant", ""), clusterWide, report("PolicyReport", "tenant/forged", "forger", "fail"), report("PolicyReport", "victim/own", "assay", "fail"))
	t.Cleanup(func() { s.delete(clusterWide) })
	wantText(t, s.scan(complete, "r cart open").Intake.Malformed, "tenant/forged", "outside its namespace")

	another := report("ClusterPolicyReport", "another", "another", "pass")
	t.Cleanup(func() { s.delete(another) })
	s.delete(clusterWide)
	s.apply(another, report("PolicyReport", "tenant/forged", "scanner", "pass"),
		report("PolicyReport", "victim/own", "scanner", "pass"))
	s.scan(complete, "r cart open")
	s.apply(report("ClusterPolicyReport", "trusted", "scanner", "pass"))
	s.scan(complete, "r cart fixed")
}

func TestResultsThatNameNoObjectAreKeptOnTheirReport(t *testing.T) {
	bench := Object("wgpolicyk8s.io/v1alpha2", "ClusterPolicyReport", "kube-bench",
		"results: [{source: Kube Bench, policy: Control Plane, rule: '1.2.1', result: warn, message: Anonymous requests, properties: {remediation: Turn them off}}]")
	result := ScanWith(t, allReports(), bench)
	Want(t, result, "Kube Bench:Control Plane ClusterPolicyReport kube-bench")
	wantText(t, result.Findings[0].Remediation, "Turn them off")
}

func TestResultsOfPoliciesThatAssayRunsArePassedOver(t *testing.T) {
	options := allReports()
	options.Paths = []string{File(t, Validating("own", Rules("", "pods"), "false"))}
	report := Object("openreports.io/v1alpha1", "Report", "a/r", "scope: {apiVersion: v1, kind: Pod, namespace: a, name: p}, results: ["+
		"{source: ValidatingAdmissionPolicy, policy: own, result: fail}, {source: kubewarden, policy: own, result: fail}]")
	Want(t, ScanWith(t, options, Pod("a/p", ""), report), "own Pod a/p", "kubewarden:own Pod a/p")
}

func TestAMessageThatMayHoldACredentialIsWithheld(t *testing.T) {
	for kind, message := range map[string]string{"Secret": "hunter2 is short", "ConfigMap": "Shell spawned (command=psql postgres://app:Xk29fjq8Lm@db/shop)"} {
		report := Object("openreports.io/v1alpha1", "Report", "a/r",
			"scope: {apiVersion: v1, kind: "+kind+", namespace: a, name: s}, results: [{source: x, policy: weak, result: fail, message: '"+message+"'}]")
		result := ScanWith(t, allReports(), Object("v1", kind, "a/s", ""), report)
		wantText(t, result.Findings[0].Message, "withheld")
	}
}

func TestAMessageWithACredentialIsWithheld(t *testing.T) {
	for message, want := range map[string]string{
		"A shell was started: mysql -u root -pHunter2x": "withheld",
		"env DB_PASSWORD=Hunter2x is set":               "withheld",
		"DB_PASSWORD must come from a Secret":           "must come from a Secret",
	} {
		report := Object("openreports.io/v1alpha1", "Report", "a/r",
			"scope: {apiVersion: v1, kind: Pod, namespace: a, name: web}, results: [{source: x, policy: p, result: fail, message: '"+message+"'}]")
		wantText(t, ScanWith(t, allReports(), Pod("a/web", ""), report).Findings[0].Message, want)
	}
}

func TestExposedSecretReportsAreNeverRead(t *testing.T) {
	s := newSite(t, "exposed-secrets")
	s.policies.Paths = []string{File(t, Validating("all", "matchConstraints: {resourceRules: [{apiGroups: [aquasecurity.github.io], "+
		"apiVersions: ['*'], operations: [CREATE], resources: ['*']}]}", "false"))}
	s.apply(Object("aquasecurity.github.io/v1alpha1", "ExposedSecretReport", "exposed-secrets/r", "report: {updateTimestamp: '"+time.Now().Format(time.RFC3339)+"'}"))
	wantText(t, s.scan(complete).Excluded, "exposedsecretreports")
}
