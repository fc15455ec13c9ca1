package access_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/access"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
)

// rig scans a source that a test changes between scans, and counts how often paths are searched for.
type rig struct {
	*manifest.Source
	catalog *snapshot.Catalog
	broken  map[string]error
	scanner *scanner.Scanner
	set     *policy.Set

	analysis access.Analysis
	verdicts map[finding.Resource]*policy.Verdict
	searches int
}

func newRig() *rig {
	r := &rig{broken: map[string]error{}}
	r.set = &policy.Set{Policies: []policy.Member{{Policy: policy.FromAnalysis(r)}}}
	r.scanner = scanner.New(r, r, scanner.Options{})
	return r
}

func (r *rig) scan(t testing.TB, objects ...string) *finding.Result {
	r.Source = scantest.Source(objects...)
	return must(r.scanner.Scan(t.Context(), scanner.Cluster{}))
}

func (r *rig) Discover(ctx context.Context) (*snapshot.Snapshot, error) {
	snap := must(r.Source.Discover(ctx))
	if r.catalog == nil {
		r.catalog = snap.Catalog
	}
	snap.Catalog = r.catalog
	for need := range snap.Tables {
		if err := r.broken[need.Resource]; err != nil {
			snap.Tables[need] = &snapshot.Table{Err: err}
		}
	}
	return snap, nil
}

func (r *rig) Load(context.Context, snapshot.Source, *snapshot.Snapshot, time.Time) (*policy.Set, error) {
	return r.set, nil
}

func (r *rig) Plan(catalog *snapshot.Catalog) policy.Plan { return r.analysis.Plan(catalog) }

func (r *rig) Analyse(world *policy.World) *policy.Conclusion {
	conclusion := r.analysis.Analyse(world)
	if reflect.ValueOf(conclusion.Verdicts).Pointer() != reflect.ValueOf(r.verdicts).Pointer() {
		r.searches++
	}
	r.verdicts = conclusion.Verdicts
	return conclusion
}

func lines(result *finding.Result) []string {
	var found []string
	for _, f := range result.Findings {
		found = append(found, f.Rule+" "+f.Resource.String())
	}
	slices.Sort(found)
	return found
}

func wantLines(t *testing.T, result *finding.Result, want ...string) {
	t.Helper()
	if got := lines(result); !slices.Equal(got, want) {
		t.Errorf("the findings are\n%q, want\n%q", got, want)
	}
}

func TestWhatIsAFinding(t *testing.T) {
	t.Parallel()
	result := scantest.ScanWith(t, loader.Options{Builtin: []string{"paths"}},
		scantest.Namespace("ops", baseline), administrator("ops/boss"),
		deployment("ops/web", "serviceAccountName: boss", ""), service("ops/web", "web", "type: LoadBalancer"),
		deployment("ops/operator", "serviceAccountName: boss", ""), deployment("ops/harmless", "", ""), service("ops/harmless", "harmless", "type: NodePort"),
		binding("ops/team", "edit", "Group team"), binding("team-views", "view", "Group team"),
		allow("vendor", "Group interns", "* *.*"), allow("open", "Group system:unauthenticated", "list secrets"),
		scantest.Object("v1", "Pod", "kube-system/etcd-a, labels: {tier: control-plane}"+scantest.OwnedBy("v1", "Node", "a"), podSpec(
			"nodeName: a, hostNetwork: true, volumes: [{name: v, hostPath: {path: /etc/kubernetes/pki/etcd}}]",
			"ports: [{containerPort: 2381}], volumeMounts: [{name: v, mountPath: /v}]")),
		binding("masters", "cluster-admin", "Group system:masters"), binding("borrowed", "cluster-admin", "User system:borrowed"))
	wantLines(t, result,
		"escalates-to-cluster-admin ClusterRoleBinding borrowed", "escalates-to-cluster-admin ClusterRoleBinding vendor",
		"escalates-to-cluster-admin RoleBinding ops/team", "everyone-to-secrets ClusterRoleBinding open", "exposed-to-cluster-admin Deployment ops/web")
	for _, f := range result.Findings {
		if f.Resource.Name != "web" {
			continue
		}
		want := finding.Risk{Exposure: finding.Internet, Reaches: finding.ClusterAdmin, Steps: 3}
		if f.Risk != want || len(f.Path.Steps) != 3 || f.Path.Cut.Resource.String() != "ClusterRoleBinding ops-boss" || strings.Contains(f.Message, "boss") {
			t.Errorf("the finding is %+v, with the path %+v", f, f.Path)
		}
	}
}

