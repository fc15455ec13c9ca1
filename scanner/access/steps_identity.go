package access

import (
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubeassay/assay/scanner/access/graph"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
)

// allSecrets is a role that is that goal in itself.
func allSecrets(b *builder, v graph.Vertex, g grant) {
	b.stepsFor("grant", v, g, readSecrets, func(p *permit) []graph.Vertex {
		if p.names.All && g.scope.isWide() {
			return []graph.Vertex{b.goals[finding.Secrets]}
		}
		return nil
	})
}

// accountsIn gives the sets of accounts in an index that a permit is for, with the sentence that ends the step.
func (b *builder) accountsIn(x index[rbac.Subject], s scope, names rbac.Names, format string) []graph.Vertex {
	return setsOf(b, format, x, s, names, func(v graph.Vertex, account rbac.Subject) {
		b.thenBecome(v, account, format)
	})
}

// tokenRequest is asking the API server for an account's token.
func tokenRequest(b *builder, v graph.Vertex, g grant) {
	b.stepsFor("token-request", v, g, requestTokens, func(p *permit) []graph.Vertex {
		return b.accountsIn(b.accounts, g.scope, p.names, "That gives a token of %s.")
	})
}

// makeAccount is creating an account that a binding names and that does not exist, and then using it.
func makeAccount(b *builder, h *holder) {
	if len(b.missingAccounts) == 0 {
		return
	}
	creates := where(h.having(createAccounts), func(way held) bool {
		return slices.ContainsFunc(placesOf(way.scope, way.names), func(p place) bool { return len(b.missingAccounts[p]) > 0 })
	})
	if len(creates) == 0 {
		return
	}
	use := func(step string, ways []held) {
		forPairs(creates, ways, func(both scope, first held, others []held) {
			for _, to := range b.accountsIn(b.missingAccounts, both, first.names, "%s does not exist, and has its bindings' rights once it does.") {
				b.jointStep(step, h, to, nil, first, others)
			}
		})
	}
	use("workload", b.workloadRights(h))
	use("token-request", where(h.having(requestTokens), func(way held) bool { return way.names.All }))
}

// impersonate is acting as an account or a User.
func impersonate(b *builder, v graph.Vertex, g grant) {
	b.stepsFor("impersonate", v, g, impersonateAccounts, func(p *permit) []graph.Vertex {
		return slices.Concat(
			b.accountsIn(b.accounts, g.scope, p.names, "That includes %s."),
			b.accountsIn(b.missingAccounts, g.scope, p.names, "That includes %s, which need not exist."),
			[]graph.Vertex{b.accountGroupsIn(g.scope)})
	})
	b.stepsFor("impersonate", v, g, impersonateUsers, func(p *permit) []graph.Vertex { return b.named(rbacv1.UserKind, p.names) })
}

// accountGroupsIn gives the vertex of the groups that a scope's accounts are in, whatever their names.
func (b *builder) accountGroupsIn(s scope) graph.Vertex {
	where := everythingIn(s)
	return b.set("groups of accounts", where, func(v graph.Vertex) {
		groups := []rbac.Subject{rbac.Group(serviceaccount.MakeNamespaceGroupName(where.namespace))}
		if s.isWide() {
			groups = slices.DeleteFunc(slices.Clone(b.resolver.Identities()), func(subject rbac.Subject) bool {
				return subject.IsAccount() || subject.Home() == ""
			})
			groups = append(groups, rbac.Group(serviceaccount.AllServiceAccountsGroup))
		}
		for _, group := range groups {
			b.thenBecome(v, group, "Such an account need not exist, and is in %s.")
		}
	})
}

// impersonateGroup also needs someone to be, as a request cannot be made by a group alone.
func impersonateGroup(b *builder, h *holder) {
	for _, first := range h.having(impersonateGroups) {
		someone := ownFirst(slices.Concat(h.having(impersonateUsers), h.having(impersonateAccounts)))
		for _, to := range b.named(rbacv1.GroupKind, first.names) {
			b.jointStep("impersonate", h, to, nil, first, someone)
		}
	}
}

// named gives the sets of Users or Groups that have some names.
func (b *builder) named(kind string, names rbac.Names) []graph.Vertex {
	var sets []graph.Vertex
	for _, where := range placesOf(cluster, names) {
		sets = append(sets, b.set(kind, where, func(v graph.Vertex) {
			subjects := []rbac.Subject{{Kind: kind, Name: where.name}}
			if where.name == "" {
				subjects = append([]rbac.Subject{rbac.Group(user.SystemPrivilegedGroup)}, b.resolver.Identities()...)
			}
			for _, subject := range subjects {
				// The right on users never covers an account's user name.
				if subject.Identity().Kind == kind {
					b.thenBecome(v, subject, "That includes %s.")
				}
			}
		}))
	}
	return sets
}

// certificate is having a client certificate signed, in any name that the signer allows.
func certificate(b *builder, h *holder) {
	anyone := func() graph.Vertex {
		return b.set("certified", place{}, func(v graph.Vertex) {
			for _, subject := range b.resolver.Identities() {
				if !subject.IsMasters() { // An admission plug-in refuses that group.
					b.thenBecome(v, subject, "A certificate can be in the name of %s.")
				}
			}
		})
	}
	for _, first := range h.having(approveForSigners) {
		if first.names.Has(certificatesv1.KubeAPIServerClientSignerName) || first.names.Has("kubernetes.io/*") {
			b.jointStep("certificate", h, anyone(), nil, first, h.having(createCertificateRequests), h.having(writeApprovals))
		}
	}
}
