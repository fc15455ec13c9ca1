package scanner_test

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// trickyPolicies read objects in the ways that could fool an analysis of what they read.
func trickyPolicies() []string {
	pods := Rules("", "pods")
	var policies []string
	for i, expression := range []string{
		"object.metadata.labels[object.spec.containers[0].name] == 'x'",
		"has(object.spec.containers[0].securityContext)",
		"object.?spec.?hostPID.orValue(false) == false",
		"object.metadata.?labels.orValue({}).all(k, k != 'b') ||> object.metadata.labels.map(k, k).join()",
		"object.spec.containers[0] != object.spec.containers[size(object.spec.containers) - 1]",
		"object.spec.containers.map(c, c.resources).all(r, r == {})",
		"[object.spec, object.metadata].exists(part, has(part.hostPID) || has(part.annotations))",
		"(has(object.spec.hostPID) ? object.spec.containers[0] : object.metadata).name == 'a'",
		"{'k': object.spec}.k.containers.size() == 1",
		"'a' in object.metadata.labels",
		"object.spec.containers.exists(object, object.image == 'app:1')",
		"object.metadata.labels.all(k, v, v == 'x')",
		"object.spec.containers.sortBy(c, c.image)[0].name == 'a'",
		"object.spec.containers.transformMap(i, c, c)[0].image == 'app:1'",
		"optional.of(object.spec).optMap(s, s.containers).value()[0].image == 'app:1'",
		"size(object.spec.containers[0]) > 6",
		"!has(object.spec.nodeName)",
		"size(variables.?all.orValue([])) == 1",
		"has(variables.all) && variables.?all.value()[0].image == 'app:1'",
		"has(variables.pid)",
		"dyn(variables)['al' + 'l'][0].image == 'app:1'",
		"[object, oldObject].exists(o, o != null && has(o.spec.hostPID))",
		"request.name != 'p1' && request.namespace != 'n1'",
		"namespaceObject.metadata.labels['env'] == 'prod'",
		"false ||> object.metadata.name + ' runs ' + object.spec.containers[0].image",
		"variables.all.filter(c, c.image != 'app:1').size() == 0 ||> variables.all.map(c, c.name).join()",
		"object.kind == 'Deployment' || oldObject == null && object.spec.containers[0].name == 'a'",
	} {
		policies = append(policies, Validating(fmt.Sprint("cel-", i), pods+`, variables: [{name: all, expression: "object.spec.containers + object.spec.?initContainers.orValue([])"}, {name: pid, expression: object.spec.hostPID}]`, expression))
	}
	for i, body := range []string{
		`c := input.review.object.spec.containers[_]; not c.securityContext.privileged; msg := sprintf("%v in %v", [c.name, input.review.object.metadata.name])`,
		`input.review.object.metadata.name == "p1"; msg := "named"`,
		`text := sprintf("%v", [input.review.name]); endswith(text, "2"); msg := text`,
		`count(containers) > 1; msg := "several"`,
		`msg := concat(",", [c.name | containers[c]])`,
		`has(input.review.object.spec, "hostPID"); msg := "has"`,
		`key := input.review.object.spec.containers[0].name; msg := input.review.object.metadata.labels[key]`,
		`walk(input.review, [_, "app:2"]); msg := "walk"`,
		`input.review[_].spec.hostPID; msg := "any key"`,
		`input[_].object.spec.hostPID; msg := "any input"`,
		`mixed[k] == true; msg := k`,
		`input.review.oldObject == null; input.review.object.spec.hostPID; msg := "new"`,
		`object.get(input.review.object, ["spec", "hostPID"], false); msg := "path"`,
		`[first, _] := input.review.object.spec.containers; msg := first.image`,
		`has(input, "x") with input as {"x": input.review.object.spec.hostPID}; msg := "with"`,
		`data.inventory.namespace[input.review.namespace].v1.ConfigMap[name].data.limit == "1"; msg := name`,
		`input.review.namespaceObject.metadata.labels.env; msg := "env"`,
	} {
		policies = append(policies, Rego(fmt.Sprint("rego", i), "violation[{\"msg\": msg}] { "+body+" }\n"+
			"containers[c] { c := input.review.object.spec.containers[_] }\nhas(o, field) { o[field] }\n"+
			`mixed["pid"] = v { v := input.review.object.spec.hostPID }`+"\nmixed[k] = v { v := input.review.object.metadata.labels[k] }", "match: {kinds: [{kinds: [Pod]}]}"))
	}
	policies = append(policies, trickyClusterPolicies()...)
	limit := Validating("limit", pods+", paramKind: {apiVersion: v1, kind: ConfigMap}", "size(object.spec.containers) <= int(params.data.limit)")
	return append(policies,
		Join(limit, Binding("own", "limit", "paramRef: {name: limit, parameterNotFoundAction: Deny}, matchResources: {objectSelector: {matchLabels: {a: x}}}"),
			Binding("any", "limit", "paramRef: {namespace: n0, selector: {}, parameterNotFoundAction: Allow}, matchResources: {namespaceSelector: {matchLabels: {env: prod}}}")),
		Native("AuditPolicy", "selected", `match: {kinds: [{kinds: [Pod]}]}, rules: [{name: r, expression: "size(lookup.selecting('services', object.metadata.namespace, 'spec.selector', podLabels)) > 0"}]`),
		Native("AuditPolicy", "selects", `match: {kinds: [{kinds: [Service]}]}, rules: [{name: r, expression: "size(lookup.labelled('pods', object.metadata.namespace, object.spec.selector)) > 0"}]`),
		Native("AuditPolicy", "clock", `match: {kinds: [{kinds: [ConfigMap]}]}, rules: [{name: r, expression: "now.getDate() % 2 == 0"}]`),
		Native("AuditPolicy", "spaces", `match: {kinds: [{kinds: [Namespace, Pod]}], excludedNamespaces: {values: [n1]}, namespaceSelector: {matchLabels: {env: prod}}}, rules: [{name: r, expression: "false"}]`),
		Native("AuditPolicy", "search", `match: {kinds: [{kinds: [Pod]}], annotationSelector: {matchLabels: {note: x}}}, rules: [{name: r, path: "spec.containers[?name=='b']", condition: MustExist}]`),
		Native("AuditException", "soon", `policies: [pod-security, cel-1], reason: r, expires: "2027-01-03", match: {namespaceSelector: {matchLabels: {env: prod}}}`),
		Join(Object("policies.kyverno.io/v1", "ValidatingPolicy", "kyverno", "spec: {"+pods+", "+Validations("object.spec.containers.all(c, c.image in exceptions.allowedImages)")+"}"),
			Object("policies.kyverno.io/v1", "PolicyException", "n0/some", `spec: {policyRefs: [{kind: ValidatingPolicy, name: kyverno}], images: ['app:1'],
				expiresAt: "2027-01-04T00:00:00Z", matchConditions: [{name: c, expression: "object.metadata.name == 'p1'"}]}`)),
	)
}

