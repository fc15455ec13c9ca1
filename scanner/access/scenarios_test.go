package access_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/finding"
)

func TestExposure(t *testing.T) {
	t.Parallel()
	const gatewayAPI = "gateway.networking.k8s.io/v1"
	plain := service("app/web", "web", "")
	balancer := func(annotations, spec string) string {
		return service("app/web, annotations: {"+annotations+"}", "web", "type: LoadBalancer, "+spec)
	}
	gateway := func(listener string) string {
		return scantest.Object(gatewayAPI, "Gateway", "edge/door", "spec: {listeners: [{name: main, port: 443, "+listener+"}]}")
	}
	const forAll = "protocol: HTTPS, allowedRoutes: {namespaces: {from: All}}"
	route := func(kind, namespace, parent, spec string) string {
		return scantest.Object(gatewayAPI, kind, namespace+"/web",
			"spec: {parentRefs: [{name: door, namespace: edge, "+parent+"}], rules: [{backendRefs: [{name: web, namespace: app}]}], "+spec+"}")
	}
	own := route("HTTPRoute", "app", "", "")
	routeWith := func(spec string) string {
		return scantest.Object(gatewayAPI, "HTTPRoute", "app/web", "spec: {"+spec+"}")
	}
	gatewayWith := func(spec string) string {
		return scantest.Object(gatewayAPI, "Gateway", "edge/door", "spec: {listeners: [{name: main, port: 443, "+forAll+"}], "+spec+"}")
	}
	const toWeb = "rules: [{backendRefs: [{name: web}]}]"
	const mirror = "filters: [{type: RequestMirror, requestMirror: {backendRef: {name: web}}}]"
	const takesSets = "allowedListeners: {namespaces: {from: All}}"
	throughSet := plain + "\n---\n" + routeWith("parentRefs: [{kind: ListenerSet, name: more}], "+toWeb) + "\n---\n" +
		scantest.Object(gatewayAPI, "ListenerSet", "app/more", "spec: {parentRef: {name: door, namespace: edge}, listeners: [{name: own, port: 443, protocol: HTTPS}]}")
	grant := func(from, to string) string {
		return scantest.Object(gatewayAPI, "ReferenceGrant", "app/in",
			"spec: {from: [{group: gateway.networking.k8s.io, "+from+"}], to: [{group: '', kind: Service, "+to+"}]}")
	}
	networkPolicy := func(name, spec string) string {
		return scantest.Object("networking.k8s.io/v1", "NetworkPolicy", "app/"+name, "spec: {podSelector: {}, "+spec+"}")
	}
	const aws = "service.beta.kubernetes.io/aws-load-balancer-"
	for name, c := range map[string]struct {
		want    finding.Exposure
		objects []string
	}{
		"ClusterIP":                  {"", []string{plain}},
		"load balancer":              {finding.Internet, []string{balancer("", "")}},
		"another namespace's":        {"", []string{service("other/web", "web", "type: LoadBalancer")}},
		"half of the selector":       {"", []string{service("app/web", "web, tier: front", "type: LoadBalancer")}},
		"source ranges":              {finding.Network, []string{balancer("", "loadBalancerSourceRanges: [192.0.2.0/24]")}},
		"a range of all":             {finding.Internet, []string{balancer("", "loadBalancerSourceRanges: [192.0.2.0/24, '::/0']")}},
		"internal on Google":         {finding.Network, []string{balancer("networking.gke.io/load-balancer-type: Internal", "")}},
		"internal on AWS by default": {finding.Network, []string{balancer("", "loadBalancerClass: service.k8s.aws/nlb")}},
		"the scheme wins":            {finding.Internet, []string{balancer(aws+"internal: 'true', "+aws+"scheme: internet-facing", "")}},
		"node port":                  {finding.Network, []string{service("app/web", "web", "type: NodePort")}},
		"the strongest":              {finding.Internet, []string{service("app/web", "web", "type: NodePort, externalIPs: [192.0.2.1]")}},
		"default backend":            {finding.Internet, []string{plain, scantest.Object("networking.k8s.io/v1", "Ingress", "app/in", "spec: {defaultBackend: {service: {name: web}}}")}},
		"an old Ingress": {finding.Internet, []string{plain,
			scantest.Object("extensions/v1beta1", "Ingress", "app/in", "spec: {rules: [{http: {paths: [{backend: {serviceName: web}}]}}]}")}},
		"alternate of a Route": {finding.Internet, []string{plain,
			scantest.Object("route.openshift.io/v1", "Route", "app/in", "spec: {to: {name: old}, alternateBackends: [{kind: Service, name: web}]}")}},
		"gateway":                {finding.Internet, []string{plain, gateway(forAll), own}},
		"no gateway":             {"", []string{plain, own}},
		"its own namespace only": {"", []string{plain, gateway("protocol: HTTPS"), own}},
		"a selected namespace": {finding.Internet, []string{plain, own,
			gateway("protocol: HTTPS, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {kubernetes.io/metadata.name: app}}}}")}},
		"another section":       {"", []string{plain, gateway(forAll), route("HTTPRoute", "app", "sectionName: other", "")}},
		"another port":          {"", []string{plain, gateway(forAll), route("HTTPRoute", "app", "port: 80", "")}},
		"another protocol":      {"", []string{plain, gateway(forAll), route("UDPRoute", "app", "", "")}},
		"a wildcard host":       {finding.Internet, []string{plain, gateway(forAll + ", hostname: '*.example.com'"), route("GRPCRoute", "app", "", "hostnames: [a.b.example.com]")}},
		"another host":          {"", []string{plain, gateway(forAll + ", hostname: '*.example.com'"), route("HTTPRoute", "app", "", "hostnames: [example.com]")}},
		"granted":               {finding.Internet, []string{plain, gateway(forAll), route("HTTPRoute", "edge", "", ""), grant("kind: HTTPRoute, namespace: edge", "")}},
		"granted another kind":  {"", []string{plain, gateway(forAll), route("HTTPRoute", "edge", "", ""), grant("kind: TLSRoute, namespace: edge", "")}},
		"granted another name":  {"", []string{plain, gateway(forAll), route("HTTPRoute", "edge", "", ""), grant("kind: HTTPRoute, namespace: edge", "name: db")}},
		"a ListenerSet":         {finding.Internet, []string{throughSet, gatewayWith(takesSets)}},
		"an internal one":       {finding.Network, []string{throughSet, gatewayWith(takesSets + ", gatewayClassName: gke-l7-rilb")}},
		"one that is not taken": {"", []string{throughSet, gatewayWith("")}},
		"a default Gateway":     {finding.Internet, []string{plain, gatewayWith("defaultScope: All"), routeWith("useDefaultGateways: All, " + toWeb)}},
		"no default Gateway":    {"", []string{plain, gatewayWith(""), routeWith("useDefaultGateways: All, " + toWeb)}},
		"a rule's mirror":       {finding.Internet, []string{plain, gateway(forAll), routeWith("parentRefs: [{name: door, namespace: edge}], rules: [{" + mirror + "}]")}},
		"a backend's mirror": {finding.Internet, []string{plain, gateway(forAll),
			routeWith("parentRefs: [{name: door, namespace: edge}], rules: [{backendRefs: [{name: other, " + mirror + "}]}]")}},
		"one replica by name":   {finding.Internet, []string{controller("StatefulSet", "app/db", "", ""), service("app/db", "db, statefulset.kubernetes.io/pod-name: db-1", "type: LoadBalancer")}},
		"one replica by index":  {finding.Internet, []string{controller("StatefulSet", "app/db", "", ""), service("app/db", "db, apps.kubernetes.io/pod-index: '1'", "type: LoadBalancer")}},
		"another set's replica": {"", []string{controller("StatefulSet", "app/db", "", ""), service("app/db", "db, statefulset.kubernetes.io/pod-name: db-x-1", "type: LoadBalancer")}},
		"deny all":              {"", []string{balancer("", ""), networkPolicy("none", "")}},
		"deny, and allow":       {finding.Internet, []string{balancer("", ""), networkPolicy("none", ""), networkPolicy("some", "ingress: [{}]")}},
		"deny egress":           {finding.Internet, []string{balancer("", ""), networkPolicy("none", "policyTypes: [Egress]")}},
		"host network, denied":  {finding.Network, []string{deployment("app/agent", "hostNetwork: true", "ports: [{containerPort: 9100}]"), networkPolicy("none", "")}},
		"host port, denied":     {"", []string{deployment("app/agent", "", "ports: [{containerPort: 80, hostPort: 80}]"), networkPolicy("none", "")}},
	} {
		var got finding.Exposure
		for _, exposed := range reportOf(t, scantest.Source(append(c.objects, deployment("app/web", "", ""))...)).Exposed {
			got += exposed.Exposure
		}
		if got != c.want {
			t.Errorf("%s: the exposure is %q, want %q", name, got, c.want)
		}
	}
}

