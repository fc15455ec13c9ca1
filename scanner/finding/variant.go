package finding

import "strings"

// A variant is the overlay or release that made an object, where several make one of that name. It is
// a path that starts with "./", and is part of the instance, so that the findings of each stay apart.

// WithVariant gives the instance of a finding on a variant of an object.
func WithVariant(instance, variant string) string {
	if instance == "" || variant == "" {
		return instance + variant
	}
	return instance + "@" + variant
}

// SplitVariant undoes WithVariant.
func SplitVariant(joined string) (instance, variant string) {
	if strings.HasPrefix(joined, "./") {
		return "", joined
	}
	if i := strings.Index(joined, "@./"); i >= 0 {
		return joined[:i], joined[i+1:]
	}
	return joined, ""
}

// WithoutVariant gives the identity that the finding has while only one build makes its object.
func (k Key) WithoutVariant() Key {
	k.Instance, _ = SplitVariant(k.Instance)
	return k
}