func TestOtherFindingsCarryTheRisk(t *testing.T) {
	t.Parallel()
	result := scantest.ScanWith(t, loader.Options{Builtin: []string{"paths", "rbac"}}, administrator("ops/boss"), deployment("ops/operator", "serviceAccountName: boss", ""))
	steps := map[string]int{}
	for _, f := range result.Findings {
		if f.Reaches == finding.ClusterAdmin {
			steps[f.Policy] = f.Steps
		}
	}
	if want := map[string]int{"powerful-workload": 2, "cluster-admin-binding": 1}; !reflect.DeepEqual(steps, want) {
		t.Errorf("the findings that reach cluster-admin are %v, want %v", steps, want)
	}
}

// running writes a Deployment, its ReplicaSet, and a pod on each of some nodes.
func running(namespace, name, hash, spec, container string, nodes ...string) string {
	set := name + "-" + hash
	objects := []string{
		deployment(namespace+"/"+name+", uid: "+name, spec, container),
		controller("ReplicaSet", namespace+"/"+set+", uid: "+set+scantest.OwnedBy("apps/v1", "Deployment", name), spec, container),
	}
	for _, node := range nodes {
		pod := set + "-" + node
		token := "kube-api-access-" + (node + "xxxxx")[:5]
		objects = append(objects, scantest.Object("v1", "Pod", fmt.Sprintf("%s/%s, uid: %[2]s, labels: {app: %s, hash: %s}%s", namespace, pod, name, hash, scantest.OwnedBy("apps/v1", "ReplicaSet", set)),
			podSpec("nodeName: "+node+", volumes: [{name: "+token+", projected: {sources: [{serviceAccountToken: {path: token}}]}}], "+spec,
				"volumeMounts: [{name: "+token+", mountPath: /token}], "+container)))
	}
	return scantest.Join(objects...)
}

func TestReschedulingAndRolloutsChangeNothing(t *testing.T) {
	t.Parallel()
	rest := scantest.Join(administrator("ops/boss"), service("app/web", "web", "type: LoadBalancer"), scantest.Object("v1", "Node", "a", ""), scantest.Object("v1", "Node", "b", ""))
	r := newRig()
	scan := func(hash, webOn, deployOn string) string {
		result := r.scan(t, rest, running("app", "web", hash, "", scantest.Privileged, webOn), running("ops", "deploy", hash, "serviceAccountName: boss", "", deployOn))
		wantLines(t, result, "exposed-to-cluster-admin Deployment app/web")
		f := *result.Findings[0]
		f.Location = nil
		return string(must(json.Marshal(f)))
	}
	first := scan("one", "a", "a")
	if moved := scan("one", "b", "a"); moved != first || r.searches != 1 {
		t.Errorf("after a pod moved, there were %d searches, and the finding went from\n%s to\n%s", r.searches, first, moved)
	}
	if rolled := scan("two", "a", "b"); rolled != first {
		t.Errorf("after a rollout the finding went from\n%s to\n%s", first, rolled)
	}
}

func TestOneOddReplicaIsSeen(t *testing.T) {
	t.Parallel()
	replicas := running("app", "web", "one", "", "", "a", "b", "c")
	odd := strings.Replace(replicas, "kube-api-access-bxxxx, mountPath: /token}], ", "kube-api-access-bxxxx, mountPath: /token}], "+scantest.Privileged, 1)
	exposed := service("app/web", "web", "type: LoadBalancer")
	r := newRig()
	wantLines(t, r.scan(t, replicas, exposed))
	wantLines(t, r.scan(t, odd, exposed), "exposed-to-node Deployment app/web")
}

func TestAPathClosesOnlyWithProof(t *testing.T) {
	t.Parallel()
	objects := []string{
		scantest.Namespace("app", baseline), deployment("app/web", "", ""), service("app/web", "web", "type: LoadBalancer"),
		allow("reads", "ServiceAccount app/default", "list secrets"), administrator("app/boss"), scantest.Object("v1", "Secret", "app/any", ""),
		scantest.Object(ofRBAC, "Role", "app/runs", "rules: ["+rule("create pods")+"]"),
		scantest.Object(ofRBAC, "RoleBinding", "app/runs", "roleRef: {kind: Role, name: runs}, subjects: [{kind: ServiceAccount, name: default}]"),
	}
	r := newRig()
	open := finding.Open{Key: r.scan(t, objects...).Findings[0].Key()}

	r.broken["roles"] = errors.New("forbidden")
	result := r.scan(t, objects...)
	wantLines(t, result, "exposed-to-secrets Deployment app/web")
	if result.Status != finding.Partial || result.Proof(open) != finding.Unproved {
		t.Errorf("without Roles the scan is %s, and closes the path as %q", result.Status, result.Proof(open))
	}

	r.broken = map[string]error{"services": errors.New("forbidden")}
	result = r.scan(t, objects...)
	if len(result.Gaps) != 1 || result.Gaps[0].Subject != "services" || result.Proof(open) != finding.Unproved {
		t.Errorf("without Services the gaps are %v, and the path closes as %q", result.Gaps, result.Proof(open))
	}

	r.broken = map[string]error{"secrets": snapshot.ErrExcluded}
	result = r.scan(t, objects[:len(objects)-1]...)
	if result.Status != finding.Complete || result.Proof(open) != finding.Fixed {
		t.Errorf("after its cut the scan has the gaps %v, and closes the path as %q", result.Gaps, result.Proof(open))
	}
}

