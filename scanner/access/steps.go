package access

import (
	"github.com/kubeassay/assay/scanner/access/graph"
)

// To add a step, write a function that adds its edges, and list it here. Of equally short paths,
// that through the earlier step is shown.

// podSteps lead on from inside a pod, given the nodes that it can be on.
func podSteps() []func(*builder, graph.Vertex, *pod, *placement) {
	return []func(*builder, graph.Vertex, *pod, *placement){privileged, capability, hostMounts}
}

// grantSteps need only one right.
func grantSteps() []func(*builder, graph.Vertex, grant) {
	return []func(*builder, graph.Vertex, grant){
		allSecrets, workload, enter, ephemeral, tokenRequest, readTokenSecret, impersonate, kubelet, webhook,
	}
}

// holderSteps need several rights, which may come from several roles.
func holderSteps() []func(*builder, *holder) {
	return []func(*builder, *holder){makeTokenSecret, makeAccount, impersonateGroup, bind, escalate, certificate, volume, lift}
}
