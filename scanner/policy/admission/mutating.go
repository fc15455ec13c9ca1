package admission

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/cel"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// driftRule is the one rule of a mutating policy: its mutations chain, so they are judged together.
const driftRule = "drift"

// mutating is a MutatingAdmissionPolicy. An object that it would change has drifted.
type mutating struct {
	*bound
	mutations []mutation
	// literals are what the policy spells out.
	literals       *policy.Texts
	readsNamespace bool
}

type mutation struct {
	expression *celeval.Expression
	// merges is set for an ApplyConfiguration, and not for a JSONPatch.
	merges bool
}

func (l *Language) compileMutating(s sources) (policy.Policy, error) {
	var given admissionv1.MutatingAdmissionPolicy
	if err := policy.Decode(s.policy, &given); err != nil {
		return nil, err
	}
	spec := given.Spec
	if len(spec.Mutations) == 0 {
		return nil, document.Fieldf("spec", "it needs mutations")
	}
	if err := validateFailurePolicy(spec.FailurePolicy); err != nil {
		return nil, err
	}
	b, err := compileBound(s, l.mutating, common{
		annotations: given.Annotations, constraints: spec.MatchConstraints, paramKind: spec.ParamKind,
		Spec: celeval.Spec{Variables: spec.Variables, MatchConditions: spec.MatchConditions},
	})
	if err != nil {
		return nil, err
	}
	m := &mutating{bound: b}
	b.rule.Reason = cmp.Or(b.rule.Reason, b.checks.Unmatchable)
	for i, given := range spec.Mutations {
		compiled, err := compileMutation(b.checks.Program, fmt.Sprintf("spec.mutations[%d]", i), given)
		if err != nil {
			return nil, err
		}
		m.mutations = append(m.mutations, compiled)
		b.rule.Reason = cmp.Or(b.rule.Reason, b.checks.NotAuditable("CREATE", compiled.expression, true))
	}
	if b.checks.NeedsAuthorizer(m.expressions()...) {
		b.rule.State = finding.NotAuditable
	}
	m.literals = policy.NewTexts(b.checks.Literals())
	m.readsNamespace = b.checks.Uses(celeval.AtRest{Unknown: true}, m.expressions()...).Roots["namespaceObject"] != nil
	return policy.Bounded(m), nil
}

func compileMutation(program *celeval.Program, path string, given admissionv1.Mutation) (m mutation, err error) {
	switch {
	case given.PatchType == admissionv1.PatchTypeApplyConfiguration && given.ApplyConfiguration != nil:
		path += ".applyConfiguration.expression"
		m.merges = true
		m.expression, err = program.Compile(given.ApplyConfiguration.Expression, cel.ObjectType("Object"))
	case given.PatchType == admissionv1.PatchTypeJSONPatch && given.JSONPatch != nil:
		path += ".jsonPatch.expression"
		m.expression, err = program.Compile(given.JSONPatch.Expression, celeval.PatchType())
	default:
		return m, document.Fieldf(path+".patchType", "it must be ApplyConfiguration or JSONPatch, beside the field of that name")
	}
	if err != nil {
		return m, &document.FieldError{Path: path, Err: err}
	}
	return m, nil
}

func (m *mutating) expressions() []*celeval.Expression {
	expressions := slices.Clone(m.checks.Conditions)
	for _, mutation := range m.mutations {
		expressions = append(expressions, mutation.expression)
	}
	return expressions
}

func (m *mutating) Plan(catalog *snapshot.Catalog) policy.Plan {
	rule := m.rule
	rule.Name = driftRule
	rule.Description = cmp.Or(rule.Description, "The object lacks what the policy adds to new objects.")
	rule.Remediation = cmp.Or(rule.Remediation, "Apply the patch, or create the object again so that admission mutates it.")
	// A patch can touch any field, so verdicts are not shared.
	plan := m.plan(catalog, []finding.Rule{rule}, func(t *snapshot.Type, version string, matching *fields.Set) policy.Target {
		usage := m.checks.Uses(celeval.AtRest{Kind: t.Kind, Operation: "CREATE"}, m.expressions()...)
		return policy.Target{Type: t, Version: version, MayRead: usage.ObjectReads().Add(matching), LookupFields: usage.LookupReads()}
	})
	if len(plan.Targets) > 0 && m.readsNamespace {
		plan.Lookups = append(plan.Lookups, policy.NamespaceLookup(catalog)...)
	}
	return plan
}

// wholeObject is shared by all mutating policies that judge an input.
type wholeObject struct {
	content map[string]any
	err     error
}

func (m *mutating) Judge(in *policy.Input) policy.Verdict {
	if m.rule.Reason != "" && in.Object.Request() == nil || in.Operation() == "DELETE" {
		return policy.Miss(cmp.Or(m.rule.Reason, "a deletion cannot be mutated"))
	}
	if verdict, matched := m.constraints.Check(in); !matched {
		return verdict
	}
	whole := policy.Form(in, func(in *policy.Input) (w wholeObject) {
		w.content, w.err = snapshot.ContentOf(in.Decoded(), fields.Everything())
		return w
	})
	if whole.err != nil {
		return policy.Failed(whole.err)
	}
	verdict := m.each(in, whole.content, func(bindings celeval.Bindings) policy.Verdict { return m.checks.Evaluate(bindings, m.drift) })
	// Several bindings or parameters make one finding, which needs all of their patches.
	for i := 1; i < len(verdict.Violations); i++ {
		verdict.Violations[0].Patch = append(verdict.Violations[0].Patch, verdict.Violations[i].Patch...)
	}
	return verdict
}

