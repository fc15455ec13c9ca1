package stored

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/credential"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Placeholder stands in a stored object for each text that was withheld.
const Placeholder = "(withheld)"

// longestAnnotation is the most bytes of an annotation that are stored.
const longestAnnotation = 256

// isNeverStored is true for Secrets, and for other scanners' reports, which are findings already.
func isNeverStored(t *snapshot.Type) bool {
	return t.IsSecret() || slices.Contains([]string{"aquasecurity.github.io", "wgpolicyk8s.io", "openreports.io"}, t.Group)
}

// isKnown is true for the kinds of which assay knows where a credential can be: Kubernetes' own,
// workloads, policies, and those that the built-in checks are written for.
func isKnown(t *snapshot.Type) bool {
	switch t.Group {
	case "kubeassay.io", "kyverno.io", "policies.kyverno.io", "gateway.networking.k8s.io", "route.openshift.io":
		return true
	case "cilium.io", "projectcalico.org", "crd.projectcalico.org":
		return strings.HasSuffix(t.Kind, "NetworkPolicy")
	case "cluster.x-k8s.io":
		return t.Kind == "ClusterClass"
	case "elbv2.k8s.aws", "eks.amazonaws.com":
		return t.Kind == "IngressClassParams"
	}
	_, isWorkload := t.PodPath()
	return isBuiltIn(t) || isWorkload || strings.HasSuffix(t.Group, ".gatekeeper.sh")
}

func isBuiltIn(t *snapshot.Type) bool { return scheme.Scheme.IsGroupRegistered(t.Group) }

// keptStatus names the fields of a type's status that assay's own checks read.
func keptStatus(t *snapshot.Type) []string {
	switch t.GroupResource.String() {
	case "nodes":
		return []string{"nodeInfo"}
	case "services":
		return []string{"loadBalancer"}
	case "persistentvolumes", "namespaces":
		return []string{"phase"}
	}
	return nil
}

// withholder takes out of one decoded object what must not be stored, and notes the places.
type withholder struct {
	t      *snapshot.Type
	object any
	// replica is set for a pod that stands for all that are like it.
	replica *replica
	places  []fields.Place
}

// withhold leaves only the metadata of an object unless whole is set.
func (w *withholder) withhold(whole bool) {
	w.clear(fields.Place{Path: []string{"metadata", "resourceVersion"}})
	if whole {
		w.clear(fields.Place{Path: []string{"status"}, Except: keptStatus(w.t)})
	} else {
		w.clear(fields.Place{Except: []string{"apiVersion", "kind", "metadata"}})
	}
	if w.replica != nil {
		w.clear(fields.Place{Path: []string{"metadata", "creationTimestamp"}})
	}
	if w.replica != nil && w.replica.terminating {
		w.clear(fields.Place{Path: []string{"metadata", "deletionTimestamp"}})
	}
	isCustom := !isBuiltIn(w.t)
	fields.Rewrite(w.object, func(path []string, text string) string {
		standIn, differs := w.replica.standIn(path, text)
		if !differs && !w.mayBeCredential(path, text, isCustom) {
			return text
		}
		if !slices.ContainsFunc(w.places, func(p fields.Place) bool { return slices.Equal(p.Path, path) }) {
			w.places = append(w.places, fields.Place{Path: slices.Clone(path)})
		}
		return standIn
	})
	slices.SortFunc(w.places, func(a, b fields.Place) int { return slices.Compare(a.Path, b.Path) })
}

func (w *withholder) clear(place fields.Place) {
	// Maps and lists may lack a status now and have one later, which must not count as a change.
	if fields.Clear(w.object, place) || len(place.Path) == 1 && !isBuiltIn(w.t) {
		w.places = append(w.places, place)
	}
}

