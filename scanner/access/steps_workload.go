package access

import (
	"slices"

	"github.com/kubeassay/assay/scanner/access/graph"
	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
)

// stepsFor adds a step from a grant to each set that one of its rights opens.
func (b *builder) stepsFor(name string, v graph.Vertex, g grant, r right, sets func(*permit) []graph.Vertex) {
	permits := g.permitsFor(r)
	for i := range permits {
		p := &permits[i]
		for _, to := range sets(p) {
			b.step(name, v, to, func(t *text) { t.sayCan(p, g.scope) })
		}
	}
}

// workload is creating pods, or changing a controller's template, which chooses their account and volumes.
func workload(b *builder, v graph.Vertex, g grant) {
	if permits := g.permitsFor(createWorkloads); len(permits) > 0 {
		say := func(t *text) { t.sayCan(&permits[0], g.scope) }
		for _, to := range setsOf(b, "namespaces", b.namespaces, g.scope, rbac.Names{All: true}, func(v graph.Vertex, n *inventory.Namespace) {
			b.then(v, b.podsIn(n), nil)
		}) {
			b.step("workload", v, to, say)
		}
		if g.scope.isWide() {
			b.step("workload", v, b.goals[finding.Secrets], func(t *text) {
				say(t)
				t.say("A pod can mount any Secret of its namespace.")
			})
		}
		return // Changing a controller there would give no more.
	}
	b.stepsFor("workload", v, g, writeControllers, func(p *permit) []graph.Vertex {
		return setsOf(b, p.resource.String(), b.controllers[p.resource], g.scope, p.names, func(v graph.Vertex, c controller) {
			b.then(v, b.podsIn(c.namespace), func(t *text) { t.say("That changes the pods of %s.", c.Owner) })
		})
	})
}

// podsIn gives the vertex of someone who decides what a pod in a namespace is like.
func (b *builder) podsIn(namespace *inventory.Namespace) graph.Vertex {
	return b.set("pods in", place{namespace: namespace.Name}, func(v graph.Vertex) {
		for _, account := range b.accounts[place{namespace: namespace.Name}] {
			b.thenBecome(v, account, "A pod can run as %s.")
		}
		if !namespace.Confines() {
			b.then(v, b.rootOn(b.nodes.anywhere), func(t *text) {
				t.say("%s enforces no Pod Security level, so a pod there can be root on any node.", namespace.Resource())
			}, b.changes.ofEnforcing(namespace)...)
		}
	})
}

// workloadRights lists the ways in which a holder has the step workload, each in the scope where it does.
func (b *builder) workloadRights(h *holder) []held {
	ways := h.having(createWorkloads)
	for _, way := range h.having(writeControllers) {
		if len(way.permitsFor(createWorkloads)) > 0 {
			continue
		}
		for _, place := range placesOf(way.scope, way.names) {
			for _, c := range b.controllers[way.resource][place] {
				there := way
				there.scope = scope(c.namespace.Name)
				ways = append(ways, there)
			}
		}
	}
	for _, way := range h.having(changeMutatingWebhooks) {
		for _, namespace := range b.Namespaces {
			if len(namespace.Workloads) > 0 {
				way.scope = scope(namespace.Name)
				ways = append(ways, way)
			}
		}
	}
	return ownFirst(slices.Compact(ways))
}

// enter is running a command in a pod, or replacing its image.
func enter(b *builder, v graph.Vertex, g grant) {
	through := func(r right, what, format string, allows func(*pod) bool) {
		b.stepsFor("enter", v, g, r, func(permit *permit) []graph.Vertex {
			return setsOf(b, what, b.pods, g.scope, permit.names, func(v graph.Vertex, p *pod) {
				if allows(p) {
					b.then(v, b.inside(p), func(t *text) { t.say(format, p.owner) })
				}
			})
		})
	}
	through(execInPods, "pods to exec in", "That runs commands in %s.", func(*pod) bool { return true })
	through(attachToPods, "pods to attach to", "%s takes input from whoever attaches.", func(p *pod) bool { return p.Stdin })
	through(writePods, "pods to write", "That can replace an image of %s.", func(p *pod) bool { return p.MeetsEnforced })
}

// ephemeral is adding a container to a running pod, which Pod Security judges as a whole again.
func ephemeral(b *builder, v graph.Vertex, g grant) {
	b.stepsFor("ephemeral", v, g, addEphemeralContainers, func(permit *permit) []graph.Vertex {
		return setsOf(b, "pods to add to", b.pods, g.scope, permit.names, func(v graph.Vertex, p *pod) {
			if p.MeetsEnforced {
				b.then(v, b.tokensOf(p), func(t *text) { t.say("That adds a container to %s.", p.owner) })
			}
			if !p.namespace.Confines() {
				b.then(v, b.rootOn(b.nodes.placementOf(p)), func(t *text) {
					t.say("%s enforces no Pod Security level, so a container added to %s can be root on its node.", p.namespace.Resource(), p.owner)
				}, b.changes.ofEnforcing(p.namespace)...)
			}
		})
	})
}

