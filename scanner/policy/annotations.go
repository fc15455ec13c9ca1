package policy

import (
	"cmp"
	"strings"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
)

// Annotated returns what a policy's annotations say of its rules. The severity is empty where they
// name none; a value that only another tool understands is passed over.
func Annotated(annotations map[string]string) (finding.Rule, error) {
	rule := finding.Rule{
		State:       finding.Evaluated,
		Remediation: annotations["kubeassay.io/remediation"],
		Description: strings.Join(strings.Fields(cmp.Or(annotations["kubeassay.io/description"],
			annotations["policies.kyverno.io/description"], annotations["description"])), " "),
		Controls: strings.FieldsFunc(annotations["kubeassay.io/controls"], func(r rune) bool { return r == ',' || r == ' ' }),
	}
	if text, found := annotations["kubeassay.io/severity"]; found {
		var err error
		rule.Severity, err = finding.ParseSeverity(text)
		if err != nil {
			return rule, document.Fieldf("metadata.annotations", "kubeassay.io/severity: %w", err)
		}
	}
	for _, key := range []string{"policies.kyverno.io/severity", "metadata.gatekeeper.sh/severity", "kubescape.io/severity", "severity"} {
		severity, _ := finding.ParseSeverity(annotations[key])
		rule.Severity = cmp.Or(rule.Severity, severity)
	}
	return rule, nil
}

// SeverityOfActions stands in for a missing annotation: the harder a policy is enforced, the more
// its authors care. With no action it is medium.
func SeverityOfActions[Action ~string](actions ...Action) finding.Severity {
	var worst finding.Severity
	for _, action := range actions {
		severity := finding.Low
		switch strings.ToLower(string(action)) {
		case "deny":
			severity = finding.High
		case "warn":
			severity = finding.Medium
		}
		if severity.AtLeast(worst) {
			worst = severity
		}
	}
	return cmp.Or(worst, finding.Medium)
}

// Settle sets the plan's state from its rules. Where no rule can be judged at rest, and there is no
// request to judge either, the policy is not auditable and has no targets.
func (p *Plan) Settle(hasRequests bool) {
	p.State = finding.NotAuditable
	rules := make([]finding.Rule, len(p.Rules))
	for i, rule := range p.Rules {
		if rule.State == finding.NotAuditable || rule.Reason != "" && !hasRequests {
			rule.State = finding.NotAuditable
		} else {
			rule.State = finding.Evaluated
			p.State = finding.Evaluated
		}
		rules[i] = rule
	}
	p.Rules = rules
	if p.State == finding.NotAuditable {
		p.Targets = nil
		p.Lookups = nil
		p.Concerns = nil
		p.Reason = "it has no rule that gives a verdict"
		if len(rules) > 0 {
			p.Reason = rules[0].Reason
		}
	}
}
