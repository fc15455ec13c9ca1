package clusterpolicy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/policy/jmes"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// celCheck is validate.cel, which is the CEL of a ValidatingAdmissionPolicy.
type celCheck struct {
	*celeval.Checks
	// params is nil where it takes none.
	params *params
}

type params struct {
	admissionv1.ParamRef
	kind     schema.GroupVersionKind
	selector labels.Selector
}

// cel takes the path of the rule.
func (c *compiler) cel(path string, spec ruleSpec) *celCheck {
	given := spec.Validate.CEL
	if len(given.Expressions) == 0 {
		c.failf(path+".validate.cel", "it needs expressions")
	}
	dialect, err := c.dialect()
	if err != nil {
		c.fail(path, err)
		return nil
	}
	validations := slices.Clone(given.Expressions)
	for i := range validations {
		validations[i].Message = cmp.Or(validations[i].Message, spec.Validate.Message)
	}
	c.program = dialect.NewProgramAfter(c.program)
	checks, err := c.program.CompileChecks("", "CREATE", celeval.Spec{Variables: given.Variables, MatchConditions: spec.CELPreconditions, Validations: validations})
	if field, isField := errors.AsType[*document.FieldError](err); isField {
		names := strings.NewReplacer(".variables", "validate.cel.variables", ".matchConditions", "celPreconditions", ".validations", "validate.cel.expressions")
		field.Path = names.Replace(field.Path)
	}
	c.fail(path, err)
	return &celCheck{checks, c.params(path+".validate.cel", given)}
}

func (c *compiler) params(path string, given *celSpec) *params {
	kind, ref := given.ParamKind, given.ParamRef
	switch {
	case kind == nil && ref == nil:
		return nil
	case kind == nil || ref == nil || kind.APIVersion == "" || kind.Kind == "":
		c.failf(path, "parameters need a paramRef, and a paramKind with an apiVersion and a kind")
		return nil
	case (ref.Name == "") == (ref.Selector == nil):
		c.failf(path+".paramRef", "it needs exactly one of name and selector")
	}
	p := &params{ParamRef: *ref, kind: schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)}
	var err error
	p.selector, err = metav1.LabelSelectorAsSelector(cmp.Or(ref.Selector, &metav1.LabelSelector{}))
	c.fail(path+".paramRef.selector", err)
	return p
}

// obstacle is set where none of the expressions has a verdict on a stored object.
func (c *celCheck) obstacle() obstacle {
	if slices.ContainsFunc(c.Validations, func(v *celeval.Validation) bool { return v.Unauditable == "" }) {
		return obstacle{}
	}
	return obstacle{c.Validations[0].Unauditable, !slices.ContainsFunc(c.Validations, func(v *celeval.Validation) bool { return !v.Never })}
}

// leftOut lists, as rules, the expressions without a verdict at rest in a rule whose others have one.
func (r *rule) leftOut() []finding.Rule {
	if r.cel == nil || r.Reason != "" {
		return nil
	}
	rules := r.cel.LeftOut(r.Rule)
	for i := range rules {
		rules[i].Name = r.Name + "/" + rules[i].Name
		rules[i].FormerName = ""
		rules[i].State = finding.NotAuditable
	}
	return rules
}

func (c *celCheck) addReads(target *policy.Target, catalog *snapshot.Catalog, tenant string) []policy.Lookup {
	own := c.Target(target.Type, "", nil)
	target.VerdictFields.Add(own.VerdictFields)
	target.MessageFields.Add(own.MessageFields)
	target.LookupFields.Add(own.LookupFields)
	var lookups []policy.Lookup
	if c.ReadsNamespace() {
		lookups = policy.NamespaceLookup(catalog)
	}
	if c.params == nil {
		return lookups
	}
	target.VerdictFields.Field("metadata", "namespace")
	if t := catalog.Kind(c.params.kind.Group, c.params.kind.Kind); t != nil {
		a := address{resource: t.WithVersion(c.params.kind.Version), namespace: cmp.Or(c.params.Namespace, ownNamespace)}
		lookups = append(lookups, a.lookup(catalog, tenant)...)
	}
	return lookups
}

// checkCEL runs the expressions once for each parameter, up to the first that fails.
func (e *evaluation) checkCEL(deadline time.Time) (result outcome, overran bool) {
	c := e.rule.cel
	found, err := e.findParams(c.params)
	if err != nil {
		return failure(err), false
	}
	for _, param := range found {
		if time.Now().After(deadline) {
			e.in.DoNotReuse()
			return failure(jmes.ErrTime), true
		}
		bindings := celeval.Bindings{Input: e.in, Object: e.in.Content(), AuditOperation: c.Operation}
		if param != nil {
			bindings.Params, err = e.in.World.Content(param)
			if err != nil {
				return failure(err), false
			}
		}
		verdict := c.Evaluate(bindings, c.judge)
		switch {
		case verdict.Miss != "":
			return outcome{status: unmatched, message: verdict.Miss}, false
		case len(verdict.Violations) == 0:
		case verdict.Violations[0].Result == finding.Error:
			return outcome{status: erred, message: verdict.Violations[0].Message}, verdict.Overrun > 0
		default:
			return outcome{status: failed, message: verdict.Violations[0].Message}, verdict.Overrun > 0
		}
	}
	return outcome{status: passed}, false
}

func (c *celCheck) judge(run *celeval.Run) policy.Verdict {
	if verdict, matched := c.Admits(run); !matched {
		return verdict
	}
	return c.Validate(run.Input, celeval.First, func(i int) *policy.Violation { return run.Check(c.Validations[i]) })
}

// findParams gives one nil where the rule takes no parameters.
func (e *evaluation) findParams(p *params) ([]*snapshot.Object, error) {
	if p == nil {
		return []*snapshot.Object{nil}, nil
	}
	// The verdict depends on the kind not being served, so the lookup is recorded all the same.
	q := policy.Question{Need: snapshot.Need{GroupVersionResource: p.kind.GroupVersion().WithResource(p.kind.Kind)}, Name: p.Name}
	q.Namespace = cmp.Or(p.Namespace, e.in.Object.Namespace)
	if t := e.in.Catalog().Kind(p.kind.Group, p.kind.Kind); t != nil {
		q.GroupVersionResource = t.WithVersion(p.kind.Version)
		if t.Namespaced && q.Namespace == "" || !t.Namespaced && p.Namespace != "" {
			return nil, fmt.Errorf("the namespace of paramRef does not suit the kind %s", p.kind.Kind)
		}
	}
	found, err := e.lookUp(q)
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(slices.Clone(found), func(o *snapshot.Object) bool { return !p.selector.Matches(labels.Set(o.Labels)) })
	// To Kyverno, parameterNotFoundAction holds only for a selector.
	denies := p.ParameterNotFoundAction != nil && *p.ParameterNotFoundAction == admissionv1.DenyAction
	if len(found) == 0 && (p.Name != "" || denies) {
		return nil, fmt.Errorf("there is no parameter %s %s", p.kind.Kind, cmp.Or(p.Name, "that paramRef selects"))
	}
	return found, nil
}
