package admission_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
)

var shared = controlplane.Shared{Options: controlplane.Options{APIServerFlags: []string{
	"--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
}}}

// server creates objects as dry runs, and hears the warnings of policies that are bound to warn.
type server struct {
	t        *testing.T
	client   dynamic.Interface
	warnings []string
}

func newServer(t *testing.T, plane *controlplane.ControlPlane) *server {
	s, config := &server{t: t}, rest.CopyConfig(plane.Config)
	config.WarningHandler = s
	s.client = dynamic.NewForConfigOrDie(config)
	return s
}

func (s *server) HandleWarningHeader(_ int, _, text string) { s.warnings = append(s.warnings, text) }

func (s *server) dryRun(text string) (*unstructured.Unstructured, error) {
	objects, err := controlplane.Decode(text)
	if err != nil {
		s.t.Fatal(err)
	}
	o := objects[0]
	s.warnings = nil
	resource := o.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(o.GetKind()) + "s")
	return s.client.Resource(resource).Namespace(o.GetNamespace()).Create(s.t.Context(), o, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
}

// await waits until the server has taken up new policies, which it does about once a second.
func (s *server) await(ready func() bool) {
	for deadline := time.Now().Add(time.Minute); !ready(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("the policies did not take effect; warnings: %q", s.warnings)
		}
	}
}

func generate(random *rand.Rand, namespaces []string, i int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	name := fmt.Sprintf("%s/%s-%d, labels: {%s}", pick(namespaces...), pick("web", "db"), i, pick("", "tier: gold", "tier: silver, owner: x"))
	container := func(name string) string {
		return fmt.Sprintf("{name: %s, image: '%s', %s}", name, pick("app", "app:1", "example.com:5000/app:latest"),
			pick("", "resources: {limits: {cpu: 0.5, memory: 8Gi}}", "ports: [{containerPort: 80}]", "securityContext: {runAsNonRoot: true}", "env: [{name: A, value: b}]"))
	}
	spec := fmt.Sprintf("{containers: [%s%s], %s}", container("app"), pick("", ", "+container("proxy")), pick("", "hostNetwork: true", "nodeSelector: {a: b}"))
	spec = strings.Replace(spec, "80}]}, {name: proxy", "81}]}, {name: proxy", 1)
	switch pick("Pod", "Deployment", "ConfigMap", "Widget") {
	case "Pod":
		return Object("v1", "Pod", name, "spec: "+spec)
	case "Deployment":
		return Object("apps/v1", "Deployment", name, "spec: {"+pick("", "replicas: 3, ")+"selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: "+spec+"}}")
	case "Widget":
		return Object("example.com/"+pick("v1", "v2"), "Widget", name, "spec: {"+pick("", "size: 9", "parts: [{name: a, count: 2}]")+"}")
	}
	return ConfigMap(name, pick("", "days: '7'", "days: many"))
}

const widgetSchema = `schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer, default: 1},
	parts: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
	items: {type: object, required: [name], properties: {name: {type: string}, count: {type: integer, default: 1}}}}}}}}}`