func trickyClusterPolicies() []string {
	const limit = "context: [{name: x, configMap: {name: limit, namespace: '{{ request.namespace }}'}}], "
	var rules []string
	for i, rest := range []string{
		`validate: {pattern: {spec: {"=(hostPID)": false, containers: [{"(name)": a, "X(securityContext)": "null"}]}}}`,
		`validate: {message: "{{ request.name }}", anyPattern: [{metadata: {labels: {"?": z}}}, {spec: {"^(containers)": [{image: "app:1"}]}}]}`,
		`validate: {pattern: {metadata: {labels: {"{{ request.object.spec.containers[0].name }}": x}}}}`,
		`validate: {foreach: [{list: request.object.spec.containers, pattern: {resources: {limits: "*"}}}]}`,
		`validate: {foreach: [{list: "request.object.spec.containers[].name", pattern: {spec: {hostPID: true}}}]}`,
		Deny("request.object.metadata.labels.{{ request.object.spec.containers[-1].name }} || ''", "Equals", "x"),
		Deny("request.object.spec.containers[?securityContext] | length(@)", "GreaterThan", "0"),
		Deny("images.containers.*.tag", "AnyNotIn", "['1']"),
		Deny("time_to_cron(time_now())", "Equals", "'* * 2 * *'"),
		limit + Deny("length(request.object.spec.containers)", "GreaterThan", "'{{ to_number(x.data.limit) }}'"),
		"context: [{name: x, apiCall: {urlPath: '/api/v1/namespaces/{{ request.namespace }}/services', jmesPath: 'items[].spec.selector'}}], " +
			Deny("length(x[?a])", "Equals", "0"),
		"exclude: {resources: {namespaceSelector: {matchLabels: {env: 'p*'}}}}, validate: {podSecurity: {level: restricted, exclude: [{controlName: Capabilities, images: ['app:1']}]}}",
		`validate: {cel: {expressions: [{expression: "object.spec.containers[0].image == 'app:1'", messageExpression: string(object.metadata.name)}]}}`,
	} {
		rules = append(rules, KyvernoRule(fmt.Sprint("r", i), "Pod", rest))
	}
	var policies []string
	for i, rule := range rules {
		policies = append(policies, ClusterPolicy(fmt.Sprint("cluster-", i), "", rule))
	}
	return append(policies,
		ClusterPolicy("n0/first", "applyRules: One", rules[0], rules[9], rules[7]),
		Join(ClusterPolicy("excepted", "", rules[7]), Object("kyverno.io/v2", "PolicyException", "n0/old", `spec: {exceptions: [{policyName: excepted, ruleNames: ['*']}],
			match: {any: [{resources: {names: [p1]}}, {resources: {annotations: {note: x}}}]}, conditions: {all: [{key: "{{ request.object.spec.hostPID || false }}", operator: NotEquals, value: true}]}}`)),
		Join(Rego("implied", `violation[{"msg": input.review.name}] { input.review.object.spec.containers[_].securityContext; input.review.namespace == "n0" }`, "match: {kinds: [{kinds: [Pod]}], source: Generated}"),
			Object("expansion.gatekeeper.sh/v1beta1", "ExpansionTemplate", "sets",
				"spec: {applyTo: [{groups: [apps], versions: [v1], kinds: [ReplicaSet]}], templateSource: spec.template, generatedGVK: {version: v1, kind: Pod}}")),
	)
}

