package inventory

import (
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// FreeSecrets says which of the names that roles mention no Secret has. It holds, for each such
// name, the namespaces where it is taken.
type FreeSecrets map[string]map[string]bool

// Has reports whether a name is known to be free in a namespace.
func (f FreeSecrets) Has(namespace, name string) bool {
	takenIn, isKnown := f[name]
	return isKnown && !takenIn[namespace]
}

// freeSecrets knows of none where there are no Secrets at all, as these were then left out of the source.
func freeSecrets(secrets []*snapshot.Object, roles []*rbac.Role) FreeSecrets {
	if len(secrets) == 0 {
		return nil
	}
	free := FreeSecrets{}
	for name := range mentionedNames(roles, func(resource string) bool { return resource == "secrets" || resource == "*" }) {
		free[name] = map[string]bool{}
	}
	for _, secret := range secrets {
		if takenIn := free[secret.Name]; takenIn != nil {
			takenIn[secret.Namespace] = true
		}
	}
	return free
}
