package gatekeeper

import (
	"cmp"
	"slices"

	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

func (c *constraint) expansionsOf(t *snapshot.Type, version string) []*expansion {
	return slices.DeleteFunc(slices.Clone(c.expansions), func(e *expansion) bool { return !e.appliesTo(t.GroupKind().WithVersion(version)) })
}

// withImplied adds to an object's verdict those on the objects that it expands into.
func (c *constraint) withImplied(verdict policy.Verdict, in *policy.Input) policy.Verdict {
	for _, e := range c.expansionsOf(in.Object.Type, in.Object.Version) {
		implied := c.judgeImplied(e, in)
		for i := range implied.Violations {
			v := &implied.Violations[i]
			v.Message = "[Implied by " + e.document.Name + "] " + v.Message
			if e.action != "" && !c.annotated {
				v.Severity = cmp.Or(v.Severity, policy.SeverityOfActions(e.action))
			}
		}
		if verdict.Miss != "" {
			verdict = implied
			continue
		}
		verdict.Violations = append(verdict.Violations, implied.Violations...)
		verdict.Overrun += implied.Overrun
	}
	return verdict
}

func (c *constraint) judgeImplied(e *expansion, in *policy.Input) policy.Verdict {
	object, content, err := e.expand(in)
	return in.JudgeImplied(object, content, func(implied *policy.Input) policy.Verdict {
		if err == nil {
			return c.withImplied(c.judgeAlone(implied), implied)
		}
		if verdict, matched := c.matcher.Check(implied); !matched {
			return verdict
		}
		return policy.Failed(err)
	})
}