func TestWorkloadSteps(t *testing.T) {
	t.Parallel()
	web := func(spec, container string) string { return deployment("app/web", spec, container) }
	mounts := func(volume, mount string) string {
		return web("volumes: [{name: v, "+volume+"}]", "volumeMounts: [{name: v, mountPath: /v, "+mount+"}]")
	}
	projected := func(audience string) string {
		return web("serviceAccountName: boss, automountServiceAccountToken: false, volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: t, audience: '"+audience+"'}}]}}]",
			"volumeMounts: [{name: v, mountPath: /v}]")
	}
	adds := func(capability string) string { return "securityContext: {capabilities: {add: [" + capability + "]}}" }
	shy := scantest.Object("v1", "ServiceAccount", "app/boss", "automountServiceAccountToken: false")
	secret := scantest.Object("v1", "Secret", "app/key, annotations: {kubernetes.io/service-account.name: boss}", "type: kubernetes.io/service-account-token")
	node := func(name, pool, spec string) string {
		return scantest.Object("v1", "Node", name+", labels: {pool: "+pool+"}", "spec: {"+spec+"}")
	}
	agent := func(spec string) string {
		return controller("DaemonSet", "app/agent", "serviceAccountName: boss, "+spec, "")
	}
	inRed := web("nodeSelector: {pool: red}, tolerations: [{operator: Exists}]", scantest.Privileged)
	const wholeNode = "volumes: [{name: v, hostPath: {path: /}}]"
	const nobody = "volumeMounts: [{name: v, mountPath: /v, readOnly: true}], securityContext: {allowPrivilegeEscalation: false, runAsUser: 65534, "
	const dropsAll = "capabilities: {drop: [ALL]}}"
	// A Pod that was written with its node's name, and whose template Pod Security refuses.
	replica := func(template string) string {
		return scantest.Join(scantest.Namespace("ops", baseline), binding("db", "cluster-admin", "ServiceAccount ops/default"),
			controller("StatefulSet", "ops/db", template, scantest.Privileged),
			scantest.Object("v1", "Pod", "ops/db-0"+scantest.OwnedBy("apps/v1", "StatefulSet", "db"), podSpec("nodeName: b", scantest.Privileged)))
	}
	const byToken, byNode = "cluster-admin: token, grant", "cluster-admin: privileged, node-token, grant"
	for name, c := range map[string]struct {
		want    string
		objects []string
	}{
		"a token":                     {byToken, []string{web("serviceAccountName: boss", "")}},
		"the account's setting":       {"", []string{web("serviceAccountName: boss", ""), shy}},
		"the pod's setting wins":      {byToken, []string{web("serviceAccountName: boss, automountServiceAccountToken: true", ""), shy}},
		"projected":                   {byToken, []string{projected("")}},
		"another audience":            {"", []string{projected("vault")}},
		"a token Secret":              {byToken, []string{web("", "envFrom: [{secretRef: {name: key}}]"), secret}},
		"only its certificate":        {"", []string{mounts("secret: {secretName: key, items: [{key: ca.crt, path: ca}]}", ""), secret}},
		"a privileged initialiser":    {"node: privileged", []string{web("initContainers: [{name: first, image: a, "+scantest.Privileged+"}]", "")}},
		"refused by Pod Security":     {"", []string{web("", scantest.Privileged), scantest.Namespace("app", baseline)}},
		"kernel modules":              {"node: capability", []string{web("", adds("CAP_SYS_MODULE"))}},
		"tracing the node":            {"node: capability", []string{web("hostPID: true", adds("SYS_PTRACE"))}},
		"tracing itself":              {"", []string{web("", adds("SYS_PTRACE"))}},
		"above the socket":            {"node: runtime-socket", []string{mounts("hostPath: {path: /var//run/}", "readOnly: true")}},
		"a harmless subPath":          {"", []string{mounts("hostPath: {path: /}", "subPath: var/log")}},
		"the node, as nobody":         {"", []string{web(wholeNode, nobody+"runAsGroup: 65534, "+dropsAll)}},
		"the node, in root's group":   {"node: runtime-socket", []string{web(wholeNode, nobody+dropsAll)}},
		"the node, in some group":     {"node: runtime-socket", []string{web(wholeNode, nobody+"runAsGroup: 999, "+dropsAll)}},
		"with the usual capabilities": {"node: runtime-socket", []string{web(wholeNode, nobody+"runAsGroup: 65534}")}},
		"overriding file modes":       {"node: runtime-socket", []string{web(wholeNode, nobody+"runAsGroup: 65534, capabilities: {drop: [ALL], add: [DAC_OVERRIDE]}}")}},
		"below /etc":                  {"node: host-path", []string{mounts("hostPath: {path: /etc/cron.d}", "")}},
		"/etc, read-only":             {"", []string{mounts("hostPath: {path: /etc}", "readOnly: true")}},
		"only begins like /etc":       {"", []string{mounts("hostPath: {path: /etcd}", "")}},
		"not mounted":                 {"", []string{web("volumes: [{name: v, hostPath: {path: /}}]", "")}},
		"through a claim": {"node: host-path", []string{mounts("persistentVolumeClaim: {claimName: data}", ""), scantest.Namespace("app", baseline),
			scantest.Object("v1", "PersistentVolumeClaim", "app/data", "spec: {volumeName: host}"),
			scantest.Object("v1", "PersistentVolume", "host", "spec: {hostPath: {path: /root}}")}},
		"the pods' volumes":    {"cluster-admin: host-path, node-token, grant", []string{mounts("hostPath: {path: /var/lib/kubelet}", "readOnly: true"), agent("")}},
		"the same pool":        {byNode, []string{inRed, agent("nodeSelector: {pool: red}"), node("a", "red", ""), node("b", "blue", "")}},
		"another pool":         {"node: privileged", []string{inRed, agent("nodeSelector: {pool: blue}"), node("a", "red", ""), node("b", "blue", "")}},
		"tied to the pool":     {byNode, []string{inRed, agent("nodeName: a"), node("a", "red", ""), node("b", "blue", "")}},
		"a replica elsewhere":  {byNode, []string{inRed, replica(""), node("a", "red", ""), node("b", "blue", "")}},
		"a replica tied there": {"node: privileged", []string{inRed, replica("nodeName: b"), node("a", "red", ""), node("b", "blue", "")}},
		"a taint":              {"node: privileged", []string{inRed, agent(""), node("a", "red", "taints: [{key: gpu, effect: NoSchedule}]")}},
		"a cordon":             {byNode, []string{inRed, agent(""), node("a", "red", "taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]")}},
	} {
		objects := slices.Concat(c.objects, []string{binding("boss", "cluster-admin", "ServiceAccount app/boss")})
		if got := pathsFrom(reportOf(t, scantest.Source(objects...)), "Deployment app/web"); got != c.want {
			t.Errorf("%s: the paths are %q, want %q", name, got, c.want)
		}
	}
}

