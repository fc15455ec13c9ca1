package scanner_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

const terminating = ", deletionTimestamp: '2027-01-01T00:00:00Z'"

var mesh = CRD("example.com", "v1", "Mesh", "meshes", "Cluster")

func excepting(t *testing.T, match string) *loader.Loader {
	exception := Native("AuditException", "e", "policies: [pod-security], reason: r, permanent: true, match: {"+match+"}")
	return Loader(t, loader.Options{PodSecurity: "baseline", Paths: []string{File(t, exception)}})
}

func openOf(f *finding.Finding) finding.Open {
	return finding.Open{Key: f.Key(), Cause: f.Cause, Series: f.Series}
}

func TestATenantCannotChooseItsOwner(t *testing.T) {
	const byName = "kinds: [{kinds: [Mesh]}], name: {value: main}"
	ofMesh := OwnedBy("example.com/v1", "Mesh", "main")
	wrongUID := strings.Replace(ofMesh, "uid: main", "uid: guess", 1)
	for name, test := range map[string]struct {
		owner, match, broken, want string
	}{
		"the true UID":              {ofMesh, byName, "", "Mesh main~"},
		"a wrong UID":               {wrongUID, byName, "", "Pod shop/p"},
		"a wrong UID, terminating":  {wrongUID + terminating, byName, "", "Pod shop/p"},
		"unreadable":                {wrongUID, byName, "meshes", "Mesh shop/main"},
		"unreadable, and named":     {ofMesh, byName + ", includedNamespaces: {values: [shop]}", "meshes", "Mesh shop/main~"},
		"unreadable, and elsewhere": {ofMesh, byName + ", includedNamespaces: {values: [mesh]}", "meshes", "Mesh shop/main"},
		"a kind that is not served": {OwnedBy("example.com/v1", "Ghost", "main"), "name: {value: main}", "", "Pod shop/p"},
	} {
		t.Run(name, func(t *testing.T) {
			source := newMemoryWith(mesh, Pod("shop/p, uid: p"+test.owner, Privileged))
			source.broken[test.broken] = true
			if test.broken == "" {
				source.put(Object("example.com/v1", "Mesh", "main, uid: main", ""))
			}
			Want(t, mustScan(t, scanner.New(source, excepting(t, test.match), scanner.Options{})), "pod-security "+test.want)
		})
	}
}

func TestAnOwnerThatCannotBeReadIsDeletedOnlyWithAllThatItOwns(t *testing.T) {
	set := Workload("StatefulSet", "shop/s, uid: s"+OwnedBy("example.com/v1", "Mesh", "main"), "")
	source := newMemoryWith(mesh, set, Pod("shop/s-0, uid: p"+OwnedBy("apps/v1", "StatefulSet", "s"), Privileged))
	source.broken["meshes"] = true
	audit := scanner.New(source, Loader(t, baseline), scanner.Options{})
	open := openOf(mustScan(t, audit).Findings[0])
	for _, step := range []struct {
		deleted string
		want    finding.CloseReason
	}{{"Pod shop/s-0", finding.AwaitingPod}, {"StatefulSet shop/s", finding.Deleted}} {
		delete(source.objects, step.deleted)
		result, err := audit.Scan(t.Context(), scanner.Cluster{OpenKinds: []schema.GroupKind{{Group: "example.com", Kind: "Mesh"}}})
		if err != nil || result.Proof(open) != step.want {
			t.Errorf("without %s: %q, %v; want %q", step.deleted, result.Proof(open), err, step.want)
		}
	}
}

