package clusterpolicy

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/match"
)

// exception is a PolicyException. With exclusions, it takes only those out of a podSecurity rule.
type exception struct {
	finding.Exception
	document *document.Document
	// ruleNames has the wildcards for each policy's name.
	ruleNames  map[string][]string
	criteria   match.All
	conditions *conditions
	exclusions []exclusion
}

type exceptionDocument struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		Background *bool `json:"background"`
		Match      struct {
			Any []filterSpec `json:"any"`
			All []filterSpec `json:"all"`
		} `json:"match"`
		Conditions any `json:"conditions"`
		Exceptions []struct {
			PolicyName string   `json:"policyName"`
			RuleNames  []string `json:"ruleNames"`
		} `json:"exceptions"`
		PodSecurity []exclusion `json:"podSecurity"`
	} `json:"spec"`
}

// Described is the exception as reports show it.
func (e *exception) Described() finding.Exception { return e.Exception }

func (l *Language) compileException(d *document.Document) (*exception, error) {
	c := l.newCompiler()
	var given exceptionDocument
	c.fail("", policy.Decode(d, &given))
	spec := given.Spec
	e := &exception{document: d, ruleNames: map[string][]string{}, exclusions: spec.PodSecurity}
	e.Exception = finding.Exception{Name: policy.NameOf(d), Reason: "Kyverno PolicyException"}
	if len(spec.Exceptions) == 0 {
		c.failf("spec.exceptions", "name at least one policy")
	}
	for i, named := range spec.Exceptions {
		if named.PolicyName == "" || len(named.RuleNames) == 0 {
			c.failf(fmt.Sprintf("spec.exceptions[%d]", i), "it needs a policyName and ruleNames")
		}
		e.ruleNames[named.PolicyName] = append(e.ruleNames[named.PolicyName], named.RuleNames...)
	}
	alternatives := c.alternatives("spec.match", matchSpec{Any: spec.Match.Any, All: spec.Match.All}, true)
	if len(alternatives) == 0 {
		c.failf("spec.match", "it is empty, so it matches nothing")
	}
	e.criteria = match.All{criterionOf("match", alternatives)}
	if spec.Background != nil && !*spec.Background {
		e.criteria = append(e.criteria, match.Criterion{Miss: "background", Holds: func(in *policy.Input) (bool, error) { return in.Object.Request() != nil, nil }})
	}
	e.conditions = c.conditions("spec.conditions", spec.Conditions)
	e.conditions.hasAny = len(e.conditions.any) > 0 // Unlike in a rule, an empty list is none.
	c.checkExclusions("spec.podSecurity", spec.PodSecurity)
	return e, c.err
}

// exceptionsFor goes by the name that Kyverno gives a rule, which for a copy starts with autogen-.
func exceptionsFor(all []*exception, policyName, ruleName string) []*exception {
	return slices.DeleteFunc(slices.Clone(all), func(e *exception) bool { return !anyWildcard(e.ruleNames[policyName], ruleName) })
}

// excepting finds the exception that covers the rule's outcome, or the offenses of a podSecurity rule.
// One whose conditions fail excepts nothing.
func (e *evaluation) excepting(s *scope, offenses []offense) *finding.Exception {
	var first *exception
	var exclusions []exclusion
	for _, each := range e.rule.exceptions {
		if _, matched := each.criteria.Check(e.in); !matched {
			continue
		}
		if met, _, _ := e.meets(each.conditions, s); !met {
			continue
		}
		if len(each.exclusions) == 0 || e.rule.podSecurity == nil {
			return &each.Exception
		}
		first = cmp.Or(first, each)
		exclusions = append(exclusions, each.exclusions...)
	}
	if first == nil || len(offenses) == 0 {
		return nil
	}
	pod, _ := podOf(e.in) // It has offended, so it was decoded.
	if len(e.exclude(pod, offenses, exclusions)) > 0 {
		return nil
	}
	return &first.Exception
}
