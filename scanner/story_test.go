package scanner_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/server/recorder"
	"github.com/kubeassay/assay/store"
)

// story records a cluster as it changes. Each scan is a new process's, and so knows only what is stored.
type story struct {
	t        *testing.T
	url      string
	conn     *pgx.Conn
	source   *memory
	policies string
	packs    []string
	options  scanner.Options
}

func newStory(t *testing.T) *story {
	url := testdb.URL(t)
	s := &story{t: t, url: url, conn: testdb.Connect(t, url), source: newMemoryWith(mesh), policies: File(t, "")}
	s.options.TeamLabels = []string{"team"}
	s.except("policies: [none]")
	return s
}

func (s *story) except(spec string) {
	Write(s.t, s.policies, Native("AuditException", "e", "reason: r, permanent: true, "+spec))
}

func (s *story) scan(objects ...string) {
	s.t.Helper()
	clear(s.source.objects)
	s.source.put(objects...)
	db := testdb.Open(s.t, s.url)
	defer db.Close()
	policies := Loader(s.t, loader.Options{PodSecurity: "baseline", Builtin: s.packs, Cluster: true, Paths: []string{s.policies}})
	r := recorder.Recorder{
		Scanner: scanner.New(s.source, policies, s.options), Identity: &recorder.Identity{Name: "prod"}, Store: db, Sinks: []store.Sink{{Name: "all"}},
		Prune: true,
	}
	if _, _, err := r.Record(s.t.Context(), time.Time{}); err != nil {
		s.t.Fatal(err)
	}
}

func (s *story) want(sql string, want ...string) {
	s.t.Helper()
	rows, _ := s.conn.Query(s.t.Context(), sql)
	got, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || !slices.Equal(got, want) {
		s.t.Fatalf("%s\ngives %q, %v; want %q", sql, got, err, want)
	}
}

// spans gives each finding's object, and then whichever it has of a team, an exception and an end.
func (s *story) spans(want ...string) {
	s.t.Helper()
	s.want(`SELECT concat_ws(' ', kind, name, nullif(team, ''), exception_name, close_reason) FROM assay_v1.findings ORDER BY opened_at`, want...)
}

func TestAFindingThatWaitsFollowsItsOwnersTeamAndExceptions(t *testing.T) {
	s := newStory(t)
	templates := cart("", "")[:2]
	s.scan(cart("", Privileged)...)
	s.scan(templates...)
	s.spans("Deployment cart")

	templates[0] = strings.Replace(templates[0], "uid: cart", "uid: cart, labels: {team: retail}", 1)
	s.except("policies: [pod-security], match: {name: {value: cart}}")
	s.scan(templates...)
	s.spans("Deployment cart retail e")
	s.want(`SELECT matched::text FROM assay_v1.exceptions`, "1")

	s.except("policies: [pod-security], match: {name: {value: other}}")
	s.scan(templates...)
	s.spans("Deployment cart retail")
}

func TestASeriesKeepsItsExceptionBetweenItsPods(t *testing.T) {
	s := newStory(t)
	s.except("policies: [pod-security], match: {labelSelector: {matchLabels: {role: runner}}}")
	s.scan(Namespace("ci", ""), Pod("ci/run-bcdfg, uid: a, generateName: run-, labels: {role: runner}", Privileged))
	s.scan(Namespace("ci", ""))
	s.spans("Pod run- e")
	s.except("policies: [pod-security], rules: [hostPorts]")
	s.scan(Namespace("ci", ""))
	s.spans("Pod run-")
}

func TestRewritingAReferenceMovesAFindingWithItsAge(t *testing.T) {
	s := newStory(t)
	s.source.broken["meshes"] = true
	for _, owner := range [][2]string{{"Mesh", "one"}, {"Mesh", "two"}, {"Ghost", "two"}} {
		s.scan(Pod("shop/p, uid: p"+OwnedBy("example.com/v1", owner[0], owner[1]), Privileged))
	}
	s.spans("Mesh one out_of_scope", "Mesh two out_of_scope", "Pod p")
	s.want(`SELECT count(DISTINCT first_opened_at)::text FROM assay_v1.findings`, "1")
	s.want(`SELECT count(*)::text FROM assay.outbox o WHERE o::text ~ '""(opened|out_of_scope)""'`, "0")
	s.scan(Pod("shop/q, uid: q", Privileged))
	s.want(`SELECT count(*)::text FROM assay.outbox o WHERE o::text LIKE '%""opened""%'`, "1")
}

func TestAHarmlessPodThatStaysDoesNotFixOneThatMoves(t *testing.T) {
	s := newStory(t)
	s.source.broken["meshes"] = true
	for _, owner := range []string{"one", "two"} {
		s.scan(Pod("shop/a"+OwnedBy("example.com/v1", "Mesh", "one"), ""), Pod("shop/b"+OwnedBy("example.com/v1", "Mesh", owner), Privileged))
	}
	s.spans("Mesh one out_of_scope", "Mesh two")
	s.want(`SELECT count(DISTINCT first_opened_at)::text FROM assay_v1.findings`, "1")
}

