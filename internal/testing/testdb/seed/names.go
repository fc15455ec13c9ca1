package seed

import (
	"strconv"
	"strings"

	"github.com/kubeassay/assay/scanner/finding"
)

const (
	teamNames      = "checkout payments platform search data identity"
	namespaceNames = "shop billing monitoring search analytics accounts cart ledger ingress catalog sandbox sso orders invoices logging ranking"
	workloadNames  = "api web worker gateway cache scheduler indexer exporter agent importer frontend queue proxy notifier reports sync admin"
)

// nth picks the nth word of a list, and numbers the words once the list, begun at first, runs out.
func nth(words string, n, first int) string {
	list := strings.Fields(words)
	return numbered(list[n%len(list)], (n-first)/len(list))
}

func numbered(name string, round int) string {
	if round == 0 {
		return name
	}
	return name + "-" + strconv.Itoa(round+1)
}

type check struct {
	rule                              string
	severity                          finding.Severity
	description, message, remediation string
	// path, below the pod spec, and value make the patch.
	path, value string
}

type policy struct {
	name, kind string
	checks     []check
}

// catalogue lists policies and their checks, the most often broken first.
func catalogue() []policy {
	const context = "containers/0/securityContext/"
	return []policy{
		{"pod-security", "PodSecurity", []check{
			{
				"runAsNonRoot", finding.Medium, "Containers do not run as root.", `pod or container "app" must set securityContext.runAsNonRoot=true`,
				"Set securityContext.runAsNonRoot to true.", context + "runAsNonRoot", "true",
			},
			{
				"allowPrivilegeEscalation", finding.Medium, "A process cannot gain more privileges than its parent.",
				`container "app" must set securityContext.allowPrivilegeEscalation=false`,
				"Set securityContext.allowPrivilegeEscalation to false.", context + "allowPrivilegeEscalation", "false",
			},
			{"hostPathVolumes", finding.High, "Pods do not mount the node's files.", `volume "data" is a hostPath`, "Use a persistent volume or an emptyDir.", "", ""},
			{
				"hostNamespaces", finding.High, "Pods do not share the node's namespaces.", "hostNetwork=true",
				"Remove hostNetwork, hostPID and hostIPC.", "hostNetwork", "false",
			},
			{
				"privileged", finding.Critical, "Containers are not privileged.", `container "app" must not set securityContext.privileged=true`,
				"Remove securityContext.privileged.", context + "privileged", "false",
			},
		}},
		{"resource-limits", "AuditPolicy", []check{
			{"memory-limit", finding.Low, "Containers have a memory limit.", `container "app" has no memory limit`, "Set resources.limits.memory.", "", ""},
		}},
		{"pinned-images", "AuditPolicy", []check{
			{"no-latest", finding.Medium, "Images are pinned.", `container "app" uses the tag latest`, "Name a version or a digest.", "", ""},
			{"known-registry", finding.High, "Images come from an approved registry.", `container "app" uses an image from another registry`, "Mirror the image.", "", ""},
		}},
		{"required-labels", "ValidatingAdmissionPolicy", []check{
			{"owner", finding.Info, "Workloads name their owner.", "the label owner is missing", "Add the label owner.", "", ""},
		}},
		{"service-account-tokens", "AuditPolicy", []check{
			{
				"automount", finding.Low, "Pods get an API token only if they need one.", "the default service account's token is mounted",
				"Set automountServiceAccountToken to false.", "automountServiceAccountToken", "false",
			},
		}},
	}
}
