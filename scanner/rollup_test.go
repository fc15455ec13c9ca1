package scanner_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

var (
	baseline     = loader.Options{PodSecurity: "baseline"}
	ofDeployment = OwnedBy("apps/v1", "Deployment", "cart")
	ofReplicaSet = OwnedBy("apps/v1", "ReplicaSet", "cart-1")
)

// cart is a Deployment, its ReplicaSet and two pods.
func cart(template, pods string) []string {
	return []string{
		Workload("Deployment", "shop/cart, uid: cart", template), Workload("ReplicaSet", "shop/cart-1, uid: cart-1"+ofDeployment, template),
		Pod("shop/cart-1-a, uid: a"+ofReplicaSet, pods), Pod("shop/cart-1-b, uid: b"+ofReplicaSet, pods),
	}
}

func finished(pod string) string { return strings.TrimSuffix(pod, "}") + ", status: {phase: Failed}}" }

func TestFindingsBelongToWhatPeopleEdit(t *testing.T) {
	idle := strings.Replace(Workload("ReplicaSet", "shop/cart-0, uid: old"+ofDeployment, Privileged), "spec: {", "spec: {replicas: 0, ", 1)
	for name, test := range map[string]struct {
		objects []string
		want    string
		pods    int
	}{
		"replicas":             {cart(Privileged, Privileged), "Deployment shop/cart", 2},
		"an injected sidecar":  {cart("", Privileged), "Deployment shop/cart", 2},
		"idle leftovers":       {append(cart("", ""), idle, finished(Pod("shop/cart-1-c, uid: c"+ofReplicaSet, Privileged))), "", 0},
		"a finished bare pod":  {[]string{finished(Pod("shop/once", Privileged))}, "Pod shop/once", 0},
		"an unread owner":      {[]string{Pod("shop/db-0, uid: p"+OwnedBy("example.com/v1", "Database", "db"), Privileged)}, "Database shop/db", 1},
		"another UID":          {[]string{Workload("ReplicaSet", "shop/cart-1, uid: newer", ""), Pod("shop/p, uid: p"+ofReplicaSet, Privileged)}, "Pod shop/p", 0},
		"a mirror pod":         {[]string{Pod("shop/etcd, uid: p"+OwnedBy("v1", "Node", "n1"), Privileged)}, "Pod shop/etcd", 0},
		"a Namespace as owner": {[]string{Pod("shop/p, uid: p"+OwnedBy("v1", "Namespace", "kube-system"), Privileged)}, "Pod shop/p", 0},
		"a loop":               {[]string{Workload("ReplicaSet", "shop/cart-1, uid: cart-1"+ofReplicaSet, Privileged)}, "ReplicaSet shop/cart-1", 0},
	} {
		t.Run(name, func(t *testing.T) {
			result := ScanWith(t, baseline, test.objects...)
			if test.want == "" {
				Want(t, result)
			} else if Want(t, result, "pod-security "+test.want); !t.Failed() && result.Findings[0].Pods != test.pods {
				t.Errorf("pods = %d, want %d", result.Findings[0].Pods, test.pods)
			}
		})
	}
}

func TestTeamComesFromTheOwnerAndElseTheNamespace(t *testing.T) {
	result := ScanWith(t, baseline, Namespace("shop", "team: retail"), Pod("shop/a, labels: {team: search}", Privileged), Pod("shop/b", Privileged))
	if a, b := result.Findings[0].Team, result.Findings[1].Team; a != "search" || b != "retail" {
		t.Errorf("teams = %q and %q", a, b)
	}
}

func TestARolledUpMessageNamesNoPodAndItsPatchAimsAtTheTemplate(t *testing.T) {
	result := Scan(t, Native("AuditPolicy", "pull", `match: {kinds: [{kinds: [Pod]}]}, rules: [{name: always,
		expression: "containers[0].imagePullPolicy == 'Always'", messageExpression: "object.metadata.name + ' is cached'",
		patchExpression: "[JSONPatch{op: 'add', path: '/spec/containers/0/imagePullPolicy', value: 'Always'}]"}]`), cart("", "")...)
	Want(t, result, "pull Deployment shop/cart")
	patch, _ := json.Marshal(result.Findings[0].Patch)
	if want := `[{"op":"add","path":"/spec/template/spec/containers/0/imagePullPolicy","value":"Always"}]`; result.Findings[0].Message != "cart is cached" || string(patch) != want {
		t.Errorf("message %q and patch %s", result.Findings[0].Message, patch)
	}
}