func TestIdentitySteps(t *testing.T) {
	t.Parallel()
	ada := func(name, text string) string { return allow(name, "User ada", text) }
	pools := scantest.Join(scantest.Object("v1", "Node", "a, labels: {pool: red}", ""), scantest.Object("v1", "Node", "b, labels: {pool: blue}", ""),
		controller("DaemonSet", "open/network", "", scantest.Privileged), deployment("ops/deploy", "serviceAccountName: boss, nodeSelector: {pool: blue}", ""))
	for name, c := range map[string]struct {
		want    string
		objects []string
	}{
		"edit, known in files": {"cluster-admin: workload, grant", []string{binding("ops/ada", "edit", "User ada")}},
		"view":                 {"", []string{binding("ada", "view", "User ada")}},
		"gathered into view": {"secrets: grant", []string{binding("ada", "view", "User ada"),
			scantest.Object(ofRBAC, "ClusterRole", "part, labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}", "rules: ["+rule("watch secrets")+"]")}},
		"server-side apply":              {"cluster-admin: workload, grant", []string{ada("ops/a", "create,patch deployments.apps mine")}},
		"a right of everyone's":          {"cluster-admin: token-secret, grant", []string{ada("ops/a", "get secrets"), allow("ops/b", "Group system:authenticated", "create secrets")}},
		"one Secret of its own":          {"", []string{ada("ops/a", "create secrets"), ada("ops/b", "get,update secrets mine")}},
		"a name that is taken":           {"", []string{ada("ops/a", "create secrets"), ada("ops/b", "get secrets mine"), scantest.Object("v1", "Secret", "ops/mine", "")}},
		"a name that is free":            {"cluster-admin: token-secret, grant", []string{ada("ops/a", "create secrets"), ada("ops/b", "get secrets mine"), scantest.Object("v1", "Secret", "lab/mine", "")}},
		"free only elsewhere":            {"", []string{ada("a", "create secrets"), ada("b", "get secrets mine"), scantest.Namespace("lab", baseline), scantest.Object("v1", "Secret", "ops/mine", "")}},
		"taken only elsewhere":           {"cluster-admin: token-secret, grant", []string{ada("a", "create secrets"), ada("b", "get secrets mine"), scantest.Object("v1", "Secret", "lab/mine", "")}},
		"free, but not to create":        {"", []string{ada("ops/a", "create,patch secrets taken"), ada("ops/b", "get secrets mine"), scantest.Object("v1", "Secret", "ops/taken", "")}},
		"an account's group":             {"secrets: impersonate, grant", []string{ada("ci/a", "impersonate serviceaccounts ghost"), allow("b", "Group system:serviceaccounts:ci", "list secrets")}},
		"any account's group":            {"secrets: impersonate, grant", []string{ada("a", "impersonate serviceaccounts ghost"), allow("b", "Group system:serviceaccounts:ci", "list secrets")}},
		"another namespace's group":      {"", []string{ada("lab/a", "impersonate serviceaccounts ghost"), allow("b", "Group system:serviceaccounts:ci", "list secrets")}},
		"a namespace known by its group": {"secrets: token-request, grant", []string{ada("a", "create serviceaccounts/token default"), allow("b", "Group system:serviceaccounts:ci", "list secrets")}},
		"an account known by its pods": {"secrets: token-request, grant", []string{ada("ci/a", "create serviceaccounts/token build"),
			deployment("ci/build", "serviceAccountName: build", ""), allow("b", "Group system:serviceaccounts:ci", "list secrets")}},
		"a webhook and a volume": {"node: volume; secrets: webhook", []string{ada("a", "create mutatingwebhookconfigurations.admissionregistration.k8s.io"),
			ada("b", "create persistentvolumes"), scantest.Namespace("app", baseline), deployment("app/web", "", "")}},
		"widening a part of its role": {"cluster-admin: escalate, grant", []string{binding("ada", "view", "User ada"),
			ada("a", "escalate,update clusterroles.rbac.authorization.k8s.io system:aggregate-to-view")}},
		"a part of another role": {"", []string{binding("ada", "view", "User ada"),
			ada("a", "escalate,update clusterroles.rbac.authorization.k8s.io system:aggregate-to-edit")}},
		"one that it can replace":  {"cluster-admin: token-secret, grant", []string{ada("ops/a", "create secrets"), ada("ops/b", "get,delete secrets mine")}},
		"a StatefulSet's pod":      {"cluster-admin: enter, token, grant", []string{ada("ops/a", "create pods/exec db-0"), controller("StatefulSet", "ops/db", "serviceAccountName: boss", "")}},
		"one pool's kubelet":       {"node: kubelet, privileged", []string{ada("a", "get nodes/proxy a"), pools}},
		"the other pool's kubelet": {"cluster-admin: kubelet, token, grant", []string{ada("a", "get nodes/proxy b"), pools}},
		"joining a binding": {"cluster-admin: bind, workload, grant", []string{binding("ops/team", "edit", "Group team"),
			ada("ops/a", "bind clusterroles.rbac.authorization.k8s.io edit"), ada("b", "update rolebindings.rbac.authorization.k8s.io")}},
		"a binding of another role": {"", []string{binding("ops/team", "admin", "Group team"),
			ada("ops/a", "bind clusterroles.rbac.authorization.k8s.io edit"), ada("b", "update rolebindings.rbac.authorization.k8s.io")}},
		"widening a role of everyone's": {"cluster-admin: escalate, grant", []string{allow("shared", "Group system:authenticated", "get configmaps"),
			ada("a", "escalate,update clusterroles.rbac.authorization.k8s.io shared")}},
		"binding a new Role": {"cluster-admin: bind, workload, grant", []string{
			ada("ops/a", "create,bind,escalate roles.rbac.authorization.k8s.io"), ada("ops/b", "create rolebindings.rbac.authorization.k8s.io")}},
	} {
		objects := slices.Concat(c.objects, []string{scantest.Namespace("ops", baseline), administrator("ops/boss")})
		if got := pathsFrom(reportOf(t, scantest.Source(objects...)), "User ada"); got != c.want {
			t.Errorf("%s: the paths are %q, want %q", name, got, c.want)
		}
	}
}

