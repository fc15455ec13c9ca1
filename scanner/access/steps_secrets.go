package access

import (
	"slices"

	"github.com/kubeassay/assay/scanner/access/graph"
	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/access/rbac"
)

// readTokenSecret is reading a Secret that holds a token.
func readTokenSecret(b *builder, v graph.Vertex, g grant) {
	b.stepsFor("token-secret", v, g, readSecrets, func(p *permit) []graph.Vertex {
		return setsOf(b, "token Secrets", b.tokenSecrets, g.scope, p.names, func(v graph.Vertex, secret *inventory.TokenSecret) {
			b.then(v, b.identity(secret.Account), func(t *text) {
				t.NeedsSecrets = true
				t.say("%s is a token of %s.", secret.Resource, secret.Account.Resource())
			})
		})
	})
}

// makeTokenSecret is creating a Secret that Kubernetes fills with a token, and reading it.
func makeTokenSecret(b *builder, h *holder) {
	creates := h.having(createSecrets)
	if len(creates) == 0 {
		return
	}
	reads := h.having(readSecrets)
	forPairs(creates, where(reads, func(way held) bool { return way.names.All }), func(in scope, first held, reads []held) {
		b.addNewTokenSecret(h, in, nil, first, reads)
	})
	if named := where(reads, func(way held) bool { return !way.names.All }); len(named) > 0 {
		replaceNamedSecret(b, h, creates, named)
		takeFreeName(b, h, creates, named)
	}
}

func (b *builder) addNewTokenSecret(h *holder, in scope, result func(*text), create held, others ...[]held) {
	for _, to := range b.accountsIn(b.accounts, in, rbac.Names{All: true}, "Kubernetes fills a new Secret with a token of %s.") {
		b.jointStep("token-secret", h, to, result, create, others...)
	}
}

// replaceNamedSecret deletes a Secret that can be read by name, as its type cannot be changed.
func replaceNamedSecret(b *builder, h *holder, creates, reads []held) {
	deletes := byScope(h.having(deleteSecrets))
	known := map[scope]usableNames{}
	forPairs(creates, reads, func(in scope, create held, reads []held) {
		if _, found := known[in]; !found {
			known[in] = findReplaceable(reads, deletes.in(in))
		}
		if usable := known[in]; create.names.All || usable.hasAny(create) {
			b.addNewTokenSecret(h, in, nil, create, usable.reads, usable.deletes)
		}
	})
}

// takeFreeName makes a Secret under a name that can be read, and that none has.
func takeFreeName(b *builder, h *holder, creates, reads []held) {
	if len(b.FreeSecrets) == 0 {
		return
	}
	filed := byScope(reads)
	known := map[scope]usableNames{}
	for _, create := range creates {
		for _, namespace := range b.namespaces[everythingIn(create.scope)] {
			in := scope(namespace.Name)
			if _, found := known[in]; !found {
				known[in] = findUsable(filed.in(in), func(name string) bool { return b.FreeSecrets.Has(namespace.Name, name) })
			}
			if usable := known[in]; create.names.All || usable.hasAny(create) {
				b.addNewTokenSecret(h, in, func(t *text) { t.NeedsSecrets = true }, create, usable.reads)
			}
		}
	}
}

// usableNames are the names under which a new Secret can be read, with the rights that this takes.
type usableNames struct {
	names          map[string]bool
	reads, deletes []held
}

func findUsable(reads []held, isUsable func(name string) bool) usableNames {
	usable := usableNames{names: map[string]bool{}}
	for _, way := range reads {
		for _, name := range way.names.Only {
			usable.names[name] = isUsable(name)
		}
	}
	usable.reads = where(reads, usable.hasAny)
	return usable
}

func findReplaceable(reads, deletes []held) usableNames {
	deletable := map[string]bool{}
	deletesAny := false
	for _, way := range deletes {
		deletesAny = deletesAny || way.names.All
		for _, name := range way.names.Only {
			deletable[name] = true
		}
	}
	usable := findUsable(reads, func(name string) bool { return deletesAny || deletable[name] })
	usable.deletes = where(deletes, func(way held) bool { return way.names.All || usable.hasAny(way) })
	return usable
}

func (u usableNames) hasAny(way held) bool {
	return slices.ContainsFunc(way.names.Only, func(name string) bool { return u.names[name] })
}
