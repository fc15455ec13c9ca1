//go:build unix

package render_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/render"
	"github.com/kubeassay/assay/scanner/render/worker"
)

func TestMain(m *testing.M) {
	worker.ServeIfAsked()
	os.Exit(m.Run())
}

type files map[string]string

// enter writes files into a new working folder. A text that starts with "->" makes a link.
func (f files) enter(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range f {
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if target, isLink := strings.CutPrefix(text, "->"); isLink && err == nil {
			err = os.Symlink(target, name)
		} else if err == nil {
			err = os.WriteFile(name, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func read(t *testing.T, timeout time.Duration, paths ...string) render.Rendered {
	t.Helper()
	rendered, err := render.Read(t.Context(), render.Options{Paths: paths, Timeout: timeout})
	if err != nil {
		t.Fatal(err)
	}
	return rendered
}

func gapsOf(rendered render.Rendered) (gaps []string) {
	for _, u := range rendered.Unrendered {
		gaps = append(gaps, u.Subject+": "+u.Reason)
	}
	for _, problem := range rendered.Problems {
		gaps = append(gaps, problem.Error())
	}
	return gaps
}

// podsOf gives each pod as "namespace/name file:line".
func podsOf(rendered render.Rendered) (pods []string) {
	for _, d := range rendered.Documents {
		if namespace := d.Namespace; d.Kind == "Pod" {
			if namespace == "" {
				namespace = d.DefaultNamespace()
			}
			pods = append(pods, namespace+"/"+d.Name+" "+document.Where(d.Location))
		}
	}
	slices.Sort(pods)
	return pods
}

func pod(name string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata:\n  name: " + name + "\nspec:\n  containers: [{name: app, image: app}]\n"
}

func chart(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 1.2.0\n" }

func object(apiVersion, kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: ops}\nspec: %s\n", apiVersion, kind, name, spec)
}

func helmRelease(name, spec string) string {
	return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec)
}

func fluxKustomization(name, spec string) string {
	return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "{sourceRef: {kind: GitRepository, name: flux-system}, "+spec+"}")
}

func application(name, spec string) string {
	return object("argoproj.io/v1alpha1", "Application", name, "{destination: {namespace: shop}, "+spec+"}")
}

// withChart adds a chart whose one pod is named after the release and the value "suffix".
func withChart(f files) files {
	f["charts/web/Chart.yaml"] = chart("web")
	f["charts/web/values.yaml"] = "suffix: default"
	f["charts/web/templates/pod.yaml"] = "{{- if true }}\n" + pod("{{ .Release.Name }}-{{ .Values.suffix }}") + "{{- end }}"
	return f
}

const (
	inChart = " charts/web/templates/pod.yaml:2"
	fromGit = "chart: {spec: {chart: ./charts/web, sourceRef: {kind: GitRepository, name: flux-system}}}"
)

func TestWhatWillBeAppliedIsRenderedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		files      files
		paths      []string
		pods, gaps []string
	}{
		"a base, a component and a patch are not judged by themselves": {
			files: files{
				"base/kustomization.yaml": "resources: [pods.yaml]", "base/pods.yaml": pod("web") + "---\n" + pod("web-cache"),
				"extra/kustomization.yaml": "kind: Component\nresources: [pod.yaml]", "extra/pod.yaml": pod("extra"),
				"prod/Kustomization": "namePrefix: p-\nnamespace: shop\nresources: [../base]\ncomponents: [../extra]\npatches: [{path: patch.yaml}]",
				"prod/patch.yaml":    pod("web"), "prod/unlisted.yaml": pod("unlisted"),
			},
			pods: []string{"/unlisted prod/unlisted.yaml:1", "shop/p-extra extra/pod.yaml:1", "shop/p-web base/pods.yaml:1", "shop/p-web-cache base/pods.yaml:8"},
		},
		"an overlay reaches its base": {
			files: files{"base/kustomization.yaml": "resources: [pod.yaml]", "base/pod.yaml": pod("web"), "envs/prod/kustomization.yaml": "resources: [../../base]"},
			paths: []string{"envs/prod/kustomization.yaml"}, pods: []string{"/web base/pod.yaml:1"},
		},
		"a manifest beside a chart is not hidden by the braces that it quotes": {
			files: files{"Chart.yaml": chart("c"), "deploy/pod.yaml": "# {{ a }}\n" + pod("web"), "files/part.yaml": "{{- if .Values.a }}\n" + pod("part")},
			pods:  []string{"/web deploy/pod.yaml:2"},
		},
		"a component that is being written adds nothing": {
			files: files{"kustomization.yaml": "resources: [pod.yaml]\ncomponents: [fixes]", "pod.yaml": pod("web"), "fixes/kustomization.yaml": ""},
			pods:  []string{"/web pod.yaml:1"},
		},
		"an overlay that has lost its content is a gap": {
			files: files{"base/kustomization.yaml": "resources: [pod.yaml]", "base/pod.yaml": pod("web"), "prod/kustomization.yaml": "# cut short\n"},
			pods:  []string{"/web base/pod.yaml:1"}, gaps: []string{"it is empty"},
		},
		"a remote base and a plugin are gaps, and the rest is built": {
			files: files{
				"kustomization.yaml": "namePrefix: p-\nresources:\n- pod.yaml\n- github.com/example/base?ref=v1\ngenerators:\n- sops.yaml\n",
				"pod.yaml":           pod("web"), "sops.yaml": "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: s}",
			},
			pods: []string{"/p-web pod.yaml:1"}, gaps: []string{"kustomization.yaml:4: this resource is remote", "kustomization.yaml:6: ksops is a plugin"},
		},
		"the base of a broken overlay is judged, and its patches are not": {
			files: files{
				"base/kustomization.yaml": "resources: [pod.yaml]", "base/pod.yaml": pod("web"),
				"prod/kustomization.yaml": "resources: [../base]\npatches: [{path: patch.yaml}]", "prod/patch.yaml": pod("other"),
				"typo/kustomization.yaml": "resorces: [a]",
			},
			pods: []string{"/web base/pod.yaml:1"}, gaps: []string{"prod/kustomization.yaml: it was not rendered: no resource matches", `unknown field "resorces"`},
		},
		"kustomizations that use each other hide nothing": {
			files: files{"a/kustomization.yaml": "resources: [../b, pod.yaml]", "a/pod.yaml": pod("web"), "b/kustomization.yaml": "resources: [../a]"},
			pods:  []string{"/web a/pod.yaml:1"}, gaps: []string{"cycle detected", "cycle detected"},
		},
		"a kustomization inflates a chart": {
			files: withChart(files{"kustomization.yaml": "namespace: shop\nhelmCharts:\n- {name: web, releaseName: r, valuesInline: {suffix: inline}}\n- name: absent"}),
			pods:  []string{"shop/r-inline" + inChart}, gaps: []string{"kustomization.yaml:4: the chart absent: it is not among the files"},
		},
		"a chart has dependencies, test hooks and examples": {
			files: withChart(files{
				"shop/Chart.yaml": chart("shop") + "dependencies:\n- {name: web, alias: front, version: 1.x, repository: 'file://../charts/web'}\n" +
					"- {name: db, version: 1.x}\n- {name: cache, version: 1.x, condition: cache.enabled}\n",
				"shop/values.yaml":         "front: {suffix: front}\ncache: {enabled: false}",
				"shop/templates/job.yaml":  pod("job-{{ randAlphaNum 3 }}") + "kind: Pod",
				"shop/templates/test.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {name: test, annotations: {helm.sh/hook: test}}",
				"shop/templates/hook.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {name: hook, annotations: {helm.sh/hook: 'test,pre-install'}}",
				"shop/examples/pod.yaml":   pod("example"),
			}),
			pods: []string{"/example shop/examples/pod.yaml:1", "default/hook shop/templates/hook.yaml:1", "default/job-xxx shop/templates/job.yaml:1", "default/release-name-front" + inChart},
			gaps: []string{"shop/Chart.yaml:6: the dependency db is missing; run 'helm dependency build shop'"},
		},
		"a chart needs values": {
			files: files{"Chart.yaml": chart("web"), "templates/pod.yaml": pod(`{{ required "name it" .Values.name }}`)},
			gaps:  []string{"templates/pod.yaml:4: . was not rendered: name it; if it needs values, give them with --values"},
		},
		"HelmReleases install a chart": {
			files: withChart(files{"apps.yaml": helmRelease("a", "{values: {suffix: inline}, "+fromGit+"}") +
				helmRelease("b", "{targetNamespace: shop, valuesFrom: [{kind: ConfigMap, name: v}, {kind: Secret, name: s}], "+fromGit+"}") +
				helmRelease("c", `{postRenderers: [{kustomize: {patches: [{target: {kind: Pod}, patch: '[{"op": "replace", "path": "/metadata/name", "value": "patched"}]'}]}}], `+fromGit+"}") +
				helmRelease("d", "{chart: {spec: {chart: web, version: 1.x, sourceRef: {kind: HelmRepository, name: public}}}}") +
				"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: v, namespace: ops}\ndata: {values.yaml: 'suffix: mapped'}\n"}),
			pods: []string{"ops/a-inline" + inChart, "ops/patched" + inChart, "shop/shop-b-mapped" + inChart},
			gaps: []string{"HelmRelease ops/b: apps.yaml:7: it was rendered without the values in the Secret s", "HelmRelease ops/d: apps.yaml:17: its chart web 1.x is not among the files"},
		},
		"a pulled chart that is named stands for the registry's": {
			files: withChart(files{"apps.yaml": helmRelease("a", "{chartRef: {kind: OCIRepository, name: o}}") +
				object("source.toolkit.fluxcd.io/v1", "OCIRepository", "o", "{url: 'oci://example.com/charts/web', ref: {tag: 1.2.0}}") +
				application("b", "source: {repoURL: example.com, chart: web, targetRevision: 2.0.0}")}),
			paths: []string{"apps.yaml", "charts/web"}, pods: []string{"ops/a-default" + inChart}, gaps: []string{"its chart web 2.0.0 is not among"},
		},
		"Flux builds folders, and itself": {
			files: files{
				"cluster/kustomization.yaml": "resources: [sync.yaml]",
				"cluster/sync.yaml": fluxKustomization("self", "path: ./cluster") + fluxKustomization("gone", "path: ./gone") +
					fluxKustomization("apps", "path: ./apps, targetNamespace: shop, postBuild: {substitute: {NAME: web}}") +
					object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "cut", "{path: ./inner, namePrefix: cut-, sourceRef: {kind: ExternalArtifact, name: part}}") +
					object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "g", "{sources: [{alias: all, kind: GitRepository, name: flux-system}], artifacts: [{name: part, copy: [{from: '@all/other/**', to: '@artifact/'}]}]}"),
				"apps/pod.yaml": pod("${NAME}-${SIZE:=small}"), "apps/db/kustomization.yaml": "resources: [pod.yaml]", "apps/db/pod.yaml": pod("db"),
				"other/inner/pod.yaml": pod("other"),
			},
			pods: []string{"/cut-other other/inner/pod.yaml:1", "shop/db apps/db/pod.yaml:1", "shop/web-small apps/pod.yaml:1"},
			gaps: []string{"Kustomization ops/gone: cluster/sync.yaml:7: its source ./gone is not among the files"},
		},
		"Applications install charts and kustomizations of this repository only": {
			files: withChart(files{
				".git/config": "[remote \"origin\"]\n\turl = git@example.com:fork/deploy.git\n", "envs/prod.yaml": "suffix: prod",
				"base/kustomization.yaml": "resources: [pod.yaml]", "base/pod.yaml": pod("web"),
				"apps.yaml": application("a", "source: {repoURL: 'https://example.com/org/deploy', path: charts/web, helm: {parameters: [{name: suffix, value: set}]}}") +
					application("b", "sources: [{repoURL: deploy, ref: v}, {repoURL: deploy, path: charts/web, helm: {valueFiles: [$v/envs/prod.yaml]}}]") +
					application("c", "source: {repoURL: deploy, path: base, kustomize: {namePrefix: c-}}") +
					application("d", "source: {repoURL: 'https://example.com/org/other', path: base}") +
					object("argoproj.io/v1alpha1", "ApplicationSet", "e", "{}"),
			}),
			pods: []string{"shop/a-set" + inChart, "shop/b-prod" + inChart, "shop/c-web base/pod.yaml:1"},
			gaps: []string{"Application ops/d: apps.yaml:17: its source base is not among", "ApplicationSet ops/e"},
		},
		"Argo CD's override files win over the Application": {
			files: withChart(files{
				"apps.yaml": application("a", "source: {repoURL: r, path: charts/web, helm: {releaseName: own, valuesObject: {suffix: inline}}}") +
					application("b", "source: {repoURL: r, path: charts/web}") + application("c", "source: {repoURL: r, path: charts/web}"),
				"charts/web/.argocd-source.yaml":       "helm: {valuesObject: {suffix: all}}",
				"charts/web/.argocd-source-b.yaml":     "helm: {parameters: [{name: suffix, value: one}]}",
				"charts/web/.argocd-source-ops_c.yaml": "helm: {parameters: 1}",
			}),
			pods: []string{"shop/b-one" + inChart, "shop/own-all" + inChart}, gaps: []string{"charts/web/.argocd-source-ops_c.yaml is not a valid source"},
		},
		"only values that are known to be absent may be missing": {
			files: withChart(files{
				".git/config": "url = deploy", "name.txt": "text",
				"apps.yaml": application("a", "sources: [{repoURL: deploy, ref: v}, {repoURL: deploy, path: charts/web, helm: {ignoreMissingValueFiles: true, valueFiles: [a.yaml, $v/envs/a.yaml]}}]") +
					application("b", "sources: [{repoURL: other, ref: v}, {repoURL: deploy, path: charts/web, helm: {ignoreMissingValueFiles: true, valueFiles: [$v/envs/a.yaml]}}]") +
					application("c", "source: {repoURL: deploy, path: charts/web, helm: {ignoreMissingValueFiles: true, valueFiles: ['envs/*.yaml']}}") +
					application("d", "source: {repoURL: deploy, path: charts/web, helm: {namespace: other, fileParameters: [{name: suffix, path: /name.txt}]}}"),
			}),
			pods: []string{"shop/a-default" + inChart, "shop/b-default" + inChart, "shop/c-default" + inChart, "shop/d-text" + inChart},
			gaps: []string{"ops/b: apps.yaml:7: it was rendered without the values in $v/envs/a.yaml", "expands no pattern"},
		},
		"Argo CD prefers a kustomization to a chart, and looks below for Jsonnet": {
			files: withChart(files{
				"charts/web/kustomization.yaml": "resources: [../../base]", "base/kustomization.yaml": "resources: [pod.yaml]", "base/pod.yaml": pod("web"),
				"plain/pod.yaml": pod("plain"), "plain/more/a.jsonnet": "{}",
				"apps.yaml": application("a", "source: {repoURL: r, path: charts/web}") + application("b", "source: {repoURL: r, path: charts/web, helm: {releaseName: b}}") +
					application("c", "source: {repoURL: r, path: plain, directory: {recurse: true}}"),
			}),
			pods: []string{"/plain plain/pod.yaml:1", "shop/b-default" + inChart, "shop/web base/pod.yaml:1"}, gaps: []string{"its source plain has Jsonnet"},
		},
		"test hooks that Flux or Argo CD runs are judged": {
			files: files{
				"charts/web/Chart.yaml":          chart("web"),
				"charts/web/templates/test.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {name: '{{ .Release.Name }}-test', annotations: {helm.sh/hook: test}}",
				"charts/web/templates/sync.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {name: '{{ .Release.Name }}-sync', annotations: {helm.sh/hook: test, argocd.argoproj.io/hook: PostSync}}",
				"apps.yaml":                      helmRelease("a", "{test: {enable: true}, "+fromGit+"}") + application("b", "source: {repoURL: r, path: charts/web}"),
			},
			pods: []string{"ops/a-sync charts/web/templates/sync.yaml:1", "ops/a-test charts/web/templates/test.yaml:1", "shop/b-sync charts/web/templates/sync.yaml:1"},
		},
		"Flux's files of values replace the chart's, and quotes make a text": {
			files: withChart(files{
				"charts/web/other.yaml": "unused: true",
				"apps.yaml": helmRelease("a", "{chart: {spec: {chart: ./charts/web, valuesFiles: [./charts/web/other.yaml], sourceRef: {kind: GitRepository, name: flux-system}}}}") +
					helmRelease("b", "{valuesFrom: [{kind: ConfigMap, name: v, valuesKey: quoted, targetPath: suffix}], "+fromGit+"}") +
					helmRelease("c", "{valuesFrom: [{kind: ConfigMap, name: v, valuesKey: list, targetPath: suffix, literal: true}], "+fromGit+"}") +
					"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: v, namespace: ops}\ndata: {quoted: \"'1'\", list: 'x,y'}\n",
			}),
			pods: []string{"ops/a-" + inChart, "ops/b-1" + inChart, "ops/c-x,y" + inChart},
		},
		"a default is a gap where a Secret may set the variable": {
			files: files{
				"apps/pod.yaml": pod("${NAME:=web}-${SIZE:=small}"),
				"sync.yaml": fluxKustomization("a", "path: apps, targetNamespace: a, postBuild: {substituteFrom: [{kind: Secret, name: s}]}") +
					fluxKustomization("b", "path: apps, targetNamespace: b, postBuild: {substituteFrom: [{kind: Secret, name: elsewhere}]}") +
					fluxKustomization("c", "path: apps, targetNamespace: c, postBuild: {substitute: {NAME: \"c\\n\"}, substituteFrom: [{kind: Secret, name: s}]}") +
					"---\napiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: ops}\nstringData: {NAME: hunter2}\n",
			},
			pods: []string{"a/web-small apps/pod.yaml:1", "b/web-small apps/pod.yaml:1", "c/c-small apps/pod.yaml:1"},
			gaps: []string{"ops/a: it was built with the default of NAME, which", "ops/b: it was built with the default of NAME, SIZE, which"},
		},
		"valuesMerge decides between a file and inline values": {
			files: withChart(files{
				"v.yaml": "suffix: file",
				"kustomization.yaml": "helmCharts:\n- {name: web, releaseName: a, valuesMerge: merge, valuesInline: {suffix: inline}}\n" +
					"- {name: web, releaseName: b, valuesMerge: replace, valuesFile: v.yaml}\n- {name: web, releaseName: c, valuesFile: v.yaml, valuesInline: {suffix: inline}}",
			}),
			pods: []string{"default/a-default" + inChart, "default/b-file" + inChart, "default/c-inline" + inChart},
		},
		"a chart that installs itself comes to an end": {
			files: files{"c/Chart.yaml": chart("c"), "c/templates/app.yaml": application("a{{ .Release.Name }}", "source: {repoURL: deploy, path: c}")},
			gaps:  []string{"past the limit of 10 levels"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.files.enter(t)
			if c.paths == nil {
				c.paths = []string{"."}
			}
			rendered := read(t, render.Timeout, c.paths...)
			if diff := cmp.Diff(c.pods, podsOf(rendered)); diff != "" {
				t.Error(diff)
			}
			if gaps := gapsOf(rendered); !slices.EqualFunc(gaps, c.gaps, strings.Contains) {
				t.Errorf("gaps:\n%s\nwant %q", strings.Join(gaps, "\n"), c.gaps)
			}
		})
	}
}