func TestInACluster(t *testing.T) {
	t.Parallel()
	plane := controlplane.New(t)
	scan := func(user string, namespaces ...string) *finding.Result {
		config := *plane.Config
		config.Impersonate.UserName = user
		source := must(cluster.New(&config, cluster.Options{}))
		defer source.Close()
		policies := scantest.Loader(t, loader.Options{Builtin: []string{"paths"}})
		return must(scanner.New(source, policies, scanner.Options{Namespaces: namespaces}).Scan(t.Context(), scanner.Cluster{}))
	}
	scantest.Want(t, scan(""))

	plane.MustApply(t, scantest.Join(scantest.Namespace("app", ""), scantest.Namespace("ops", baseline), scantest.Namespace("void", baseline),
		administrator("ops/boss"), binding("gone", "cluster-admin", "ServiceAccount void/gone"),
		allow("void/runs", "User ada", "create pods"), binding("void/edits", "edit", "User bo"),
		deployment("app/web", "", ""), binding("ops/web", "edit", "ServiceAccount app/default"), service("app/web", "web", "type: NodePort"),
		deployment("app/driver", "automountServiceAccountToken: false", "ports: [{containerPort: 80, hostPort: 80}], "+scantest.Privileged),
		allow("app/auditor", "User auditor", "list *.*"), allow("app/auditor-too", "User auditor", "get namespaces")))
	// ada cannot make the account that is missing, and bo can. The auditor reads only one namespace.
	wantLines(t, scan(""), "escalates-to-cluster-admin RoleBinding void/edits", "exposed-to-cluster-admin Deployment app/driver", "exposed-to-cluster-admin Deployment app/web")

	// A scan of one namespace follows paths through the others, if it may read them.
	result := scan("", "app")
	wantLines(t, result, "exposed-to-cluster-admin Deployment app/driver", "exposed-to-cluster-admin Deployment app/web")
	if len(result.Gaps) > 0 {
		t.Errorf("with -n there are the gaps %v", result.Gaps)
	}
	if err := plane.AwaitAccess(t.Context(), "auditor", authorizationv1.ResourceAttributes{Verb: "get", Resource: "namespaces", Namespace: "app"}, true); err != nil {
		t.Fatal(err)
	}
	result = scan("auditor", "app")
	wantLines(t, result, "exposed-to-node Deployment app/driver")
	if result.Status != finding.Partial {
		t.Errorf("the auditor's scan is %s", result.Status)
	}
}

func TestOthersNamesAreWithheld(t *testing.T) {
	t.Parallel()
	result := newRig().scan(t, deployment("app/web", "", ""), service("app/web", "web", "type: LoadBalancer"), scantest.Namespace("hidden", ""),
		allow("hidden/hidden-role", "Group system:serviceaccounts:app", "impersonate serviceaccounts"), scantest.Object("v1", "ServiceAccount", "hidden/hidden-proxy", ""),
		allow("hidden-proxy", "ServiceAccount hidden/hidden-proxy", "impersonate users hidden-user"), binding("hidden-admin", "cluster-admin", "User hidden-user"))
	f := result.Findings[slices.IndexFunc(result.Findings, func(f *finding.Finding) bool { return f.Resource.Name == "web" })]
	whole := must(json.Marshal(f.Path))
	var stored finding.Path
	if err := json.Unmarshal(whole, &stored); err != nil {
		t.Fatal(err)
	}
	shown := string(must(json.Marshal(stored.Within([]string{"app"})))) + f.Message + strings.Join(f.Items, " ")
	if len(stored.Steps) != 5 || strings.Contains(shown, "hidden") || !strings.Contains(shown, "Deployment app/web mounts a token of ServiceAccount app/default") {
		t.Errorf("the team is shown %s", shown)
	}
	if string(must(json.Marshal(stored))) != string(whole) {
		t.Error("withholding changed the path itself")
	}
}