func TestATerminatingPodKeepsItsDeploymentsTeamAndException(t *testing.T) {
	objects := cart(Privileged, Privileged)
	objects[0] = strings.Replace(objects[0], "uid: cart", "uid: cart, labels: {team: retail}", 1)
	for _, sawItBefore := range []bool{true, false} {
		source := newMemory(objects...)
		audit := scanner.New(source, excepting(t, "name: {value: cart}"), scanner.Options{TeamLabels: []string{"team"}})
		if sawItBefore {
			mustScan(t, audit)
		}
		clear(source.objects)
		source.put(objects[0], Pod("shop/cart-1-a, labels: {pod-template-hash: '1'}"+terminating+ofReplicaSet, Privileged),
			Pod("other/thief"+terminating+ofReplicaSet, Privileged))
		result := mustScan(t, audit)
		Want(t, result, "pod-security Deployment shop/cart~", "pod-security ReplicaSet other/cart-1")
		if cart := result.Findings[1]; cart.Team != "retail" || cart.Pods != 1 {
			t.Errorf("the Deployment has the team %q and %d pods", cart.Team, cart.Pods)
		}
	}
}

func madeAt(second int) string {
	return fmt.Sprintf(", creationTimestamp: '2027-01-01T00:00:%02dZ'", second)
}

func TestOnlyALaterPodShowsThatPodsAreFixed(t *testing.T) {
	templates := cart("", "")[:2]
	pod := func(name string, second int, container string) string {
		return Pod("shop/"+name+", uid: "+name+madeAt(second)+ofReplicaSet, container)
	}
	for name, test := range map[string]struct {
		objects []string
		// want is empty where it is still reported.
		want finding.CloseReason
	}{
		"no pods":                 {templates, finding.AwaitingPod},
		"the newest has finished": {append(templates[:2:2], finished(pod("a", 1, "")), finished(pod("b", 2, Privileged))), ""},
		"an older one passed":     {append(templates[:2:2], finished(pod("a", 1, ""))), finding.AwaitingPod},
		"a later one passed":      {append(templates[:2:2], finished(pod("b", 2, Privileged)), finished(pod("c", 9, ""))), finding.Fixed},
		"a later one runs":        {append(templates[:2:2], finished(pod("b", 2, Privileged)), pod("c", 9, "")), finding.Fixed},
		"an older one runs":       {append(templates[:2:2], pod("a", 1, ""), finished(pod("b", 2, Privileged))), ""},
		"the owner has gone":      {nil, finding.Deleted},
	} {
		t.Run(name, func(t *testing.T) {
			earlier := ScanWith(t, baseline, append(templates[:2:2], pod("b", 2, Privileged))...).Findings[0]
			if !strings.HasSuffix(earlier.Message, finding.OnlyPodsNote) {
				t.Errorf("the message is %q", earlier.Message)
			}
			open := openOf(earlier)
			open.OpenedAt = time.Date(2027, 1, 1, 0, 0, 5, 0, time.UTC)
			result := mustScan(t, scanner.New(newMemory(test.objects...), Loader(t, baseline), scanner.Options{}))
			if reported := len(result.Findings) > 0; reported != (test.want == "") || !reported && result.Proof(open) != test.want {
				t.Errorf("findings %q and the reason %q, want %q", Lines(result), result.Proof(open), test.want)
			}
		})
	}
	broken := openOf(ScanWith(t, baseline, cart(Privileged, Privileged)...).Findings[0])
	if got := ScanWith(t, baseline, templates...).Proof(broken); got != finding.Fixed {
		t.Errorf("a fixed template without pods gives %q", got)
	}
}

func TestPodsThatAreMadeAfreshShareOneIdentity(t *testing.T) {
	runner := func(suffix string) string {
		return Pod("ci/runner-"+suffix+", generateName: runner-, uid: "+suffix, Privileged)
	}
	static := func(node string) string {
		return Pod("ci/etcd-"+node+", uid: "+node+OwnedBy("v1", "Node", node), Privileged)
	}
	source := newMemory(Namespace("ci", ""), runner("abcde"), runner("fghij"), static("n1"), static("n2"), Pod("ci/evil, generateName: runner-, uid: e", Privileged))
	for match, want := range map[string][]string{
		"name: {value: runner-}":   {"Pod ci/etcd-", "Pod ci/evil", "Pod ci/runner-~"},
		"name: {regex: 'etcd-n.'}": {"Pod ci/etcd-~", "Pod ci/evil", "Pod ci/runner-"},
		"name: {value: etcd-n1}":   {"Pod ci/etcd-", "Pod ci/evil", "Pod ci/runner-"},
	} {
		for i := range want {
			want[i] = "pod-security " + want[i]
		}
		Want(t, mustScan(t, scanner.New(source, excepting(t, match), scanner.Options{})), want...)
	}
	audit := scanner.New(source, Loader(t, baseline), scanner.Options{})
	open := openOf(mustScan(t, audit).Findings[2])
	clear(source.objects)
	source.put(Namespace("ci", ""))
	idle := mustScan(t, audit)
	longIdle := open
	longIdle.IdleSince = time.Now().AddDate(0, 0, -8)
	clear(source.objects)
	if got := fmt.Sprint(idle.Proof(open), " ", idle.Proof(longIdle), " ", mustScan(t, audit).Proof(open)); got != "awaiting_pod deleted deleted" {
		t.Errorf("between two runs, after a week and without its namespace: %s", got)
	}
}