func anyObject(t *rapid.T) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	namespace, labels := pick("n0", "n1"), pick("", "a: x", "a: z, b: x", "a: x, team: t")
	container := func() string {
		return fmt.Sprintf("{name: %s, image: '%s', %s}", pick("a", "b"), pick("app:1", "app:2"), pick("", Privileged, "securityContext: {}", "resources: {limits: {cpu: 1}}"))
	}
	switch pick("pod", "pod", "pod", "pod", "namespace", "parameter", "service", "owner") {
	case "namespace":
		return Namespace(namespace, pick("", "env: prod", "env: prod, team: u", "pod-security.kubernetes.io/enforce: restricted"))
	case "parameter":
		return ConfigMap(namespace+"/"+pick("limit", "other"), pick("limit: '1'", "limit: '2'", ""))
	case "service":
		return Object("v1", "Service", namespace+"/s", "spec: {selector: {"+pick("a: x", "b: x")+"}}")
	case "owner":
		return Workload("ReplicaSet", namespace+"/cart-1, uid: "+pick("cart-1", "other")+", labels: {"+labels+"}", pick("", Privileged))
	}
	containers := container()
	if pick("one", "two") == "two" {
		containers += ", " + container()
	}
	return Object("v1", "Pod", fmt.Sprintf("%s/%s, labels: {%s}%s", namespace, pick("p0", "p1", "p2", "p3"), labels, pick("", "", ", uid: u", ", annotations: {note: x}", ofReplicaSet)),
		fmt.Sprintf("spec: {containers: [%s], %s}", containers, pick("", "", "hostPID: true", "nodeName: node")))
}

// A policy that reads everything would hide another's missing reads, so each also runs alone.
func TestEachPolicyAloneSeesAllThatItReads(t *testing.T) {
	var objects []string
	for seed := range 120 {
		objects = append(objects, rapid.Custom(anyObject).Example(seed))
	}
	for _, text := range trickyPolicies() {
		Scan(t, text, objects...)
	}
}

