package podsecurity_test

import (
	"slices"
	"strings"
	"testing"

	checks "k8s.io/pod-security-admission/policy"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/policy/podsecurity"
)

func rulesOf(result *finding.Result) (rules []string) {
	for _, f := range result.Findings {
		rules = append(rules, f.Rule)
	}
	return rules
}

func TestEveryCheckHasAFailingExampleUnderItsOwnName(t *testing.T) {
	pod := func(spec, container string) string {
		return strings.Replace(Pod("a", container), "spec: {", "spec: {"+spec, 1)
	}
	context := func(fields string) string { return pod("", "securityContext: {"+fields+"}") }
	failing := map[string]string{
		"privileged": context("privileged: true"), "windowsHostProcess": context("windowsOptions: {hostProcess: true}"),
		"hostNamespaces": pod("hostIPC: true, ", ""), "hostPathVolumes": pod("volumes: [{name: v, hostPath: {path: /}}], ", ""),
		"capabilities_baseline": context("capabilities: {add: [NET_ADMIN, KILL]}"), "hostPorts": pod("", "ports: [{containerPort: 1, hostPort: 1}]"),
		"hostProbesAndHostLifecycle": pod("", "livenessProbe: {tcpSocket: {host: h, port: 1}}"), "appArmorProfile": context("appArmorProfile: {type: Unconfined}"),
		"seLinuxOptions": context("seLinuxOptions: {user: u}"), "procMount": context("procMount: Unmasked"),
		"seccompProfile_baseline": context("seccompProfile: {type: Unconfined}"), "sysctls": pod("securityContext: {sysctls: [{name: kernel.x, value: '1'}]}, ", ""),
		"allowPrivilegeEscalation": context(""), "capabilities_restricted": context(""), "runAsNonRoot": context(""), "seccompProfile_restricted": context(""),
		"runAsUser": context("runAsUser: 0"), "restrictedVolumes": pod("volumes: [{name: v, nfs: {server: s, path: /}}], ", ""), "procMount_restricted": context("procMount: Unmasked"),
	}
	for _, check := range checks.DefaultChecks() {
		name := string(check.ID)
		rule := podsecurity.Rules()[slices.IndexFunc(podsecurity.Rules(), func(r finding.Rule) bool { return r.Name == name })]
		result := ScanWith(t, loader.Options{PodSecurity: string(check.Level)}, failing[name])
		i := slices.Index(rulesOf(result), name)
		if i < 0 || check.Level == "baseline" && len(result.Findings) != 1 {
			t.Errorf("%s: the example fails %v", name, rulesOf(result))
		} else if f := result.Findings[i]; f.Message == "" || f.Remediation == "" || (f.Patch != nil) != (rule.Caution != "") {
			t.Errorf("%s: message %q, remediation %q, patch %s", name, f.Message, f.Remediation, f.Patch)
		}
	}
}

func TestAFindingNamesOnlyTheControlsThatItBreaks(t *testing.T) {
	pod := func(name, spec string) string {
		return strings.Replace(Pod(name+OwnedBy("apps/v1", "DaemonSet", "agent"), ""), "spec: {", "spec: {"+spec+", ", 1)
	}
	const hostPath, nfs = "volumes: [{name: v, hostPath: {path: /}}]", "volumes: [{name: v, nfs: {server: s, path: /}}]"
	for _, test := range []struct {
		rule, want string
		pods       []string
	}{
		{"hostNamespaces", "cis:5.2.5 nsa:host-namespaces pod-security:baseline/hostNamespaces", []string{pod("a", "hostNetwork: true")}},
		{"hostNamespaces", "cis:5.2.3 cis:5.2.4 nsa:host-namespaces pod-security:baseline/hostNamespaces", []string{pod("a", "hostPID: true"), pod("b", "hostIPC: true")}},
		{"restrictedVolumes", "pod-security:restricted/restrictedVolumes", []string{pod("a", nfs)}},
		{"restrictedVolumes", "cis:5.2.11 nsa:host-paths pod-security:baseline/hostPathVolumes pod-security:restricted/restrictedVolumes", []string{pod("a", hostPath)}},
	} {
		result := ScanWith(t, loader.Options{PodSecurity: "restricted"}, test.pods...)
		controls := result.Findings[slices.Index(rulesOf(result), test.rule)].Controls
		if got := strings.Join(slices.Sorted(slices.Values(controls)), " "); got != test.want {
			t.Errorf("%s breaks %s, want %s", test.pods, got, test.want)
		}
	}
}