// drift mutates the object, and again to see whether the policy would ever stop changing it. A
// match condition that is false is a pass, since it is how policies say "done already".
func (m *mutating) drift(run *celeval.Run) policy.Verdict {
	stored := run.Object
	once, err := m.mutate(run, stored, nil)
	if err == nil && len(once.changes) > 0 {
		twice, failure := m.mutate(run, once.object, nil)
		if failure != nil || len(twice.changes) > 0 {
			once, err = m.mutate(run, stored, alreadyMade)
		}
	}
	for _, change := range once.changes {
		err = cmp.Or(err, m.needsWithheld(run.Input, change.Path))
	}
	if err == nil && len(once.changes) == 0 {
		return policy.Verdict{}
	}
	screen := m.screen(run, stored, once.defaults)
	if err != nil {
		return policy.Verdict{Violations: []policy.Violation{{Rule: driftRule, Result: finding.Error, Message: screen.Redact(err.Error())}}}
	}
	violation := policy.Violation{Rule: driftRule, Result: finding.Fail, Message: "the policy would change the object: "}
	changes := screen.Diff(stored, once.object)
	if changes == nil {
		changes = once.changes
		violation.Message = "the policy would change the object, with values of the object's own, so there is no patch: "
	} else {
		violation.Patch = slices.Concat(changes, pinDefaults(run.Input, changes, once.object))
	}
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Op + " " + screen.Pointer(change.Path)
	}
	violation.Message += strings.Join(paths, ", ")
	return policy.Verdict{Violations: []policy.Violation{violation}}
}

// needsWithheld notes a gap where a mutation compares with, or writes over, what a stored object lacks.
func (m *mutating) needsWithheld(in *policy.Input, pointer string) error {
	if in.Object.Withheld == nil {
		return nil
	}
	reads := &fields.Set{}
	place := reads
	for _, key := range patch.Keys(pointer) {
		if _, err := strconv.Atoi(key); err == nil || key == "-" {
			place = place.Each()
		} else {
			place = place.Field(key)
		}
	}
	place.Whole()
	if err := in.Object.WithheldFrom(reads); err != nil {
		in.SetGap(policy.WithheldGap("policy "+m.name, err))
		return policy.ErrUnread
	}
	return nil
}

// screen passes what the policy, its parameter, the object's Namespace and the server's defaults wrote.
func (m *mutating) screen(run *celeval.Run, stored map[string]any, defaults []any) *policy.Screen {
	written := []any{defaults, run.Params, run.Input.Object.Namespace}
	if m.readsNamespace && run.Input.Gap() == nil {
		namespace, _ := run.Input.NamespaceContent() // The input has noted any gap.
		written = append(written, namespace)
	}
	return policy.NewScreen(stored, m.literals, policy.NewTexts(written...))
}

// pinDefaults keeps the defaults that a file's object got before its mutation, where the patched
// file would get others, as imagePullPolicy does with a new image.
func pinDefaults(in *policy.Input, changes []finding.Operation, mutated map[string]any) []finding.Operation {
	var given map[string]any
	if in.Object.Origin == nil || utiljson.Unmarshal(in.Object.Origin.JSON.Bytes(), &given) != nil {
		return nil
	}
	_, patched, err := patch.Fit(given, changes)
	if err != nil {
		return nil
	}
	content, err := in.World.RestoreContent(in.Object, patched)
	if err != nil {
		return nil
	}
	pins, _ := patch.Diff(content, mutated)
	return slices.DeleteFunc(pins, func(pin finding.Operation) bool {
		return pin.Op != patch.OpReplace || !strings.HasPrefix(pin.Path, "/spec/")
	})
}

// outcome is an object after all mutations.
type outcome struct {
	object  map[string]any
	changes []finding.Operation
	// defaults are the values that the server added to what the mutations wrote.
	defaults []any
}

// mutate applies all mutations once, with the server's defaults after each.
func (m *mutating) mutate(run *celeval.Run, before map[string]any, skip stepFilter) (outcome, error) {
	run.Rebind(func(b *celeval.Bindings) { b.Object = before })
	if verdict, matched := m.checks.Admits(run); !matched {
		if verdict.Miss == "" {
			return outcome{}, errors.New(verdict.Violations[0].Message)
		}
		return outcome{object: before}, nil
	}
	var defaults []any
	for _, mutation := range m.mutations {
		mutated, err := mutation.apply(run, func(object map[string]any, step celeval.PatchStep) bool {
			if step.Op == "test" || step.From != "" {
				_ = m.needsWithheld(run.Input, cmp.Or(step.From, step.Path)) // The input notes the gap.
			}
			return skip != nil && skip(object, step)
		})
		if err != nil {
			return outcome{}, err
		}
		restored, err := run.Input.World.RestoreContent(run.Input.Object, mutated)
		if err != nil {
			return outcome{}, fmt.Errorf("the mutation %s leaves no valid object: %w", celeval.Quote(mutation.expression.Source), err)
		}
		if !reflect.DeepEqual(mutated, restored) {
			defaults = append(defaults, defaultsAdded(mutated, restored)...)
		}
		run.Rebind(func(b *celeval.Bindings) { b.Object = restored })
	}
	changes, err := patch.Diff(before, run.Object)
	return outcome{object: run.Object, changes: changes, defaults: defaults}, err
}