func TestAnExceptionIsMatchedAgainstItemsThatWaitForAPod(t *testing.T) {
	s := newStory(t)
	injected := cart(Privileged, Privileged+"}, {name: sidecar, image: sidecar, "+Privileged)
	s.scan(injected...)
	s.except("policies: [pod-security]")
	s.scan(injected[:2]...)
	s.spans("Deployment cart e")
	s.except("policies: [pod-security], items: [" + ScanWith(t, baseline, injected[:2]...).Findings[0].Items[0] + "]")
	s.scan(injected[:2]...)
	s.spans("Deployment cart")
}

func TestAFindingOnAStandInClosesOnceItsOwnerCanBeRead(t *testing.T) {
	s := newStory(t)
	for _, broken := range []bool{false, true, false} {
		s.source.broken["replicasets"] = broken
		s.scan(slices.DeleteFunc(cart("", Privileged), func(object string) bool { return broken && strings.Contains(object, "kind: ReplicaSet, metadata") })...)
	}
	s.spans("Deployment cart", "ReplicaSet cart-1 out_of_scope")
}

func TestRunsOfAnOwnerThatCannotBeReadShareOneIdentity(t *testing.T) {
	s := newStory(t)
	s.source.broken["meshes"] = true
	step := func(owner, restartPolicy string) string {
		pod := Pod("ci/"+owner+"-0"+OwnedBy("example.com/v1", "Mesh", owner), Privileged)
		return strings.Replace(pod, "spec: {", "spec: {restartPolicy: "+restartPolicy+", ", 1)
	}
	s.scan(Namespace("ci", ""), Pod("ci/other", Privileged))
	s.scan(Namespace("ci", ""), step("build-bcdfg", "Never"))
	s.scan(Namespace("ci", ""))
	s.scan(Namespace("ci", ""), step("build-x2456", "Never"), step("my-pgsql", "Always"))
	s.spans("Pod other deleted", "Mesh build-", "Mesh my-pgsql")
}

func TestAnOlderPodThatPassesIsNoFix(t *testing.T) {
	s := newStory(t)
	pod := func(name string, second int, container string) string {
		return Pod("shop/cart-1-"+name+", uid: "+name+madeAt(second)+ofReplicaSet, container)
	}
	steady := slices.Concat(cart("", "")[:2], []string{pod("a", 2, "")})
	s.scan(append(slices.Clone(steady), pod("b", 1, Privileged))...)
	s.scan(append(slices.Clone(steady), pod("c", 3, Privileged))...)
	s.want(`SELECT count(*)::text FROM assay_v1.finding_states`, "1")
	s.scan(steady...)
	s.spans("Deployment cart")
	s.scan(append(slices.Clone(steady), pod("d", 4, ""))...)
	s.spans("Deployment cart fixed")
}

func TestOnlyAJudgedTemplateIsCalledFixed(t *testing.T) {
	const fixed = `SELECT (message LIKE '%the template is fixed%')::text FROM assay_v1.open_findings`
	leaving := Pod("shop/cart-1-a, labels: {pod-template-hash: '1'}"+terminating+ofReplicaSet, Privileged)
	s := newStory(t)
	s.scan(cart(Privileged, Privileged)...)
	s.scan(leaving)
	s.want(fixed, "false")
	s.scan(cart("", Privileged)...)
	s.want(fixed, "true")
	s.scan(cart("", "")[:2]...)
	s.spans("Deployment cart fixed")
}

func TestAnItemThatTheTemplateLostGoesWithTheOldPods(t *testing.T) {
	two := Privileged + "}, {name: two, image: two, " + Privileged
	s := newStory(t)
	s.scan(cart(two, two)...)
	s.scan(cart(Privileged, two)...)
	s.want(`SELECT cardinality(items)::text FROM assay_v1.open_findings`, "2")
	s.scan(cart(Privileged, "")[:2]...)
	s.want(`SELECT cardinality(items)::text FROM assay_v1.open_findings`, "1")
}

func TestAnAnswerIsPartialWhereItAsksAboutWhatTheAuditLeavesOut(t *testing.T) {
	s := newStory(t)
	objects := []string{Namespace("shop", "team: retail"), Namespace("lab", "team: research"), Pod("shop/a", ""), Pod("lab/a", Privileged)}
	s.scan(objects...)
	s.options.Namespaces = []string{"shop"}
	s.scan(objects...)
	db := testdb.Open(t, s.url)
	for _, test := range []struct {
		filter store.Filter
		want   finding.Status
	}{
		{store.Filter{Teams: []string{"retail"}}, finding.Complete},
		{store.Filter{Teams: []string{"research"}}, finding.Partial},
		{store.Filter{Exposures: []finding.Exposure{finding.Internet}}, finding.Partial},
		{store.Filter{Reaches: []finding.Goal{finding.Node}}, finding.Partial},
	} {
		if got, err := db.Everything().Coverage(t.Context(), test.filter); err != nil || got.Status != test.want {
			t.Errorf("%+v is %s, %v; want %s", test.filter, got.Status, err, test.want)
		}
	}
}

