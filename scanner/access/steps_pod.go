package access

import (
	"path"
	"slices"

	"github.com/kubeassay/assay/scanner/access/graph"
	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/access/nodepath"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
)

// inside gives the vertex of someone who runs code in a pod.
func (b *builder) inside(p *pod) graph.Vertex {
	return b.set("pod", place{name: p.id}, func(v graph.Vertex) {
		b.addTokenSteps(v, p)
		b.addPodSteps(v, p, b.nodes.placementOf(p))
	})
}

func (b *builder) addPodSteps(v graph.Vertex, p *pod, on *placement) {
	for _, add := range podSteps() {
		add(b, v, p, on)
	}
}

// tokensOf gives the vertex of someone who has a pod's tokens, and nothing else of it.
func (b *builder) tokensOf(p *pod) graph.Vertex {
	return b.set("tokens of pod", place{name: p.id}, func(v graph.Vertex) { b.addTokenSteps(v, p) })
}

func (b *builder) addTokenSteps(v graph.Vertex, p *pod) {
	for _, token := range b.tokensIn(p) {
		b.step("token", v, b.identity(token.account), token.say, token.cut)
	}
}

// token is one that a pod holds.
type token struct {
	account rbac.Subject
	say     func(*text)
	cut     graph.Cut
}

func (b *builder) tokensIn(p *pod) []token {
	var tokens []token
	own := rbac.Account(p.namespace.Name, p.Account)
	automount := !b.noAutomount[own]
	if p.Automount != nil {
		automount = *p.Automount
	}
	if automount || p.ProjectsToken {
		say := func(t *text) { t.say("%s mounts a token of %s.", p.owner, own.Resource()) }
		tokens = append(tokens, token{own, say, b.changes.of(p.owner, "stop mounting its account's token", tokenChange)})
	}
	for _, name := range p.Secrets {
		for _, secret := range b.tokenSecrets[place{p.namespace.Name, name}] {
			say := func(t *text) {
				t.say("%s uses %s, a token of %s.", p.owner, secret.Resource, secret.Account.Resource())
			}
			tokens = append(tokens, token{secret.Account, say, b.changes.of(p.owner, "stop using token Secrets", tokenChange)})
		}
	}
	return tokens
}

func privileged(b *builder, v graph.Vertex, p *pod, on *placement) {
	if p.Privileged {
		say := func(t *text) { t.say("%s has a privileged container, which is root on its node.", p.owner) }
		b.step("privileged", v, b.rootOn(on), say, b.changes.of(p.owner, "run no privileged container", podChange))
	}
}

func capability(b *builder, v graph.Vertex, p *pod, on *placement) {
	has := func(name string) bool { return slices.Contains(p.Capabilities, name) }
	for _, name := range []string{"ALL", "SYS_MODULE"} {
		if has(name) {
			say := func(t *text) { t.say("%s adds the capability %s, and so can change its node's kernel.", p.owner, name) }
			b.step("capability", v, b.rootOn(on), say, b.changes.of(p.owner, "stop adding the capability "+name, podChange))
		}
	}
	for _, name := range []string{"SYS_ADMIN", "SYS_PTRACE"} {
		if p.HostPID && has(name) {
			say := func(t *text) {
				t.say("%s has hostPID and the capability %s, and so controls its node's processes.", p.owner, name)
			}
			b.step("capability", v, b.rootOn(on), say, b.changes.of(p.owner, "turn off hostPID", podChange))
		}
	}
}

// hostMount is a part of a node's files that a pod sees.
type hostMount struct {
	path     string
	writable bool
	// through is set where it comes by a claim, which Pod Security does not look into.
	through *hostVolume
}

func (b *builder) hostMountsOf(p *pod) []hostMount {
	var mounts []hostMount
	for _, mount := range p.Mounts {
		// Monitoring agents mount the whole node this way. The socket and the pods' volumes lie
		// below, but the user nobody cannot open them.
		if mount.HostPath == "/" && mount.SubPath == "" && !mount.Writable && mount.AsNobody {
			continue
		}
		if mount.HostPath != "" {
			mounts = append(mounts, hostMount{path: path.Join(mount.HostPath, mount.SubPath), writable: mount.Writable})
			continue
		}
		volumes := b.hostVolumes[p.namespace.Name]
		for i, volume := range volumes {
			if volume.claim.Name == mount.Claim || mount.ClaimPrefix != "" && inventory.IsNumbered(volume.claim.Name, mount.ClaimPrefix) {
				mounts = append(mounts, hostMount{path.Join("/", volume.HostPath, mount.SubPath), mount.Writable, &volumes[i]})
			}
		}
	}
	return mounts
}

// hostMounts adds the steps runtime-socket and host-path.
func hostMounts(b *builder, v graph.Vertex, p *pod, on *placement) {
	for _, mount := range b.hostMountsOf(p) {
		add := func(step string, to graph.Vertex, meaning string) {
			b.step(step, v, to, func(t *text) {
				t.say("%s mounts its node's %s%s.", p.owner, mount.path, meaning)
				if mount.through != nil {
					t.say("It comes through %s and %s.", mount.through.claim, mount.through.Resource)
				}
			}, b.changes.of(p.owner, "stop mounting its node's "+mount.path, podChange))
		}
		switch {
		case nodepath.HoldsRuntimeSocket(mount.path):
			add("runtime-socket", b.rootOn(on), ", where the container runtime's socket gives root even read-only")
		case mount.writable && nodepath.GivesRoot(mount.path):
			add("host-path", b.rootOn(on), " for writing, which gives root there")
		case nodepath.Holds(mount.path, nodepath.PodVolumes):
			add("host-path", b.tokensBeside(on), ", which holds the volumes of all pods there")
		}
	}
}

// rootOn gives the vertex of root on the nodes of a placement.
func (b *builder) rootOn(on *placement) graph.Vertex {
	return b.set("root on", place{name: on.key}, func(v graph.Vertex) {
		b.then(v, b.goals[finding.Node], nil)
		b.then(v, b.tokensBeside(on), nil)
	})
}

// tokensBeside gives the vertex of someone who sees the volumes of all pods on the nodes of a placement.
func (b *builder) tokensBeside(on *placement) graph.Vertex {
	return b.set("tokens beside", place{name: on.key}, func(v graph.Vertex) {
		for _, group := range on.neighbours {
			b.then(v, b.set("tokens in group", place{name: group.key}, func(v graph.Vertex) {
				for _, neighbour := range group.placements {
					b.then(v, b.nodeTokens(neighbour), nil)
				}
			}), nil)
		}
	})
}

// nodeTokens adds the step node-token, for the pods of one placement.
func (b *builder) nodeTokens(of *placement) graph.Vertex {
	return b.set("tokens placed", place{name: of.key}, func(v graph.Vertex) {
		for _, p := range of.pods {
			cost := int16(stepCost)
			if p.owner.Kind != "DaemonSet" {
				cost++ // A DaemonSet is sure to be there, so it makes the better example.
			}
			for _, token := range b.tokensIn(p) {
				say := func(t *text) {
					t.say("That node can also run %s.", p.owner)
					token.say(t)
				}
				b.graph.Add(v, edge{To: b.identity(token.account), Cost: cost, Label: link{step: "node-token", say: say}}, token.cut)
			}
		}
	})
}
