package kyverno

import (
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// generated is a copy of a pod policy for some of the pods' controllers.
type generated struct {
	constraints *admissionv1.MatchResources
	spec        celeval.Spec
}

// autogen makes Kyverno's copies of a policy that is for pods alone. Nil controllers are all.
func autogen(constraints *admissionv1.MatchResources, controllers []string, spec celeval.Spec) []generated {
	selector := constraints.ObjectSelector
	if len(constraints.ResourceRules) != 1 || len(constraints.ExcludeResourceRules) > 0 || selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0 {
		return nil
	}
	pods := constraints.ResourceRules[0]
	if len(pods.ResourceNames) > 0 || !slices.Equal(pods.APIGroups, []string{""}) || !slices.Equal(pods.APIVersions, []string{"v1"}) || !slices.Equal(pods.Resources, []string{"pods"}) {
		return nil
	}
	var copies []generated
	byTemplate := map[string]*admissionv1.MatchResources{}
	for _, workload := range snapshot.Workloads() {
		resource := strings.ToLower(workload.Kind) + "s"
		// Kyverno leaves out the core group's kinds.
		if workload.Group == "" || controllers != nil && !slices.Contains(controllers, resource) {
			continue
		}
		template := strings.Join(workload.PodPath, ".")
		if byTemplate[template] == nil {
			byTemplate[template] = &admissionv1.MatchResources{NamespaceSelector: constraints.NamespaceSelector}
			copies = append(copies, generated{byTemplate[template], rewrite(spec, template)})
		}
		rule := pods
		rule.Rule = admissionv1.Rule{APIGroups: []string{workload.Group}, APIVersions: []string{"v1"}, Resources: []string{resource}}
		byTemplate[template].ResourceRules = append(byTemplate[template].ResourceRules, rule)
	}
	return copies
}

// rewrite aims expressions at a template by replacing text, as Kyverno does, so that the verdicts
// are Kyverno's also where that misses a spelling such as object.?spec.
func rewrite(spec celeval.Spec, template string) celeval.Spec {
	pattern := regexp.MustCompile(`(oldO|o)bject\.(spec|metadata\.namespace\b|metadata)`)
	aim := func(expression *string) {
		*expression = pattern.ReplaceAllStringFunc(*expression, func(found string) string {
			if strings.HasSuffix(found, ".namespace") {
				return found
			}
			return strings.Replace(found, ".", "."+template+".", 1)
		})
	}
	spec = celeval.Spec{Variables: slices.Clone(spec.Variables), MatchConditions: slices.Clone(spec.MatchConditions), Validations: slices.Clone(spec.Validations)}
	for i := range spec.Variables {
		aim(&spec.Variables[i].Expression)
	}
	for i := range spec.MatchConditions {
		aim(&spec.MatchConditions[i].Expression)
	}
	for i := range spec.Validations {
		aim(&spec.Validations[i].Expression)
		aim(&spec.Validations[i].MessageExpression)
	}
	return spec
}