func TestSpeedNeverChangesAnAnswer(t *testing.T) {
	all, file := trickyPolicies(), File(t, trickyPolicies()...)
	policies := Loader(t, loader.Options{Paths: []string{file}, PodSecurity: "namespace"})
	rapid.Check(t, func(t *rapid.T) {
		source, now := newMemory(Namespace("n0", "env: prod"), Namespace("n1", "")), time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
		source.put(rapid.SliceOfN(rapid.Custom(anyObject), 6, 12).Draw(t, "objects")...)
		Write(t, file, all...)
		options := scanner.Options{TeamLabels: []string{"team"}, NoRollup: rapid.Bool().Draw(t, "no roll-up"), Now: func() time.Time { return now }}
		incremental := scanner.New(source, policies, options)
		options.NoReuse = true
		var keys []finding.Key
		for range 6 {
			got, want := mustScan(t, incremental), mustScan(t, scanner.New(source, policies, options))
			Same(t, got, want)
			for _, key := range keys {
				if got.Proof(finding.Open{Key: key}) != want.Proof(finding.Open{Key: key}) {
					t.Fatalf("the proof of %v is %q, and afresh %q", key, got.Proof(finding.Open{Key: key}), want.Proof(finding.Open{Key: key}))
				}
			}
			keys = nil
			for _, f := range got.Findings {
				keys = append(keys, f.Key())
			}
			switch rapid.IntRange(0, 7).Draw(t, "change") {
			case 0:
				delete(source.objects, rapid.SampledFrom(append(slices.Sorted(maps.Keys(source.objects)), "")).Draw(t, "deleted"))
			case 1:
				resource := rapid.SampledFrom([]string{"configmaps", "namespaces", "services", "replicasets"}).Draw(t, "resource")
				source.broken[resource] = !source.broken[resource]
			case 2:
				now = now.AddDate(0, 0, rapid.IntRange(1, 3).Draw(t, "days"))
			case 3:
				i := rapid.IntRange(0, len(all)-1).Draw(t, "policy")
				Write(t, file, slices.Concat(all[:i], []string{strings.ReplaceAll(all[i], "app:1", "app:2")}, all[min(i+2, len(all)):])...)
			default:
				source.put(anyObject(t))
			}
		}
	})
}

// counted wraps a policy set, to count evaluations or to make them panic.
type counted struct {
	policy.Policy
	calls  atomic.Int64
	panics bool
	set    policy.Set
}

func (c *counted) Judge(in *policy.Input) policy.Verdict {
	if c.calls.Add(1); c.panics {
		panic("boom")
	}
	return c.Policy.Judge(in)
}

func (c *counted) Load(context.Context, snapshot.Source, *snapshot.Snapshot, time.Time) (*policy.Set, error) {
	return &c.set, nil
}

// countFirst wraps the first of the policies that are loaded.
func countFirst(t *testing.T, source *memory, options loader.Options) *counted {
	snap, _ := source.Discover(t.Context())
	set, _ := Loader(t, options).Load(t.Context(), source, snap, time.Now())
	c := &counted{Policy: set.Policies[0].Policy, set: *set}
	c.set.Policies = append([]policy.Member{{Policy: c}}, set.Policies[1:]...)
	return c
}

func TestReplicasAreJudgedOnceAndRescansJudgeOnlyChanges(t *testing.T) {
	for language, text := range map[string]string{
		"CEL":           Validating("p", Rules("", "pods"), "object.spec.volumes.all(v, !has(v.hostPath)) ||> string(object.metadata.name)"),
		"ClusterPolicy": ClusterPolicy("p", "", KyvernoRule("r", "Pod", `validate: {message: "{{ request.name }}", pattern: {spec: {volumes: [{"X(hostPath)": "null"}]}}}`)),
		"Rego": Rego("p", `violation[{"msg": msg}] { volumes[v]; v.hostPath; msg := sprintf("%v", [input.review.object.metadata.name]) }
			volumes[v] { v := input.review.object.spec.volumes[_] }`, "match: {kinds: [{kinds: [Pod]}]}"),
	} {
		source := newMemory()
		for i := range 200 {
			source.put(Object("v1", "Pod", fmt.Sprint("p", i), fmt.Sprintf("spec: {nodeName: n%d, volumes: [{name: token-%[1]d, projected: {}}]}, status: {podIP: 10.0.0.%[1]d}", i)))
		}
		c := countFirst(t, source, loader.Options{Paths: []string{File(t, text)}})
		audit := scanner.New(source, c, scanner.Options{})
		evaluations := func() int64 {
			mustScan(t, audit)
			return c.calls.Swap(0)
		}
		cold, unchanged := evaluations(), evaluations()
		source.put(Object("v1", "Pod", "p7", "spec: {volumes: [{name: v, hostPath: {path: /}}]}"))
		// Each core may start on a replica before the first verdict is in.
		if changed := evaluations(); cold > int64(runtime.GOMAXPROCS(0)) || unchanged != 0 || changed != 1 {
			t.Errorf("%s: %d evaluations cold, %d unchanged and %d after one change", language, cold, unchanged, changed)
		}
	}
}