func TestItemsHoldNoPodsName(t *testing.T) {
	named := Native("AuditPolicy", "named", `match: {kinds: [{kinds: [Pod]}]}, rules: [{name: r, expression: 'false', itemsExpression: "[object.metadata.name + '/app']"}]`)
	if got := Scan(t, named, cart("", "")...).Findings[0].Items; !slices.Equal(got, []string{"cart/app"}) {
		t.Errorf("the items are %q", got)
	}
}

func TestATerminatingPodOutlivesAReplicaSetThatIsMadeAgain(t *testing.T) {
	for second, want := range map[int]string{9: "Deployment shop/cart", 1: "Pod shop/cart-1-a"} {
		source := newMemory(cart("", "")[0], Workload("ReplicaSet", "shop/cart-1, uid: new"+madeAt(second)+ofDeployment, ""),
			Pod("shop/cart-1-a, labels: {pod-template-hash: '1'}"+madeAt(5)+terminating+ofReplicaSet, Privileged))
		Want(t, mustScan(t, scanner.New(source, Loader(t, baseline), scanner.Options{})), "pod-security "+want)
	}
}

func TestWhatIsNotReadClosesNoPathAndLowersNoRisk(t *testing.T) {
	const rbac = "rbac.authorization.k8s.io/v1"
	objects := []string{
		Namespace("shop", ""), Workload("Deployment", "shop/cart, uid: cart", Privileged), Object("v1", "ServiceAccount", "shop/admin", ""),
		Object("v1", "Service", "shop/cart", "spec: {type: LoadBalancer, selector: {app: a}, ports: [{port: 80}]}"),
		Object("v1", "Secret", "shop/token, annotations: {kubernetes.io/service-account.name: admin}", "type: kubernetes.io/service-account-token"),
		Object(rbac, "ClusterRole", "root", "rules: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]"),
		Object(rbac, "ClusterRoleBinding", "admin", "roleRef: {kind: ClusterRole, name: root}, subjects: [{kind: ServiceAccount, name: admin, namespace: shop}]"),
		Object(rbac, "Role", "shop/reader", "rules: [{apiGroups: [''], resources: [secrets], resourceNames: [token], verbs: [get]}]"),
		Object(rbac, "Role", "shop/maker", "rules: [{apiGroups: [''], resources: [secrets], verbs: [create]}, {apiGroups: [''], resources: [secrets], resourceNames: [free], verbs: [get]}]"),
		Object(rbac, "RoleBinding", "shop/maker", "roleRef: {kind: Role, name: maker}, subjects: [{kind: User, name: v}]"),
		Object(rbac, "RoleBinding", "shop/reader", "roleRef: {kind: Role, name: reader}, subjects: [{kind: User, name: u}]"),
	}
	const open = `SELECT concat_ws(' ', rule, exposure) FROM assay_v1.open_findings WHERE rule IN ('privileged', 'escalates-to-cluster-admin') ORDER BY 1`
	s := newStory(t)
	s.packs = []string{"paths"}
	s.scan(objects...)
	s.want(open, "escalates-to-cluster-admin", "escalates-to-cluster-admin", "privileged internet")
	for _, resource := range []string{"secrets", "services"} {
		s.source.excluded = resource
		s.scan(objects...)
		s.want(open, "escalates-to-cluster-admin", "escalates-to-cluster-admin", "privileged internet")
	}
	s.source.excluded = ""
	s.scan(slices.Delete(objects, 3, 5)...)
	s.want(open, "privileged")
}

func TestMisspellingAFieldInAnInstalledPolicyFixesNothing(t *testing.T) {
	s := newStory(t)
	s.source = newMemoryWith(CRD("kubeassay.io", "v1alpha1", "AuditPolicy", "auditpolicies", "Cluster"))
	scan := func(expression, podSpec string) {
		installed := Native("AuditPolicy", "p", "match: {kinds: [{kinds: [Pod]}]}, rules: [{name: r, expression: '"+expression+"'}]")
		s.scan(Namespace("shop", ""), installed, Object("v1", "Pod", "shop/a, uid: a", "spec: {containers: [{name: a, image: a}], "+podSpec+"}"))
	}
	const right, misspelt = "!has(object.spec.hostname)", "!has(object.spec.hostnmae)"
	scan(right, "hostname: a")
	scan(misspelt, "hostname: a")
	s.spans("Pod a out_of_scope")

	// A policy that keeps a field which assay does not know still sees its fixes.
	scan(right+" && "+misspelt, "hostname: a")
	scan(right+" && "+misspelt, "")
	s.spans("Pod a out_of_scope", "Pod a fixed")
	s.want(`SELECT count(DISTINCT first_opened_at)::text FROM assay_v1.findings`, "1")
}
