package gatekeeper

import (
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/kubeassay/assay/scanner/policy"
)

// requestNeeds is how far a constraint depends on a request, which an audit does not have.
type requestNeeds struct {
	// unauditable is set where none of its violation rules can judge a stored object.
	unauditable string
	// partly is set where some of them need a request, and others do not.
	partly bool
}

// needsWith finds the violation rules that, with these parameters, can hold in a request and never in an audit.
func (e *regoEngine) needsWith(parameters *ast.Term) requestNeeds {
	atRest, inRequest := newAnalysis(e.compiler), newAnalysis(e.compiler)
	inRequest.inRequest = true
	if e.mentionsRequest {
		w := startWatch(&policy.World{}, e.literalBytes, true)
		defer w.finish()
		atRest.decider = newDecider(e, w, parameters, false)
		inRequest.decider = newDecider(e, w, parameters, true)
	}
	var reason string
	judgesStored := false
	for _, rule := range e.violations {
		live := atRest.violationRule(rule)
		switch {
		case live && atRest.needsUser:
			reason = "it reads input.review.userInfo, and a stored object has no user"
		case live:
			judgesStored = true
		case reason == "" && inRequest.violationRule(rule):
			reason = "it applies only to requests with an operation or an old object, and an audit has neither"
		}
	}
	if judgesStored {
		return requestNeeds{partly: reason != ""}
	}
	return requestNeeds{unauditable: reason}
}