func TestAClusterScopedObjectTakesTheTeamThatItsHoldersAgreeOn(t *testing.T) {
	const rbac = "rbac.authorization.k8s.io/v1"
	binding := func(kind, name, role string, subjects ...string) string {
		return Object(rbac, kind, name, "roleRef: {kind: ClusterRole, name: "+role+"}, subjects: ["+strings.Join(subjects, ", ")+"]")
	}
	account := func(namespace string) string { return "{kind: ServiceAccount, name: a, namespace: " + namespace + "}" }
	const user, helm = "{kind: User, name: u}", ", annotations: {meta.helm.sh/release-namespace: pay}"
	result := Scan(t, Native("AuditPolicy", "p", "match: {kinds: [{kinds: [ClusterRole, ClusterRoleBinding, RoleBinding]}]}, rules: [{name: r, expression: 'false'}]"),
		Namespace("pay", "team: payments"), Namespace("shop", "team: retail"),
		binding("ClusterRoleBinding", "payments-1", "payments-2", account("pay"), "{kind: Group, name: 'system:serviceaccounts:pay'}"),
		Object(rbac, "ClusterRole", "payments-2", ""), binding("RoleBinding", "shop/retail-1", "payments-2", account("shop")),
		Object(rbac, "ClusterRole", "retail-2", ""), binding("RoleBinding", "shop/retail-3", "retail-2", account("shop")),
		binding("ClusterRoleBinding", "payments-3"+helm, "x", user), Object(rbac, "ClusterRole", "payments-4"+helm, ""),
		Object(rbac, "ClusterRole", "payments-5, labels: {part: a}", ""), binding("ClusterRoleBinding", "payments-6", "payments-7", account("pay")),
		Object(rbac, "ClusterRole", "payments-7", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: a}}]}"),
		binding("ClusterRoleBinding", "own-1, labels: {team: own}", "x", account("pay")),
		binding("ClusterRoleBinding", "none-1", "x", account("pay"), account("shop")), binding("ClusterRoleBinding", "none-2", "x", account("pay"), user),
		binding("ClusterRoleBinding", "none-3"+helm, "x", account("shop")),
	)
	for _, f := range result.Findings {
		if want, _, _ := strings.Cut(f.Resource.Name, "-"); f.Team != strings.TrimPrefix(want, "none") {
			t.Errorf("%s has the team %q", f.Resource, f.Team)
		}
	}
	if len(result.Findings) != 14 {
		t.Errorf("findings: %q", Lines(result))
	}
}

func TestATenantsPolicyCausesReadsOnlyInItsNamespace(t *testing.T) {
	tenant := Object("policies.kyverno.io/v1", "NamespacedValidatingPolicy", "shop/p", "spec: {"+Rules("*", "'*'")+", "+Validations("true")+"}")
	survey, err := scanner.New(newMemory(), Loader(t, loader.Options{Paths: []string{File(t, tenant)}}), scanner.Options{}).Survey(t.Context())
	if err != nil || len(survey.Needs) < 10 {
		t.Fatal(err, survey.Needs)
	}
	for _, need := range survey.Needs {
		if need.Namespace != "shop" && need.Resource != "namespaces" {
			t.Errorf("it reads %s", need)
		}
	}
}