// mayBeCredential errs towards withholding, since a gap does less harm than a leak.
func (w *withholder) mayBeCredential(path []string, text string, isCustom bool) bool {
	above := func(steps int) string {
		if steps >= len(path) {
			return ""
		}
		return path[len(path)-1-steps]
	}
	key := above(0)
	parent := above(1)
	switch {
	case parent == "annotations":
		return isSensitiveAnnotation(key, text)
	case parent == "labels" || parent == "matchLabels" || parent == "selector" || parent == "nodeSelector":
		return false
	case w.t.Group == rbacv1.GroupName: // The resolver needs every name as it is.
		return false
	case key == "value" && holdsSettings(above(2)), holdsSettings(parent), isCustom && holdsSettings(key):
		return true
	case isCustom && (isSentWithRequests(path) || parent == "tls" && key == "key"):
		return true
	case isCustom:
		return slices.ContainsFunc(path, holdsData) || credential.IsSetting(key, text) || holdsCredential(text) || isNamedPassword(key, text)
	}
	return holdsData(path[0]) || path[0] == "parameters" || key == "parameters" || parent == "options" || parent == "volumeAttributes" || holdsCredential(text)
}

// holdsSettings is true for the keys of environment variables, commands, arguments and headers.
func holdsSettings(key string) bool {
	for _, suffix := range []string{"env", "Env", "EnvVars", "args", "Args", "command", "Command", "headers", "Headers"} {
		if strings.HasSuffix(key, suffix) {
			return true
		}
	}
	return false
}

// isSentWithRequests is true for the value of a header or a query parameter, at any depth. Routes set
// and match these, and Authorization is among them.
func isSentWithRequests(path []string) bool {
	if slices.Contains([]string{"name", "type", "headerName"}, path[len(path)-1]) {
		return false
	}
	return slices.ContainsFunc(path, func(key string) bool {
		return key == "queryParams" || strings.HasPrefix(key, "header") || strings.Contains(key, "Header")
	})
}

func holdsData(key string) bool { return key == "data" || key == "binaryData" || key == "stringData" }

// holdsCredential spares the search most texts, which are names and have none of these characters.
func holdsCredential(text string) bool {
	return strings.ContainsAny(text, " =@\n") && (len(credential.InText(text)) > 0 || mayHoldToken(text))
}

// mayHoldToken is true for an address with a user, whose name may be a token, or with a key in its query.
func mayHoldToken(text string) bool {
	return strings.Contains(text, "://") && addressWithUser.MatchString(text) || strings.Contains(text, "?") && queryWithKey.MatchString(text)
}

// isNamedPassword catches what the checks would take for the name of a Secret, and so not report.
func isNamedPassword(key, text string) bool {
	return namesCredential.MatchString(key) && !isSwitch(text)
}

var (
	namesCredential = regexp.MustCompile(`(?i)(passw(or)?d|passphrase|secret|token|credentials?|(api|access|secret|private|license).?key)$`)
	addressWithUser = regexp.MustCompile(`://[^/\s]*@`)
	queryWithKey    = regexp.MustCompile(`(?i)[?&][\w-]*(key|token|auth|pass|secret|sig)[\w-]*=[^=]`)
	// A long word of letters and digits, or a UUID, may be a token under any name.
	longWord = regexp.MustCompile(`[A-Za-z0-9+_]{20}|^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	// These are the values of the AppArmor and seccomp annotations, whose keys end in a container's name.
	securityProfile = regexp.MustCompile(`^(unconfined|runtime/default|docker/default|localhost/[\w./-]*)$`)
)

func isSensitiveAnnotation(key, text string) bool {
	switch {
	case key == corev1.LastAppliedConfigAnnotation, key == "kubernetes.io/change-cause": // The latter holds a command line.
		return true
	case isSwitch(text), isProfileAnnotation(key) && securityProfile.MatchString(text):
		return false
	case key == corev1.MirrorPodAnnotationKey && len(text) <= 64 && strings.Trim(text, "0123456789abcdef") == "": // The kubelet's hash.
		return false
	}
	return len(text) > longestAnnotation || mentionsCredential(key) || mentionsCredential(text) ||
		longWord.MatchString(text) || mayHoldToken(text) || len(credential.InText(text)) > 0
}

func mentionsCredential(text string) bool {
	text = strings.ToLower(text)
	words := []string{
		"passw", `pass"`, "pwd", "passphrase", "secret", "token", "credential", "auth", "key", "dsn", "connection", "webhook", "bearer", "basic ", "_header",
	}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

func isProfileAnnotation(key string) bool {
	return strings.Contains(key, "apparmor.security.beta.kubernetes.io/") || strings.Contains(key, "seccomp.security.alpha.kubernetes.io/")
}

func isSwitch(text string) bool { return text == "true" || text == "false" }
