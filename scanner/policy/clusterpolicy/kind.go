package clusterpolicy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

var versionPattern = regexp.MustCompile(`^(v\d((alpha|beta)\d)?|\*)$`)

// kindSelector is an entry of `kinds`. Each part may have wildcards.
type kindSelector struct{ group, version, kind, subresource string }

// parseKind reads [[group/]version/]Kind[/subresource]. The kind is empty where the text has another form.
func parseKind(written string) kindSelector {
	parts := strings.Split(written, "/")
	last := len(parts) - 1
	parts = append(parts[:last], strings.Split(parts[last], ".")...)
	startsWithVersion := versionPattern.MatchString(parts[0])
	switch {
	case len(parts) == 1:
		return kindSelector{"*", "*", parts[0], ""}
	case len(parts) == 2 && (!startsWithVersion || parts[0] == "*" && parts[1] == strings.ToLower(parts[1])):
		return kindSelector{"*", "*", parts[0], parts[1]}
	case len(parts) == 2:
		return kindSelector{"*", parts[0], parts[1], ""}
	case len(parts) == 3 && startsWithVersion:
		return kindSelector{"*", parts[0], parts[1], parts[2]}
	case len(parts) == 3:
		return kindSelector{parts[0], parts[1], parts[2], ""}
	case len(parts) == 4:
		return kindSelector{parts[0], parts[1], parts[2], parts[3]}
	}
	return kindSelector{}
}

func (k kindSelector) hasType(t *snapshot.Type) bool {
	return wildcard(k.kind, t.Kind) && wildcard(k.group, t.Group)
}

// isStored is false where it names only subresources.
func (k kindSelector) isStored() bool { return wildcard(k.subresource, "") }

// readVersion is the version in which to read a type's stored objects, or empty where it names none of them.
func (k kindSelector) readVersion(t *snapshot.Type, catalog *snapshot.Catalog) string {
	if !k.hasType(t) || !k.isStored() {
		return ""
	}
	if !catalog.ConvertsVersions { // Each object has the version that it was written in.
		return t.Versions[0]
	}
	if i := slices.IndexFunc(t.Versions, func(version string) bool { return wildcard(k.version, version) }); i >= 0 {
		return t.Versions[i]
	}
	return ""
}

func (k kindSelector) matches(in *policy.Input) bool {
	request := in.Object.Request()
	if request == nil || request.SubResource == "" {
		return k.hasType(in.Object.Type) && k.isStored() && wildcard(k.version, in.Object.Version)
	}
	// The object of a subresource, such as a Scale, is of another kind than what the rule names.
	for _, t := range in.Catalog().Types {
		if t.Group == request.Resource.Group && t.Resource == request.Resource.Resource {
			return k.hasType(t) && wildcard(k.version, request.Resource.Version) &&
				(wildcard(k.subresource, request.SubResource) || t.IsPod() && request.SubResource == "ephemeralcontainers")
		}
	}
	return false
}