func TestVersions(t *testing.T) {
	for setting, want := range map[string]int{"restricted:v1.7": 1, "restricted:1.19": 3, "restricted:latest": 4, "restricted:v1.99": 4} {
		if got := rulesOf(ScanWith(t, loader.Options{PodSecurity: setting}, Pod("a", ""))); len(got) != want {
			t.Errorf("%s fails %v, want %d", setting, got, want)
		}
	}
	for _, setting := range []string{"privileged", "baseline:2", "Restricted"} {
		if _, err := podsecurity.New(setting, podsecurity.Config{}); err == nil {
			t.Errorf("%s is accepted", setting)
		}
	}
}

func TestNamespaceMode(t *testing.T) {
	const label = "pod-security.kubernetes.io/"
	for labels, want := range map[string]int{
		"": 1, label + "enforce: privileged": 1, label + "warn: privileged": 1, label + "enforce: privileged, " + label + "audit: restricted": 5,
		label + "enforce: mistyped": 5, label + "warn: restricted, " + label + "warn-version: v1.7": 2,
	} {
		if got := rulesOf(ScanWith(t, loader.Options{PodSecurity: "namespace"}, Namespace("n1", labels), Pod("n1/a", Privileged))); len(got) != want {
			t.Errorf("%q fails %v, want %d", labels, got, want)
		}
	}
}

func podWith(spec, container string) string {
	return strings.Replace(Pod("n1/a", container), "spec: {", "spec: {"+spec, 1)
}

func TestNamespaceModeAppliesEveryCheckThatALabelAsksFor(t *testing.T) {
	const keepalive = "securityContext: {sysctls: [{name: net.ipv4.tcp_keepalive_time, value: '1'}]}, "
	for _, test := range []struct{ labels, pod, want string }{
		// An old version lacks a check, at either level.
		{"@enforce: baseline, @enforce-version: v1.0", podWith("", "securityContext: {seccompProfile: {type: Unconfined}}"), "seccompProfile_baseline"},
		{"@warn: restricted, @warn-version: v1.7", podWith("securityContext: {runAsNonRoot: true}, ", "livenessProbe: {tcpSocket: {host: h, port: 1}}"), "hostProbesAndHostLifecycle"},
		// An old version is the stricter.
		{"@enforce: baseline, @enforce-version: v1.28, @audit: baseline", podWith(keepalive, ""), "sysctls"},
		{"@enforce: baseline", podWith(keepalive, ""), ""},
		// Restricted lets through what baseline refuses.
		{"@audit: restricted", podWith("os: {name: windows}, securityContext: {runAsNonRoot: true}, ", "securityContext: {capabilities: {add: [SYS_ADMIN]}}"), "capabilities_restricted"},
		// One fault is one finding.
		{"@enforce: baseline, @warn: restricted, @warn-version: v1.7", podWith("securityContext: {runAsNonRoot: true}, volumes: [{name: v, hostPath: {path: /}}], ", ""), "restrictedVolumes"},
	} {
		labels := strings.ReplaceAll(test.labels, "@", "pod-security.kubernetes.io/")
		result := ScanWith(t, loader.Options{PodSecurity: "namespace"}, Namespace("n1", labels), test.pod)
		if got := strings.Join(rulesOf(result), " "); got != test.want {
			t.Errorf("%s fails %q, want %q", test.labels, got, test.want)
		}
	}
}

