package report

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
)

// Kubectl is a shell command on one object. It names the version, as a patch fits only that.
// Without a context it is for the kubeconfig's current one.
func Kubectl(context, verb string, r finding.Resource, arguments ...string) string {
	kind := schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)
	resource := strings.ToLower(kind.Kind)
	if kind.Group != "" {
		resource += "." + kind.Version + "." + kind.Group
	}
	words := []string{"kubectl", verb}
	if context != "" {
		words = append(words, shellWord("--context="+Printable(context)))
	}
	if r.Namespace != "" {
		words = append(words, "-n", shellWord(Printable(r.Namespace)))
	}
	words = append(words, shellWord(Printable(resource+"/"+r.Name)))
	for _, argument := range arguments {
		words = append(words, shellWord(argument))
	}
	return strings.Join(words, " ")
}

// shellWord quotes text so that a POSIX shell reads it as one word.
func shellWord(text string) string {
	if regexp.MustCompile(`^[\w./:=-]+$`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