func widgets() string {
	return Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", `spec: {group: example.com, scope: Namespaced,
		names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, `+widgetSchema+`}, {name: v2, served: true, storage: false, `+widgetSchema+`}]}`)
}

func TestVerdictsAreTheServers(t *testing.T) {
	plane := shared.Get(t)
	world := []string{widgets(), Namespace("prod", "env: prod"), Namespace("dev", ""), ConfigMap("prod/limit, labels: {limit: set}", "most: '1'"), ConfigMap("prod/lax, labels: {limit: set}", "most: '2'")}
	with := func(rules, more string) string {
		return strings.Replace(rules, "resourceRules", more+", resourceRules", 1)
	}
	pods, deployments, all := Rules("", "pods"), Rules("apps", "deployments"), strings.Replace(Rules("*", "pods, deployments, configmaps, widgets"), "[v1]", "['*']", 1)
	params := pods + ", paramKind: {apiVersion: v1, kind: ConfigMap}"
	var policies []string
	for i, p := range [][]string{
		{pods, "", "object.spec.containers.all(c, c.imagePullPolicy == 'Always')", "object.spec.containers.all(c, c.?resources.?requests.?cpu.orValue('') != '500m')"},
		{pods, "", "object.spec.containers.all(c, !quantity(c.resources.limits.memory).isGreaterThan(quantity('4Gi')))"},
		{pods, "", "object.spec.containers.all(c, c.?ports.orValue([]).all(p, !has(p.hostPort) && p.protocol == 'TCP')) ||> 'in ' + request.namespace"},
		{deployments + `, variables: [{name: count, expression: object.spec.replicas}, {name: unused, expression: object.metadata.labels.absent}]`, "", "variables.count > 1 ||> string(variables.count)"},
		{deployments + `, variables: [{name: count, expression: object.spec.replicas}, {name: broken, expression: object.metadata.labels.absent}]`, "", "has(variables.broken)", "!has(variables.count) ||> 'set'"},
		{with(all, "objectSelector: {matchExpressions: [{key: tier, operator: NotIn, values: [gold]}]}"), "", "has(object.metadata.labels) && 'owner' in object.metadata.labels"},
		{with(all, "namespaceSelector: {matchLabels: {env: prod}}"), "matchResources: {objectSelector: {matchLabels: {tier: gold}}}", "object.metadata.name.startsWith('web') ||> string(object.metadata.labels.absent)"},
		{with(all, "excludeResourceRules: [{apiGroups: [''], apiVersions: [v1], operations: ['*'], resources: ['*']}]"), "", "namespaceObject.metadata.labels['env'] == 'prod'"},
		{Rules("example.com", "widgets"), "", "object.spec.size < 5 ||> string(object.apiVersion)"},
		{with(Rules("example.com", "widgets"), "matchPolicy: Exact"), "", "object.spec.size > 5"},
		{Rules("", "configmaps") + ", matchConditions: [{name: a, expression: int(object.data.days) > 1}, {name: b, expression: \"object.metadata.name.startsWith('db')\"}]", "", "false"},
		{params, "paramRef: {name: limit, parameterNotFoundAction: Allow}", "size(object.spec.containers) <= int(params.data.most)"},
		{params, "paramRef: {namespace: prod, selector: {matchLabels: {limit: set}}, parameterNotFoundAction: Deny}", "size(object.spec.containers) < int(params.data.most)"},
	} {
		name := fmt.Sprint("p", i)
		policies = append(policies, Validating(name, p[0], p[2:]...), strings.Replace(Binding(name, name, p[1]), "[Deny]", "[Warn]", 1))
	}
	policies = append(policies, Validating("last", Rules("", "secrets"), "false"), Binding("last", "last", ""))
	plane.MustApply(t, Join(slices.Concat(world, policies)...))
	t.Cleanup(func() { plane.MustDelete(t, Join(policies...)) })
	s := newServer(t, plane)
	s.await(func() bool { _, err := s.dryRun(Object("v1", "Secret", "dev/s", "")); return err != nil })

	random, want := rand.New(rand.NewPCG(3, 4)), map[string]bool{}
	objects := slices.Clone(world)
	for i := range 250 {
		object := generate(random, []string{"prod", "dev"}, i)
		var created *unstructured.Unstructured
		s.await(func() bool { created, _ = s.dryRun(object); return created != nil })
		objects = append(objects, object)
		for _, warning := range s.warnings {
			if parts := regexp.MustCompile(`(?s)^Validation failed for ValidatingAdmissionPolicy '(\w+)' with binding '\w+': (.*)`).FindStringSubmatch(warning); parts != nil {
				if strings.Contains(parts[2], "resulted in error") {
					parts[2] = "error"
				}
				want[created.GetName()+" "+parts[1]+" "+parts[2]] = true
			}
		}
	}
	got := map[string]bool{}
	for _, f := range Scan(t, Join(policies...), objects...).Findings {
		if message := f.Message; strings.Contains(f.Resource.Name, "-") {
			if f.Result == finding.Error {
				message = "error"
			}
			got[f.Resource.Name+" "+f.Policy+" "+message] = true
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) < 300 {
		t.Errorf("of %d verdicts (-server +assay):\n%s", len(want), diff)
	}
}

func TestMutationsAreTheServers(t *testing.T) {
	plane := shared.Get(t)
	pods := Rules("", "pods")
	var policies, namespaces []string
	world := []string{widgets()}
	for i, m := range [][]string{
		{pods, "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'proxy', image: 'proxy:2'}]}}"},
		{pods, "Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, securityContext: Object.spec.containers.securityContext{runAsNonRoot: true}})}}"},
		{pods, "[JSONPatch{op: 'add', path: '/spec/initContainers', value: [{'name': 'first', 'image': 'first'}]}]",
			"[JSONPatch{op: 'add', path: '/spec/hostname', value: object.spec.initContainers[0].imagePullPolicy.lowerAscii()}]"},
		{pods + ", matchConditions: [{name: c, expression: has(object.spec.nodeSelector)}]", "[JSONPatch{op: 'test', path: '/spec/containers/0/image', value: 'app'}, JSONPatch{op: 'remove', path: '/spec/nodeSelector'}]"},
		{Rules("apps", "deployments") + ", variables: [{name: twice, expression: 2 * 2}]", "Object{spec: Object.spec{replicas: variables.twice}}"},
		{Rules("", "configmaps"), "[JSONPatch{op: 'add', path: '/metadata/labels/' + jsonpatch.escapeKey('a.b/c'), value: namespaceObject.metadata.name}]"},
		{strings.Replace(Rules("example.com", "widgets"), "[v1]", "['*']", 1), "Object{spec: Object.spec{parts: [Object.spec.parts{name: 'b'}]}}"},
	} {
		name := fmt.Sprint("m", i)
		namespaces = append(namespaces, name)
		world = append(world, Namespace(name, ""))
		policies = append(policies, mutating(name, m[0], m[1:]...), Object("admissionregistration.k8s.io/v1beta1", "MutatingAdmissionPolicyBinding", name,
			"spec: {policyName: "+name+", matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "+name+"}}}}"))
	}
	plane.MustApply(t, Join(world...))
	random := rand.New(rand.NewPCG(5, 6))
	var objects []string
	s, plain := newServer(t, plane), map[string]*unstructured.Unstructured{}
	for i := range 200 {
		objects = append(objects, generate(random, namespaces, i))
		stored, err := s.dryRun(objects[i])
		if err != nil {
			t.Fatal(err)
		}
		plain[stored.GetName()] = stored
	}
	plane.MustApply(t, Join(objects...)) // They are stored before the policies are.
	plane.MustApply(t, Join(policies...))
	t.Cleanup(func() { plane.MustDelete(t, Join(policies...)) })
	for _, probe := range []string{Pod("m0/probe", ""), Object("example.com/v1", "Widget", "m6/probe", "spec: {}"), Object("example.com/v2", "Widget", "m6/probe", "spec: {}")} {
		s.await(func() bool {
			created, _ := s.dryRun(probe)
			encoded, _ := json.Marshal(created)
			return strings.Contains(string(encoded), "proxy") || strings.Contains(string(encoded), "parts")
		})
	}

	live, err := cluster.New(plane.Config, cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer live.Close()
	fromCluster, err := scanner.New(live, Loader(t, loader.Options{Cluster: true}), scanner.Options{}).Scan(t.Context(), scanner.Cluster{})
	if err != nil {
		t.Fatal(err)
	}
	fromFiles := Scan(t, Join(policies...), slices.Concat(world, objects)...)
	if diff := cmp.Diff(Lines(fromFiles), Lines(fromCluster)); diff != "" || len(fromFiles.Findings) < 30 {
		t.Errorf("of %d findings (-files +cluster):\n%s", len(fromFiles.Findings), diff)
	}
	plane.MustDelete(t, Join(objects...))
	for _, object := range objects {
		compareMutation(t, s, object, plain, fromFiles)
	}
}

// compareMutation has the server mutate an object, and create the one that our patch gives where no
// policy applies. The two must be equal.
func compareMutation(t *testing.T, s *server, text string, plain map[string]*unstructured.Unstructured, result *finding.Result) {
	given, _ := controlplane.Decode(text)
	ours := &finding.Finding{}
	if i := slices.IndexFunc(result.Findings, func(f *finding.Finding) bool { return f.Resource.Name == given[0].GetName() }); i >= 0 {
		ours = result.Findings[i]
	}
	theirs, err := s.dryRun(text)
	if (err != nil) != (ours.Result == finding.Error) {
		t.Errorf("%s: the server says %v, and assay %q", text, err, ours.Message)
	}
	if err != nil {
		return
	}
	_, patched, err := patch.Fit(given[0].Object, ours.Patch)
	encoded, _ := json.Marshal(patched)
	got, createErr := s.dryRun(strings.Replace(string(encoded), `"namespace":"`+given[0].GetNamespace()+`"`, `"namespace":"default"`, 1))
	if err != nil || createErr != nil {
		t.Fatal(err, createErr)
	}
	essence := func(o *unstructured.Unstructured) []any {
		return []any{o.Object["spec"], o.Object["data"], o.GetLabels()}
	}
	if diff := cmp.Diff(essence(theirs), essence(got)); diff != "" || cmp.Equal(essence(theirs), essence(plain[theirs.GetName()])) != (ours.Result == "") {
		t.Errorf("%s with %q (-server +assay):\n%s", text, ours.Message, diff)
	}
}

func TestOnlyANodeThatTheAuthorChoseCounts(t *testing.T) {
	plane := shared.Get(t)
	plane.MustApply(t, Join(Namespace("placed", ""), Pod("placed/scheduled", ""), strings.Replace(Pod("placed/pinned", ""), "spec: {", "spec: {nodeName: n1, ", 1)))
	binding := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Binding", "metadata": map[string]any{"name": "scheduled"}, "target": map[string]any{"name": "n1"},
	}}
	if _, err := plane.Dynamic.Resource(schema.GroupVersionResource{Version: "v1", Resource: "bindings"}).Namespace("placed").Create(t.Context(), binding, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	live, err := cluster.New(plane.Config, cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer live.Close()
	policies := Loader(t, loader.Options{Paths: []string{File(t, Validating("p", Rules("", "pods"), "!has(object.spec.nodeName)"))}})
	result, err := scanner.New(live, policies, scanner.Options{Namespaces: []string{"placed"}}).Scan(t.Context(), scanner.Cluster{})
	if err != nil {
		t.Fatal(err)
	}
	Want(t, result, "p Pod placed/pinned")
}