func TestItems(t *testing.T) {
	const mounted = "volumeMounts: [{name: v, mountPath: /v}, {name: w, mountPath: /w, readOnly: true}]"
	const volumes = "volumes: [{name: v, hostPath: {path: /etc}}, {name: w, hostPath: {path: /var}}, {name: x, nfs: {server: s, path: /}}, {name: kube-api-access-x7k2p, projected: {}}], "
	const init = "initContainers: [{name: init, image: 'a:1'}], "
	for _, test := range []struct{ level, rule, spec, context, container, want string }{
		{"baseline", "privileged", init, "privileged: true", "", "app"},
		{"baseline", "windowsHostProcess", "securityContext: {windowsOptions: {hostProcess: true}}, ", "", "", "(pod)|app"},
		{"baseline", "hostNamespaces", "hostNetwork: true, hostPID: true, ", "", "", "hostNetwork|hostPID"},
		{"baseline", "hostPathVolumes", volumes, "", mounted, "v: /etc|v: writable by app|w: /var"},
		{"baseline", "capabilities_baseline", "", "capabilities: {add: [NET_ADMIN, KILL, SYS_TIME]}", "", "app: NET_ADMIN|app: SYS_TIME"},
		{"baseline", "hostPorts", "", "", "ports: [{containerPort: 1, hostPort: 2}, {containerPort: 3}]", "app: 2/TCP"},
		{"baseline", "hostPorts", "hostNetwork: true, ", "", "ports: [{containerPort: 1, hostPort: 1}, {containerPort: 3, protocol: UDP}]", "app: 1/TCP|app: 3/UDP"},
		{"baseline", "hostProbesAndHostLifecycle", "", "", "lifecycle: {preStop: {httpGet: {host: h, port: 1}}}", "app: h"},
		{"baseline", "appArmorProfile", init, "appArmorProfile: {type: Unconfined}", "", "app: Unconfined"},
		{"baseline", "seLinuxOptions", "", "seLinuxOptions: {user: u, type: spc_t}", "", "app: type spc_t|app: user u"},
		{"baseline", "procMount", init, "procMount: Unmasked", "", "app"},
		{"baseline", "seccompProfile_baseline", init, "seccompProfile: {type: Unconfined}", "", "app: Unconfined"},
		{"baseline", "sysctls", "securityContext: {sysctls: [{name: kernel.x, value: '1'}, {name: net.ipv4.tcp_syncookies, value: '1'}]}, ", "", "", "kernel.x"},
		{"restricted", "allowPrivilegeEscalation", init, "allowPrivilegeEscalation: false", "", "init"},
		{"restricted", "capabilities_restricted", init, "capabilities: {drop: [ALL], add: [KILL, NET_BIND_SERVICE]}", "", "app: KILL|init"},
		{"restricted", "runAsNonRoot", init, "runAsNonRoot: true", "", "init"},
		{"restricted", "runAsUser", init + "securityContext: {runAsUser: 0}, ", "runAsUser: 1", "", "(pod)|init"},
		{"restricted", "restrictedVolumes", volumes, "", "", "v: /etc|w: /var|x: nfs"},
		{"restricted", "procMount_restricted", init, "procMount: Unmasked", "", "app"},
		{"restricted", "seccompProfile_restricted", init, "seccompProfile: {type: Unconfined}", "", "app|app: Unconfined|init"},
	} {
		container := "securityContext: {" + test.context + "}, " + test.container
		template := strings.Replace(Workload("DaemonSet", "a", container), "spec: {containers", "spec: {"+test.spec+"containers", 1)
		for _, object := range []string{podWith(test.spec, container), template} {
			result := ScanWith(t, loader.Options{PodSecurity: test.level}, object)
			items := result.Findings[slices.Index(rulesOf(result), test.rule)].Items
			if got := strings.Join(items, "|"); got != test.want {
				t.Errorf("%s has the items %q, want %q, on %s", test.rule, got, test.want, object)
			}
		}
	}
}

func TestItemsHoldNoPodName(t *testing.T) {
	pod := func(name string) string {
		metadata := name + OwnedBy("apps/v1", "StatefulSet", "db") + ", annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}"
		return strings.Replace(Pod(metadata, ""), "spec: {", "spec: {volumes: [{name: v, hostPath: {path: /data/"+name+"}}], ", 1)
	}
	var items []string
	for _, f := range ScanWith(t, loader.Options{PodSecurity: "baseline"}, pod("db-0"), pod("db-1")).Findings {
		items = append(items, f.Items...)
	}
	slices.Sort(items)
	if want := []string{"app: Unconfined", "v: /data/(pod)"}; !slices.Equal(items, want) {
		t.Errorf("items = %q, want %q", items, want)
	}
}

func TestTheServersDefaultsAndExemptions(t *testing.T) {
	const config = `{apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration,
		defaults: {warn: restricted, warn-version: v1.7}, exemptions: {namespaces: [system], runtimeClasses: [sandbox]}}`
	sandboxed := strings.Replace(Pod("shop/boxed", ""), "spec: {", "spec: {runtimeClassName: sandbox, ", 1)
	for _, text := range []string{config, "{apiVersion: apiserver.config.k8s.io/v1, kind: AdmissionConfiguration, plugins: [{name: PodSecurity, configuration: " + config + "}]}"} {
		Want(t, ScanWith(t, loader.Options{PodSecurity: "namespace", PodSecurityConfig: File(t, text)}, Pod("system/a", ""), Pod("shop/a", ""), sandboxed),
			"pod-security Pod system/a~", "pod-security Pod shop/a", "pod-security Pod shop/boxed~")
	}
	if _, err := podsecurity.ReadConfig(File(t, strings.Replace(config, "exemptions", "exemption", 1))); err == nil {
		t.Error("a misspelt field is accepted")
	}
}