func TestOnlyAGeneratedNameLeavesAMessage(t *testing.T) {
	naming := Validating("p", Rules("", "pods"), "false ||> object.metadata.name + ' mounts data-' + object.metadata.name")
	for name, want := range map[string]string{"db-0": "db mounts data-db-0", "migrate": "migrate mounts data-migrate"} {
		if got := Scan(t, naming, Pod(name+OwnedBy("example.com/v1", "Database", "db"), "")).Findings[0].Message; got != want {
			t.Errorf("the message is %q, want %q", got, want)
		}
	}
}

func TestAPatchThatDoesNotClearItsFindingIsNotOffered(t *testing.T) {
	result := Scan(t, Native("AuditPolicy", "owner", `rules: [{name: set, path: metadata.labels.owner, condition: MustExist,
		patchExpression: "[JSONPatch{op: 'add', path: '/metadata/labels/onwer', value: 'x'}]"}]`), ConfigMap("a", ""))
	if Want(t, result, "owner ConfigMap default/a"); result.Findings[0].Patch != nil {
		t.Errorf("patch = %s", result.Findings[0].Patch)
	}
}

func TestAFindingClosesOnlyWithProof(t *testing.T) {
	const rule = `expression: "!containers.exists(c, c.?securityContext.?privileged.orValue(false))`
	policy := func(match, rules string) string {
		return Native("AuditPolicy", "p", "match: {kinds: [{kinds: [Pod, Deployment]}], "+match+"}, rules: ["+rules+"]")
	}
	plain := policy("", `{name: r, `+rule+`"}`)
	fix := func(m *memory) { m.put(cart("", "")...) }
	for name, test := range map[string]struct {
		change     func(*memory)
		policy     string
		broken     string
		namespaces []string
		want       finding.CloseReason
	}{
		"fixed":                   {change: fix, want: finding.Fixed},
		"deleted":                 {change: func(m *memory) { clear(m.objects) }, want: finding.Deleted},
		"pods unread":             {change: fix, broken: "pods"},
		"owners unread":           {change: fix, broken: "deployments"},
		"the link between unread": {change: fix, broken: "replicasets"},
		"other things unread":     {change: fix, broken: "cronjobs", want: finding.Fixed},
		"all gone, and unread":    {change: func(m *memory) { clear(m.objects) }, broken: "pods"},
		"a lookup unread":         {policy: policy("", `{name: r, expression: "size(lookup.list('services', '')) == 0"}`), broken: "services"},
		"a selector unread":       {policy: policy("namespaceSelector: {matchLabels: {a: b}}", `{name: r, expression: "true"}`), broken: "namespaces"},
		"policies unread":         {policy: ConfigMap("x", ""), broken: "validatingadmissionpolicies"},
		"policy removed":          {policy: ConfigMap("x", ""), want: finding.PolicyRemoved},
		"rule removed":            {policy: policy("", `{name: other, expression: "true"}`), want: finding.PolicyRemoved},
		"policy broken":           {policy: policy("", `{name: r, expression: "1 +"}`)},
		"policy file broken":      {policy: "kind: [unclosed"},
		"matching fails":          {policy: policy("matchConditions: {object: [{path: 'abs(kind)', condition: MustExist}]}", `{name: r, expression: "true"}`)},
		"no longer matched":       {policy: policy("name: {value: other}", `{name: r, `+rule+`"}`), want: finding.OutOfScope},
		"no longer auditable":     {policy: policy("operations: [DELETE]", `{name: r, `+rule+`"}`), want: finding.OutOfScope},
		"another namespace":       {namespaces: []string{"billing"}, want: finding.OutOfScope},
	} {
		t.Run(name, func(t *testing.T) {
			source, file := newMemory(append(cart(Privileged, Privileged), Namespace("shop", ""))...), File(t, plain)
			policies := Loader(t, loader.Options{Paths: []string{file}, Cluster: true})
			key := mustScan(t, scanner.New(source, policies, scanner.Options{})).Findings[0].Key()
			source.broken[test.broken] = true
			if test.change != nil {
				test.change(source)
			}
			if test.policy != "" {
				Write(t, file, test.policy)
			}
			result := mustScan(t, scanner.New(source, policies, scanner.Options{Namespaces: test.namespaces}))
			for _, f := range result.Findings {
				if f.Key() == key {
					t.Fatal("it is still reported")
				}
			}
			if got := result.Proof(finding.Open{Key: key}); got != test.want {
				t.Errorf("reason = %q, want %q", got, test.want)
			}
		})
	}
}

func mustScan(t T, s *scanner.Scanner) *finding.Result {
	t.Helper()
	result, err := s.Scan(context.Background(), scanner.Cluster{UID: "test"})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return result
}