// kubelet is the kubelet's own API, which runs commands in any pod on its node.
func kubelet(b *builder, v graph.Vertex, g grant) {
	b.stepsFor("kubelet", v, g, proxyToNodes, func(p *permit) []graph.Vertex {
		if p.names.All {
			return []graph.Vertex{b.podsOn(b.nodes.anywhere)}
		}
		var sets []graph.Vertex
		for _, name := range p.names.Only {
			if node := b.nodes.named(name); node != nil {
				sets = append(sets, b.podsOn(node))
			}
		}
		return sets
	})
}

// podsOn gives the vertex of someone who can enter every pod on one node, or on all. A pod that is
// entered on one node gives root on that node alone.
func (b *builder) podsOn(node *placement) graph.Vertex {
	return b.set("pods on", place{name: node.key}, func(v graph.Vertex) {
		seen := map[*placement]bool{}
		for _, group := range node.neighbours {
			for _, on := range group.placements {
				if !seen[on] {
					seen[on] = true
					b.enterAll(v, on, node)
				}
			}
		}
	})
}

func (b *builder) enterAll(v graph.Vertex, placed, node *placement) {
	say := func(p *pod) func(*text) {
		return func(t *text) { t.say("That runs commands in the node's pods, such as %s.", p.owner) }
	}
	if node == b.nodes.anywhere {
		for _, p := range placed.pods {
			b.then(v, b.inside(p), say(p))
		}
		return
	}
	b.then(v, b.set("tokens of pods placed", place{name: placed.key}, func(v graph.Vertex) {
		for _, p := range placed.pods {
			b.then(v, b.tokensOf(p), say(p))
		}
	}), nil)
	for _, p := range placed.pods {
		if !p.MeetsBaseline || len(b.hostMountsOf(p)) > 0 { // No other pod has a way to its node.
			b.then(v, b.set("pod on", place{node.key, p.id}, func(v graph.Vertex) { b.addPodSteps(v, p, node) }), say(p))
		}
	}
}

// webhook is being sent every object on its way in.
func webhook(b *builder, v graph.Vertex, g grant) {
	secrets := func(*permit) []graph.Vertex {
		return []graph.Vertex{b.set("written Secrets", place{}, func(v graph.Vertex) {
			b.then(v, b.goals[finding.Secrets], func(t *text) { t.say("A webhook sees every Secret as it is written.") })
		})}
	}
	b.stepsFor("webhook", v, g, changeValidatingWebhooks, secrets)
	b.stepsFor("webhook", v, g, changeMutatingWebhooks, func(p *permit) []graph.Vertex {
		return append(secrets(p), b.set("new pods", place{}, func(v graph.Vertex) {
			for _, namespace := range b.Namespaces {
				if len(namespace.Workloads) > 0 {
					b.then(v, b.podsIn(namespace), func(t *text) { t.say("A webhook can change the new pods in %s.", namespace.Resource()) })
				}
			}
		}))
	})
}

// volume is a PersistentVolume of the node's files, which Pod Security never sees.
func volume(b *builder, h *holder) {
	for _, first := range h.having(createVolumes) {
		result := func(t *text) { t.say("A new volume can hold any node's files, whatever Pod Security enforces.") }
		b.jointStep("volume", h, b.rootOn(b.nodes.anywhere), result, first, b.workloadRights(h))
	}
}

// lift is taking the Pod Security label off a namespace in which one runs pods.
func lift(b *builder, h *holder) {
	var workloads []held
	for _, first := range h.having(writeNamespaces) {
		if workloads == nil {
			workloads = b.workloadRights(h)
		}
		isWritable := func(namespace string) bool { return first.scope.covers(namespace) && first.names.Has(namespace) }
		there := where(workloads, func(way held) bool {
			if !way.scope.isWide() {
				return isWritable(string(way.scope))
			}
			return slices.ContainsFunc(b.Namespaces, func(n *inventory.Namespace) bool { return isWritable(n.Name) })
		})
		result := func(t *text) {
			t.say("Without the namespace's Pod Security label, a pod there can be root on any node.")
		}
		b.jointStep("lift", h, b.rootOn(b.nodes.anywhere), result, first, there)
	}
}