// Each cut is made for real, and the paths are found again from nothing.
func TestCutsRemoveThePathsThatTheyClaim(t *testing.T) {
	t.Parallel()
	type change struct{ resource, before, after string }
	bound := func(name, role, subject string) change {
		kind := "ClusterRoleBinding "
		if strings.Contains(name, "/") {
			kind = "RoleBinding "
		}
		return change{kind + name, binding(name, role, subject), ""}
	}
	role := func(name, text string) change {
		written := scantest.Object(ofRBAC, "ClusterRole", name, "rules: ["+rule(text)+"]")
		return change{"", written, written}
	}
	changes := []change{
		{"Namespace ops", scantest.Namespace("ops", baseline), ""},
		{"Namespace lab", scantest.Namespace("lab", ""), scantest.Namespace("lab", baseline)},
		{"Deployment ops/web", deployment("ops/web", "serviceAccountName: boss", ""), deployment("ops/web", "automountServiceAccountToken: false", "")},
		{"Deployment infra/driver", deployment("infra/driver", "", scantest.Privileged), deployment("infra/driver", "", "")},
		{"", scantest.Object("v1", "ServiceAccount", "ops/boss", ""), ""},
		role("creates", "create secrets"), role("reads", "get secrets"),
		bound("boss", "cluster-admin", "ServiceAccount ops/boss"), bound("lab/ada", "edit", "User ada"),
		bound("ops/bo-1", "edit", "User bo"), bound("ops/bo-2", "admin", "User bo"),
		bound("ops/cy-1", "creates", "User cy"), bound("ops/cy-2", "reads", "User cy"), bound("ops/cy-3", "reads", "User cy"),
	}
	ends := func(without string) (found []string) {
		var objects []string
		for _, c := range changes {
			if c.resource == without {
				objects = append(objects, c.after)
			} else {
				objects = append(objects, c.before)
			}
		}
		for _, p := range reportOf(t, scantest.Source(objects...)).Paths {
			found = append(found, p.From.String()+" "+string(p.To))
		}
		return found
	}
	var objects []string
	for _, c := range changes {
		objects = append(objects, c.before)
	}
	report := reportOf(t, scantest.Source(objects...))
	var named []string
	for _, cut := range report.Cuts {
		named = append(named, cut.Resource.String())
		left := ends(cut.Resource.String())
		if gone := slices.DeleteFunc(ends("nothing"), func(end string) bool { return slices.Contains(left, end) }); len(gone) != cut.Paths {
			t.Errorf("%s claims %d paths, and removes %q", cut.Resource, cut.Paths, gone)
		}
	}
	// Neither bo's bindings nor cy's two that read are cuts, as each has another to stand in for it.
	want := []string{"ClusterRoleBinding boss", "Deployment ops/web", "RoleBinding lab/ada", "RoleBinding ops/cy-1", "Namespace lab", "Deployment infra/driver"}
	if !slices.Equal(named, want) {
		t.Errorf("the cuts are %q, want %q", named, want)
	}
}
