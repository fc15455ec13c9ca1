//go:build linux

package bench

import (
	"slices"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/internal/testing/workloads"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
)

// BenchmarkEvaluation sets assay's whole scan of objects in memory, findings included, against the
// API server's validator on all cores. Both have compiled the policies beforehand.
func BenchmarkEvaluation(b *testing.B) {
	for _, name := range []string{"replicas", "unique"} {
		b.Run(name, func(b *testing.B) {
			options := workloads.Options{Seed: 13, Pods: pods(), Unique: name == "unique"}
			source := manifest.New(must(document.Read([]string{writeObjects(b, options)}, nil))(b), manifest.Options{})
			policies := must(loader.New(loader.Options{Paths: []string{policyFile("vap")}}))(b)
			failed := 0
			ours := median(func() measured {
				return timed(func() {
					failed = 0
					for _, p := range must(scanner.New(source, policies, scanner.Options{}).Scan(b.Context(), scanner.Cluster{}))(b).Policies {
						failed += p.Failed
					}
				})
			})
			validators := upstreamValidators(b)
			var objects []workloads.Object
			for _, object := range source.Objects() {
				if !object.Idle || object.Controller == nil { // assay leaves these to their owners.
					objects = append(objects, must(object.Decode())(b).(workloads.Object))
				}
			}
			var denied atomic.Int64
			theirs := timed(func() {
				parallel.For(len(objects), func(i int) { denied.Add(upstreamDenials(b, validators, objects[i])) })
			})
			ours.report(b, "assay")
			theirs.report(b, "upstream")
			b.ReportMetric(theirs.seconds/ours.seconds, "times-as-fast")
			if b.ReportMetric(float64(failed), "denials"); int64(failed) != denied.Load() {
				b.Errorf("assay fails %d pairs of policy and object, and upstream denies %d", failed, denied.Load())
			}
		})
	}
}

type upstreamValidator struct {
	validating.Validator
	rules []admissionv1.NamedRuleWithOperations
}

func upstreamValidators(b *testing.B) (validators []upstreamValidator) {
	for _, d := range must(document.Read([]string{policyFile("vap")}, nil))(b).Documents {
		var policy admissionv1.ValidatingAdmissionPolicy
		if d.Kind != "ValidatingAdmissionPolicy" || d.Decode(&policy) != nil {
			continue
		}
		compiler := must(plugincel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())))(b)
		declared, mode := plugincel.OptionalVariableDeclarations{HasParams: policy.Spec.ParamKind != nil}, environment.StoredExpressions
		for _, v := range policy.Spec.Variables {
			compiler.CompileAndStoreVariable(&validating.Variable{Name: v.Name, Expression: v.Expression}, declared, mode)
		}
		var conditions, validations, messages []plugincel.ExpressionAccessor
		for _, c := range policy.Spec.MatchConditions {
			conditions = append(conditions, (*matchconditions.MatchCondition)(&c))
		}
		for _, v := range policy.Spec.Validations {
			validations = append(validations, &validating.ValidationCondition{Expression: v.Expression, Message: v.Message})
			messages = append(messages, nil)
			if v.MessageExpression != "" {
				messages[len(messages)-1] = &validating.MessageExpressionCondition{MessageExpression: v.MessageExpression}
			}
		}
		var matcher matchconditions.Matcher
		if conditions != nil {
			matcher = matchconditions.NewMatcher(compiler.CompileCondition(conditions, declared, mode), new(admissionv1.Fail), "policy", "validate", policy.Name)
		}
		validators = append(validators, upstreamValidator{validating.NewValidator(compiler.CompileCondition(validations, declared, mode), matcher,
			compiler.CompileCondition(nil, declared, mode), compiler.CompileCondition(messages, declared, mode), new(admissionv1.Fail), nil), policy.Spec.MatchConstraints.ResourceRules})
	}
	return validators
}

func upstreamDenials(b *testing.B, validators []upstreamValidator, object workloads.Object) (denials int64) {
	kind := object.GetObjectKind().GroupVersionKind()
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	attributes := admission.NewAttributesRecord(object, nil, kind, object.GetNamespace(), object.GetName(), resource, "", admission.Create, nil, false, &user.DefaultInfo{})
	versioned := must(admission.NewVersionedAttributes(attributes, kind, admission.NewObjectInterfacesFromScheme(scheme.Scheme)))(b)
	for _, v := range validators {
		if !slices.ContainsFunc(v.rules, func(rule admissionv1.NamedRuleWithOperations) bool {
			return (&rules.Matcher{Rule: rule.RuleWithOperations, Attr: attributes}).Matches()
		}) {
			continue
		}
		result := v.Validate(b.Context(), resource, versioned, nil, nil, celconfig.RuntimeCELCostBudget, nil)
		if slices.ContainsFunc(result.Decisions, func(d validating.PolicyDecision) bool { return d.Action == validating.ActionDeny }) {
			denials++
		}
	}
	return denials
}
