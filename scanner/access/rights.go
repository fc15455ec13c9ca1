package access

import (
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/access/rbac"
)

// right is something that a step needs: any of some verbs on any of some resources.
type right uint8

const (
	readSecrets right = iota
	createSecrets
	deleteSecrets
	createWorkloads
	writeControllers
	execInPods
	attachToPods
	writePods
	addEphemeralContainers
	createAccounts
	requestTokens
	impersonateAccounts
	createRoleBindings
	writeRoleBindings
	bindRoles
	createRoles
	writeRoles
	escalateRoles
	// A RoleBinding grants these two inside its namespace, although their resources are cluster-scoped.
	bindClusterRoles
	writeNamespaces
	// A RoleBinding cannot grant any of the following.
	impersonateUsers
	impersonateGroups
	createClusterRoleBindings
	writeClusterRoleBindings
	writeClusterRoles
	escalateClusterRoles
	createCertificateRequests
	writeApprovals
	approveForSigners
	proxyToNodes
	changeMutatingWebhooks
	changeValidatingWebhooks
	createVolumes
	rightCount

	firstClusterScoped = impersonateUsers
)

// definition is the verbs and resources of a right.
type definition struct {
	verbs     []string
	resources []rbac.Resource
}

// definitions takes the API server's minor version, which is 0 where it is not known.
func definitions(minor int) [rightCount]definition {
	const (
		write       = "update patch"
		controllers = "deployments.apps daemonsets.apps statefulsets.apps replicasets.apps cronjobs.batch replicationcontrollers"
		ofRBAC      = ".rbac.authorization.k8s.io"
		ofAdmission = ".admissionregistration.k8s.io"
		requests    = "certificatesigningrequests.certificates.k8s.io"
	)
	connect := "create"
	if minor < 35 { // Until then, a WebSocket needed only get.
		connect += " get"
	}
	define := func(verbs, resources string) definition {
		d := definition{verbs: strings.Fields(verbs)}
		for resource := range strings.FieldsSeq(resources) {
			d.resources = append(d.resources, rbac.ParseResource(resource))
		}
		return d
	}
	return [rightCount]definition{
		readSecrets:               define("get list watch patch deletecollection", "secrets"), // Each reply holds the data.
		createSecrets:             define("create", "secrets"),
		deleteSecrets:             define("delete deletecollection", "secrets"),
		createWorkloads:           define("create", "pods jobs.batch "+controllers),
		writeControllers:          define(write, controllers),
		execInPods:                define(connect, "pods/exec"),
		attachToPods:              define(connect, "pods/attach"),
		writePods:                 define(write, "pods"),
		addEphemeralContainers:    define(write, "pods/ephemeralcontainers"),
		createAccounts:            define("create", "serviceaccounts"),
		requestTokens:             define("create", "serviceaccounts/token"),
		impersonateAccounts:       define("impersonate", "serviceaccounts"),
		createRoleBindings:        define("create", "rolebindings"+ofRBAC),
		writeRoleBindings:         define(write, "rolebindings"+ofRBAC),
		bindRoles:                 define("bind", "roles"+ofRBAC),
		createRoles:               define("create", "roles"+ofRBAC),
		writeRoles:                define(write, "roles"+ofRBAC),
		escalateRoles:             define("escalate", "roles"+ofRBAC),
		bindClusterRoles:          define("bind", "clusterroles"+ofRBAC),
		writeNamespaces:           define(write, "namespaces namespaces/status namespaces/finalize"),
		impersonateUsers:          define("impersonate", "users"),
		impersonateGroups:         define("impersonate", "groups"),
		createClusterRoleBindings: define("create", "clusterrolebindings"+ofRBAC),
		writeClusterRoleBindings:  define(write, "clusterrolebindings"+ofRBAC),
		writeClusterRoles:         define(write, "clusterroles"+ofRBAC),
		escalateClusterRoles:      define("escalate", "clusterroles"+ofRBAC),
		createCertificateRequests: define("create", requests),
		writeApprovals:            define(write, requests+"/approval"),
		approveForSigners:         define("approve", "signers.certificates.k8s.io"),
		proxyToNodes:              define("get create", "nodes/proxy"),
		changeMutatingWebhooks:    define("create "+write, "mutatingwebhookconfigurations"+ofAdmission),
		changeValidatingWebhooks:  define("create "+write, "validatingwebhookconfigurations"+ofAdmission),
		createVolumes:             define("create", "persistentvolumes"),
	}
}

// permit is one verb on one resource, by which a role has a right.
type permit struct {
	right    right
	verb     string
	resource rbac.Resource
	names    rbac.Names
}

// String reads as what someone can do: "patch deployments.apps", or "get certain secrets".
func (p *permit) String() string {
	resource := p.resource
	resource.Group = ""
	if p.names.All {
		return p.verb + " " + resource.String()
	}
	return p.verb + " certain " + resource.String()
}

// powers are the rights that one role has.
type powers struct {
	role       rbac.Ref
	everything bool
	// permits is sorted by right.
	permits []permit
	// has holds a bit for each right.
	has uint64
}

func powersOf(role *rbac.Role, defined *[rightCount]definition) *powers {
	p := &powers{role: role.Ref, everything: role.Rules.AllowEverything()}
	for r := range rightCount {
		for _, resource := range defined[r].resources {
			for _, verb := range defined[r].verbs {
				names := role.Rules.Names(verb, resource)
				if !names.Empty() {
					p.permits = append(p.permits, permit{r, verb, resource, names})
					p.has |= 1 << r
				}
				if names.All {
					break
				}
			}
		}
	}
	return p
}

// scope is where a grant holds: in one namespace, or one of these.
type scope string

const (
	cluster scope = ""
	// everyNamespace is what RoleBindings in all of them would grant.
	everyNamespace scope = "*"
)

func (s scope) isWide() bool { return s == cluster || s == everyNamespace }

func (s scope) covers(namespace string) bool { return s.isWide() || string(s) == namespace }

// grant is a role in a scope.
type grant struct {
	*powers
	scope scope
}

func (g grant) isClusterAdmin() bool { return g.everything && g.scope == cluster }

// permitsFor lists the ways in which a grant gives a right.
func (g grant) permitsFor(r right) []permit {
	if g.has&(1<<r) == 0 || r >= firstClusterScoped && g.scope != cluster {
		return nil
	}
	start := slices.IndexFunc(g.permits, func(p permit) bool { return p.right == r })
	end := start
	for end < len(g.permits) && g.permits[end].right == r {
		end++
	}
	return g.permits[start:end]
}
