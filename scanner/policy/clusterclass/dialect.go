package clusterclass

import (
	"slices"
	"strings"
)

// dialect holds what differs between the API versions.
type dialect struct {
	// ref is the field that refers to a template, and worker leads from a worker class to its refs.
	ref        string
	worker     []string
	extensions [2]string
	// emptyIsSet holds where optional strings are pointers.
	emptyIsSet bool
	// wholeSpec allows the path /spec itself.
	wholeSpec bool
	ipFamily  bool
}

func dialectOf(apiVersion string) dialect {
	if apiVersion == group+"/v1beta1" {
		return dialect{ref: "ref", worker: []string{"template"}, extensions: [2]string{"generateExtension", "validateExtension"}, emptyIsSet: true, ipFamily: true}
	}
	return dialect{ref: "templateRef", extensions: [2]string{"generatePatchesExtension", "validateTopologyExtension"}, wholeSpec: true}
}

// isSet reports whether an optional string counts as given.
func (d dialect) isSet(n node) bool { return n.text() != "" || d.emptyIsSet && n.exists() }

// hasBuiltin takes a name without its "builtin." prefix. The list depends on the release of Cluster API,
// which the object does not show, so v1beta1 has every name that a release serving it has had.
func (d dialect) hasBuiltin(name string) bool {
	var members []string
	owner, member, nested := strings.Cut(name, ".")
	switch owner {
	case "cluster":
		members = []string{
			"namespace", "uid", "network", "network.serviceDomain", "network.services", "network.pods", "topology", "topology.version",
			"topology.class", "topology.classNamespace", "topology.classRef.name", "topology.classRef.namespace",
		}
		if d.ipFamily {
			members = append(members, "network.ipFamily")
		}
	case "controlPlane":
		members = []string{"replicas", "version", "machineTemplate.infrastructureRef.name"}
	case "machineDeployment", "machinePool":
		members = []string{"class", "replicas", "topologyName", "version", "bootstrap.configRef.name", "infrastructureRef.name"}
	default:
		return false
	}
	return !nested || slices.Contains(append(members, "name", "metadata.labels", "metadata.annotations"), member)
}