func TestADeployerEditsTheKustomizationItself(t *testing.T) {
	privileged := func(value string) string {
		return `patches: [{target: {kind: Pod}, patch: '[{"op": "add", "path": "/spec/hostPID", "value": ` + value + `}]'}]`
	}
	for name, deployer := range map[string]string{
		"Flux": fluxKustomization("a", "path: prod, namePrefix: new-, components: [../safe, ../gone], ignoreMissingComponents: true, "+
			"images: [{name: app, newTag: latest}], commonMetadata: {labels: {team: shop}}"),
		"Argo CD": application("a", "source: {repoURL: r, path: prod, kustomize: {namePrefix: new-, components: [../safe, ../gone], ignoreMissingComponents: true, "+
			"images: ['app=*:latest'], commonLabels: {team: shop}}}"),
	} {
		t.Run(name, func(t *testing.T) {
			files{
				"sync.yaml": deployer, "prod/pod.yaml": pod("web"), "safe/kustomization.yaml": "kind: Component\n" + privileged("false"),
				"prod/kustomization.yaml": "namePrefix: old-\nresources: [pod.yaml]\nimages: [{name: app, newName: example.com/web, newTag: v1}]\n" + privileged("true"),
			}.enter(t)
			rendered := read(t, render.Timeout, ".")
			var pods []string
			for _, d := range rendered.Documents {
				if d.Kind == "Pod" {
					pods = append(pods, string(d.JSON.Bytes()))
				}
			}
			want := `{"apiVersion":"v1","kind":"Pod","metadata":{"labels":{"team":"shop"},"name":"new-web"},` +
				`"spec":{"containers":[{"image":"example.com/web:latest","name":"app"}],"hostPID":true}}`
			if diff := cmp.Diff([]string{want}, append(pods, gapsOf(rendered)...)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestHostileFilesReachNothingBeyondThem(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	t.Setenv("TOKEN", "hunter2")
	template := func(text string) files {
		return files{"repo/app/Chart.yaml": chart("c"), "repo/app/templates/a.yaml": text}
	}
	kustomization := func(text string) files { return files{"repo/app/kustomization.yaml": text} }
	with := func(f files, name, text string) files {
		f["repo/app/"+name] = text
		return f
	}
	for name, c := range map[string]struct {
		files files
		gap   string
	}{
		"a file above":            {kustomization("resources: [../../private/pod.yaml]"), "lies outside"},
		"a base in another repo":  {kustomization("resources: [../../private]"), "lies outside"},
		"a file of the checkout":  {kustomization("configMapGenerator: [{name: c, files: [../credentials.json]}]"), "lies outside"},
		"git's own files":         {kustomization("configMapGenerator: [{name: c, files: [../.git/config]}]"), "lies outside"},
		"a linked resource":       {with(kustomization("resources: [pod.yaml]"), "pod.yaml", "->../../private/pod.yaml"), "lies outside"},
		"a linked template":       {with(template(""), "templates/b.yaml", "->../../../private/pod.yaml"), "lies outside"},
		"a linked folder":         {with(template(""), "files", "->../../private"), "lies outside"},
		"a link in a circle":      {with(template(""), "files/loop", "->."), "nested deeper"},
		"values from above":       {with(withChartAt("repo/app/c"), "a.yaml", application("a", "source: {repoURL: r, path: app/c, helm: {valueFiles: [../../../private/values.yaml]}}")), "without the values"},
		"a remote resource":       {kustomization("resources: ['" + server.URL + "/a.yaml?hunter2']"), "is remote"},
		"a remote patch":          {kustomization("patches: [{path: '" + server.URL + "/a.yaml?hunter2'}]"), "no network"},
		"a remote generator file": {kustomization("configMapGenerator: [{name: c, files: ['k=" + server.URL + "/a']}]"), "no network"},
		"a program":               {with(kustomization("transformers: [plugins]"), "plugins/kustomization.yaml", "resources: [p.yaml]").and("repo/app/plugins/p.yaml", "apiVersion: example.com/v1\nkind: P\nmetadata: {name: p, annotations: {config.kubernetes.io/function: 'exec: {path: /bin/false}'}}"), "plugins disabled"},
		"the environment":         {template(pod(`{{ env "TOKEN" }}`)), `"env" not defined`},
		"a Secret in an error":    {kustomization("secretGenerator: [{name: s, literals: [hunter2, a=hunter2]}]"), "was not rendered"},
		"a Secret in a patch":     {kustomization("patches: [{patch: 'stringData: {a: hunter2}'}]"), "was not rendered"},
		"all memory":              {template(`{{ $a := list }}{{ range until 64 }}{{ $a = append $a (repeat 67108864 "x") }}{{ end }}`), "more memory than"},
		"the whole stack":         {template(`{{ $a := dict }}{{ $_ := set $a "a" $a }}{{ $a }}`), "crashed"},
	} {
		t.Run(name, func(t *testing.T) {
			c.files.and("repo/.git/config", "hunter2").and("repo/credentials.json", "hunter2").and("private/values.yaml", "suffix: hunter2").
				and("private/pod.yaml", pod("hunter2")).and("private/kustomization.yaml", "resources: [pod.yaml]").enter(t)
			rendered := read(t, render.Timeout, "repo/app")
			all := strings.Join(gapsOf(rendered), "\n")
			if !strings.Contains(all, c.gap) {
				t.Errorf("gaps: %s; want %q", all, c.gap)
			}
			for _, d := range rendered.Documents {
				all += string(d.JSON.Bytes())
			}
			if strings.Contains(all, "hunter2") || requests.Load() > 0 {
				t.Errorf("%d requests, and this came out: %s", requests.Load(), all)
			}
		})
	}
}

func (f files) and(name, text string) files {
	f[name] = text
	return f
}

func withChartAt(folder string) files {
	return files{folder + "/Chart.yaml": chart("c"), folder + "/templates/pod.yaml": pod("web-{{ .Values.suffix }}")}
}

func TestAnOverlayReachesItsBaseFromAnyWorkingFolder(t *testing.T) {
	files{"base/kustomization.yaml": "resources: [pod.yaml]", "base/pod.yaml": pod("web"), "prod/kustomization.yaml": "resources: [../base]"}.enter(t)
	t.Chdir("prod")
	if pods := podsOf(read(t, render.Timeout, ".")); !slices.Equal(pods, []string{"/web ../base/pod.yaml:1"}) {
		t.Errorf("pods: %q", pods)
	}
}

func TestAnEndlessTemplateIsStopped(t *testing.T) {
	files{"Chart.yaml": chart("c"), "templates/a.yaml": "{{ range 1000000000000 }}{{ end }}"}.enter(t)
	if gaps := gapsOf(read(t, 300*time.Millisecond, ".")); len(gaps) != 1 || !strings.Contains(gaps[0], "longer than the limit") {
		t.Errorf("gaps: %q", gaps)
	}
}

func TestOurChartComesOutAsFromHelmPackedOrNot(t *testing.T) {
	const folder = "../../deploy/helm/assay"
	packed := t.TempDir()
	output, err := exec.Command("helm", "template", folder, "--include-crds").Output()
	if err != nil || exec.Command("helm", "package", folder, "-d", packed).Run() != nil {
		t.Fatal("helm failed: ", err)
	}
	archives, _ := filepath.Glob(filepath.Join(packed, "*.tgz"))
	contents := func(documents []*document.Document) map[string]map[string]any {
		all := map[string]map[string]any{}
		for _, d := range documents {
			var content map[string]any
			if err := d.Decode(&content); err != nil {
				t.Fatal(err)
			}
			if d.Kind == "Secret" { // Its values are random.
				content = nil
			}
			all[d.Kind+"/"+d.Name] = content
		}
		return all
	}
	want := contents(document.Parse(document.File{Text: output}).Documents)
	for _, path := range []string{folder, archives[0]} {
		if diff := cmp.Diff(want, contents(read(t, render.Timeout, path).Documents)); diff != "" || len(want) == 0 {
			t.Errorf("%s: %s", path, diff)
		}
	}
}
