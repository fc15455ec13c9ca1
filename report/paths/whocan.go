package paths

import (
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/access"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

type subject struct {
	Kind      string       `json:"kind"`
	Namespace string       `json:"namespace,omitempty"`
	Name      string       `json:"name"`
	Via       []access.Via `json:"via"`
}

// WhoCan shows who may make a request, and through what.
func WhoCan(request rbac.Request, holders []rbac.Holder, gaps []finding.Gap) answer.Answer {
	subjects := []subject{}
	for _, holder := range holders {
		s := subject{Kind: holder.Kind, Namespace: holder.Namespace, Name: holder.Name}
		for _, binding := range holder.Via {
			s.Via = append(s.Via, access.ViaBinding(binding))
		}
		subjects = append(subjects, s)
	}
	return answer.Answer{
		Value: struct {
			Subjects []subject `json:"subjects"`
		}{subjects},
		Coverage: new(coverage.OfGaps(gaps)),
		Columns:  []string{"kind", "namespace", "name", "binding", "role"},
		Rows: func(add func(...string)) {
			for _, s := range subjects {
				for _, v := range s.Via {
					add(s.Kind, s.Namespace, s.Name, v.Binding.String(), v.Role.String())
				}
			}
		},
		Text: func(t *answer.Text) {
			if len(holders) == 0 {
				t.Linef("No binding%s lets anyone %s.", ifGaps(gaps, " that was read"), describe(request))
				return
			}
			t.Linef("Who can %s:", describe(request))
			t.Linef("")
			t.Row("SUBJECT", "BINDING", "ROLE")
			for _, holder := range holders {
				for _, binding := range holder.Via {
					t.Row(holder.String(), binding.AsBinding().String(), binding.Role.AsRole().String())
				}
			}
		},
	}
}

func describe(request rbac.Request) string {
	text := request.Verb + " " + request.Resource.String()
	if request.Name != "" {
		text += " " + request.Name
	}
	if request.Namespace == "" {
		return text + " cluster-wide"
	}
	return text + " in " + request.Namespace
}