func TestALoweredLevelIsNoFix(t *testing.T) {
	source := newMemory(Namespace("shop", "pod-security.kubernetes.io/warn: restricted"), Pod("shop/a", ""))
	audit := scanner.New(source, Loader(t, loader.Options{PodSecurity: "namespace"}), scanner.Options{})
	key := mustScan(t, audit).Findings[0].Key()
	source.put(Namespace("shop", ""))
	for _, result := range []*finding.Result{mustScan(t, audit), mustScan(t, scanner.New(source, Loader(t, baseline), scanner.Options{}))} {
		if Want(t, result); result.Proof(finding.Open{Key: key}) != finding.OutOfScope {
			t.Errorf("reason = %q", result.Proof(finding.Open{Key: key}))
		}
	}
}

func TestAStricterLevelMakesNoFaultMilder(t *testing.T) {
	result := ScanWith(t, loader.Options{PodSecurity: "restricted"}, Pod("a", "securityContext: {capabilities: {add: [SYS_ADMIN]}}"))
	if worst := result.Findings[0]; worst.Rule != "capabilities_restricted" || worst.Severity != finding.High {
		t.Errorf("the worst finding is %s, %s", worst.Rule, worst.Severity)
	}
}

func TestPodsOfADeletedWorkloadOpenNoFindingsOfTheirOwn(t *testing.T) {
	source := newMemory(cart(Privileged, Privileged)...)
	audit := scanner.New(source, Loader(t, baseline), scanner.Options{})
	key := mustScan(t, audit).Findings[0].Key()
	clear(source.objects)
	source.put(Pod("shop/cart-1-a, deletionTimestamp: '2027-01-01T00:00:00Z'"+ofReplicaSet, Privileged))
	for range 2 {
		Want(t, mustScan(t, audit), "pod-security Deployment shop/cart")
	}
	if clear(source.objects); mustScan(t, audit).Proof(finding.Open{Key: key}) != finding.Deleted {
		t.Error("it does not close as deleted once the last pod is gone")
	}
}

func TestAMistakeInNamingIsNoCleanResult(t *testing.T) {
	absent := mustScan(t, scanner.New(Source(Pod("shop/a", "")), Loader(t, baseline), scanner.Options{Namespaces: []string{"shop", "shpo"}}))
	mistyped := ScanWith(t, baseline, Pod("a", ""), Object("v1", "Deployment", "b", ""), Object("v1", "pod", "c", ""), Object("apps/v1", "Deploymnet", "d", ""))
	if len(absent.Gaps) != 1 || absent.Gaps[0].Subject != "namespace shpo" || len(mistyped.Gaps) != 3 {
		t.Errorf("gaps = %v and %v", absent.Gaps, mistyped.Gaps)
	}
}

func TestABrokenDocumentProvesNothingOfWhatIsMissing(t *testing.T) {
	key := ScanWith(t, baseline, Pod("a", Privileged), Pod("b", "")).Findings[0].Key()
	for want, objects := range map[finding.CloseReason][]string{finding.Deleted: {Pod("b", "")}, finding.Unproved: {Pod("a", "ports: 7"), Pod("b", "")}} {
		if got := ScanWith(t, baseline, objects...).Proof(finding.Open{Key: key}); got != want {
			t.Errorf("reason = %q, want %q", got, want)
		}
	}
}

func TestNoValueOfASecretIsRepeated(t *testing.T) {
	secrets := Rules("", "secrets")
	policies := Join(
		Validating("message", secrets, "false ||> 'it is ' + object.data.key"),
		Validating("error", secrets, "{'a': true}[object.data.key]"),
		Validating("whole", secrets, "false ||> '%s'.format([object.metadata.annotations])"),
		Validating("param", Rules("", "configmaps")+", paramKind: {apiVersion: v1, kind: Secret}", "false ||> string(params.data.key)"),
		Binding("param", "param", "paramRef: {name: s}"),
		Rego("printer", `violation[{"msg": base64.decode(input.review.object.data.key)}] { true }`, ""),
		Native("AuditPolicy", "lookup", `rules: [{name: r, expression: "false", messageExpression: "lookup.get('secrets', 'default', 's').data.key"}]`),
		Object("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", "copy", "spec: {"+secrets+`, mutations: [{patchType: JSONPatch,
			jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/metadata/labels', value: {'copy': object.data.key}}]"}}]}`),
	)
	result := Scan(t, policies, Object("v1", "Secret", "s, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter22}", "stringData: {key: hunter22}"),
		Object("v1", "Secret", "bad", "data: {key: 'hunter22!'}"), ConfigMap("c", ""))
	output, _ := json.Marshal(result)
	if strings.Contains(string(output), "hunter22") || strings.Contains(string(output), "aHVudGVyMjI") || len(result.Findings) != 8 {
		t.Errorf("%q in %s", Lines(result), output)
	}
}