func TestAGroupThatIsDownIsAGapForPoliciesThatReachItIndirectly(t *testing.T) {
	for group, text := range map[string]string{
		"example.com": Rego("p", `violation[{"msg": "no"}] { data.inventory.cluster["example.com/v1"].Ban[_] }`, "match: {kinds: [{apiGroups: [''], kinds: [Pod]}]}"),
		"apps":        Object("policies.kyverno.io/v1", "ValidatingPolicy", "p", "spec: {"+Rules("", "pods")+", "+Validations("true")+"}"),
	} {
		source := newMemory(Pod("a", ""))
		source.catalog.FailedGroups = map[string]string{group: "down", "unrelated.example.com": "down"}
		result := mustScan(t, scanner.New(source, Loader(t, loader.Options{Paths: []string{File(t, text)}}), scanner.Options{}))
		if want := []finding.Gap{{Subject: "API group " + group, Reason: "down"}}; !slices.Equal(result.Gaps, want) {
			t.Errorf("gaps = %v, want %v", result.Gaps, want)
		}
	}
}

func TestAPolicyThatPanicsHarmsOnlyItsOwnFindings(t *testing.T) {
	source := newMemory(Pod("a", Privileged))
	c := countFirst(t, source, loader.Options{PodSecurity: "baseline", Paths: []string{File(t, Validating("other", Rules("", "pods"), "false"))}})
	c.panics = true
	Want(t, mustScan(t, scanner.New(source, c, scanner.Options{})), "pod-security Pod default/a!", "other Pod default/a")
}

func TestReplicasShareOnlyTheVerdictsThatCannotTellThemApart(t *testing.T) {
	objects := []string{Workload("ReplicaSet", "n0/cart-1, uid: cart-1", "")}
	for i, suffix := range []string{"bcdfg", "hjklm", "npqrs"} {
		metadata := fmt.Sprintf("n0/cart-1-%s, uid: u%d, resourceVersion: '%[2]d', creationTimestamp: '2026-01-0%[2]dT00:00:00Z'%s", suffix, i+1, ofReplicaSet)
		objects = append(objects, Object("v1", "Pod", metadata, strings.NewReplacer("$N", fmt.Sprint(i+1), "$TOKEN", "kube-api-access-"+suffix).Replace(
			`status: {message: m$N}, spec: {nodeName: node$N, hostname: host$N, volumes: [{name: $TOKEN, projected: {}}],
			initContainers: [{name: i, image: i, volumeMounts: [{name: $TOKEN, mountPath: /t}]}], containers: [{name: a, image: a, volumeMounts: [{name: $TOKEN, mountPath: /t}]}]}`)))
	}
	for field, second := range map[string]string{
		"metadata.name": "cart-1-hjklm", "metadata.uid": "u2", "metadata.resourceVersion": "2", "metadata.creationTimestamp": "2026-01-02T00:00:00Z",
		"status.message": "m2", "spec.nodeName": "node2", "spec.hostname": "host2", "spec.volumes[0].name": "kube-api-access-hjklm",
		"spec.containers[0].volumeMounts[0].name": "kube-api-access-hjklm", "spec.initContainers[0].volumeMounts[0].name": "kube-api-access-hjklm",
	} {
		// Scan also compares the result with one that shares nothing.
		result := Scan(t, Validating("p", Rules("", "pods"), fmt.Sprintf("object.?%s.orValue('') != '%s'", strings.Replace(field, "[0].", "[0].?", 1), second)), objects...)
		if field == "spec.nodeName" { // A policy sees a pod as it was created, before a scheduler placed it.
			continue
		}
		if len(result.Findings) != 1 || result.Findings[0].Pods != 1 || result.Findings[0].Result != finding.Fail {
			t.Errorf("a policy on %s gives %+v", field, result.Findings)
		}
	}
}
