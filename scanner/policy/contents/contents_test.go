package contents_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
)

func packs() loader.Options { return loader.Options{Builtin: []string{"workloads", "rbac"}} }

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// wantItems compares the findings of the checks in Go, each as "name rule: items". None may hold a value.
func wantItems(t *testing.T, result *finding.Result, want ...string) {
	t.Helper()
	var got []string
	for _, f := range result.Findings {
		if f.PolicyKind == policy.CheckKind {
			got = append(got, fmt.Sprintf("%s %s: %s", f.Resource.Name, f.Rule, strings.Join(f.Items, "; ")))
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, want) || len(result.Gaps)+len(result.Warnings) > 0 {
		t.Errorf("findings = %q\nwant %q\ngaps %v, warnings %v", got, want, result.Gaps, result.Warnings)
	}
	if text, _ := json.Marshal(result); strings.Contains(string(text), "hunter2") {
		t.Errorf("the result holds a value: %s", text)
	}
}

func configMaps() (objects, want []string) {
	const mappings = `mapRoles: '[{rolearn: "arn:aws:iam::1:role/admin", groups: ["system:masters"]}, {rolearn: "arn:aws:iam::1:role/node", groups: ["system:nodes"]}]',
		mapUsers: '[{userarn: "arn:aws:iam::1:user/ada", groups: [dev, "system:masters"]}]'`
	return []string{
			ConfigMap("default/setting, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}", "DB_PASSWORD: hunter2, MODE: bulky"),
			ConfigMap("default/file", `app.yaml: "mode: bulky\ndb:\n  password: hunter2\n", url: "postgres://app:hunter2@db"`),
			Object("v1", "ConfigMap", "default/binary", "binaryData: {app.ini: "+encoded("[db]\npassword = hunter2\n")+", logo: /9j/}"),
			ConfigMap("default/references", `DB_PASSWORD: "$(FROM_SECRET)", app.yaml: "# password: hunter2\npassword_file: /run/bulky\n"`),
			ConfigMap("kube-system/aws-auth", mappings), ConfigMap("default/aws-auth", mappings),
		}, []string{
			"aws-auth mappings: arn:aws:iam::1:role/admin; arn:aws:iam::1:user/ada",
			"binary data: app.ini: password", "file data: app.yaml: password; url: a URL's password", "setting data: DB_PASSWORD",
		}
}

func TestConfigMapsInFiles(t *testing.T) {
	objects, want := configMaps()
	wantItems(t, ScanWith(t, packs(), objects...), want...)
	Want(t, ScanWith(t, loader.Options{Builtin: []string{"rbac"}}, ConfigMap("kube-system/aws-auth", "mapRoles: '{hunter2'")),
		"aws-auth-masters ConfigMap kube-system/aws-auth!")
}

func TestSecretsInFiles(t *testing.T) {
	secret := func(name, rest string) string { return Object("v1", "Secret", name, rest) }
	const cipherText = "'ENC[AES256_GCM,data:aGk=,iv:aGk=,tag:aGk=,type:str]'"
	wantItems(t, ScanWith(t, packs(),
		secret("encoded", "data: {password: "+encoded("hunter2")+", user: "+encoded("ada")+"}"),
		secret("registry", `stringData: {.dockerconfigjson: '{"auths": {"a": {"auth": "hunter2"}}}'}`),
		secret("other", "stringData: {licence: hunter2, empty: ''}"),
		secret("filled-in-later", "stringData: {password: '${PASSWORD}', token: xxxxxxxx, url: 'postgres://app:xxxxxxxxxx@db'}"),
		secret("public", `stringData: {ca.crt: "-----BEGIN CERTIFICATE-----\nAAAA"}`),
		secret("encrypted", "data: {password: "+cipherText+"}, stringData: {token: "+cipherText+"}, sops: {version: 3.9.0}"),
		secret("half-encrypted", "data: {password: "+cipherText+"}, stringData: {token: hunter2hunter2}, sops: {version: 3.9.0}"),
	), "encoded credentials: password", "half-encrypted credentials: token", "other other-values: licence", "registry credentials: .dockerconfigjson")
}

// scanLive also gives all that the scan kept of ConfigMaps, as text.
func scanLive(t *testing.T, plane *controlplane.ControlPlane, options loader.Options) (*finding.Result, *stored.Seen, string) {
	t.Helper()
	source, err := cluster.New(plane.Config, cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	result, seen, err := scanner.New(source, Loader(t, options), scanner.Options{}).ScanAndShow(t.Context(), scanner.Cluster{})
	if err != nil {
		t.Fatal(err)
	}
	var kept strings.Builder
	for need, table := range seen.Snapshot.Tables {
		for _, object := range table.Objects {
			if content, _ := object.Content(); need.Resource == "configmaps" {
				fmt.Fprintln(&kept, content)
			}
		}
	}
	return result, seen, kept.String()
}

func TestConfigMapsInAClusterAreJudgedAndNotKept(t *testing.T) {
	plane := controlplane.New(t)
	objects, want := configMaps()
	plane.MustApply(t, Join(append(objects, Namespace("tenant", ""), ConfigMap("tenant/own", "colour: kept, token: hunter3hunter3"))...))
	want = slices.Sorted(slices.Values(append(want, "own data: token")))
	result, seen, kept := scanLive(t, plane, packs())
	wantItems(t, result, want...)
	if !strings.Contains(kept, "references") || strings.Contains(kept, "bulky") || strings.Contains(kept, "hunter") {
		t.Errorf("the scan kept %s", kept)
	}

	// What was cut off must not pass for empty, with the checks or with any other policy.
	onData := packs()
	onData.Paths = []string{File(t, Validating("no-mode", Rules("", "configmaps"), "!has(object.data) || !('MODE' in object.data)"))}
	later := ScanStored(t, seen, onData)
	for _, name := range []string{"configmap-credentials", "aws-auth-masters", "no-mode"} {
		hasGap := slices.ContainsFunc(later.Gaps, func(gap finding.Gap) bool { return gap.Subject == "policy "+name })
		if judged := Policy(t, later, name).Matched; !hasGap || judged > 0 {
			t.Errorf("on stored objects %s judged %d, with the gaps %v", name, judged, later.Gaps)
		}
	}

	// A tenant's policy gets whole ConfigMaps, in its own namespace alone.
	withTenant := packs()
	withTenant.Paths = []string{File(t, Object("policies.kyverno.io/v1", "NamespacedValidatingPolicy", "tenant/colours",
		"spec: {"+Rules("", "configmaps")+", "+Validations("object.data.colour != 'kept'")+"}"))}
	result, seen, kept = scanLive(t, plane, withTenant)
	wantItems(t, result, want...)
	if tenants := Policy(t, result, "tenant/colours"); tenants.Failed != 1 || !strings.Contains(kept, "colour:kept") || strings.Contains(kept, "bulky") {
		t.Errorf("the tenant's policy gave %+v, and the scan kept %s", tenants, kept)
	}
	if later := ScanStored(t, seen, onData); Policy(t, later, "no-mode").Matched > 1 {
		t.Errorf("ConfigMaps outside the tenant's namespace were stored as if they were whole")
	}
}
