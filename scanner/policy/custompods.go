package policy

import "github.com/kubeassay/assay/scanner/snapshot"

// NoPodTemplate is the miss of a policy on pods for a workload that describes none.
const NoPodTemplate = "it has no pod template"

// CustomPods gives the pod templates of a custom workload, and none for any other object.
func (in *Input) CustomPods() []snapshot.CustomPod {
	if !in.Object.Type.IsCustomWorkload() {
		return nil
	}
	return Form(in, func(in *Input) []snapshot.CustomPod { return in.Object.Type.CustomPods(in.Content()) })
}

// JudgeEach joins the verdicts on some pod templates of one object. The scanner makes one finding
// of the violations of one rule.
func JudgeEach(pods []snapshot.CustomPod, judge func(snapshot.CustomPod) Verdict) Verdict {
	joined := Miss(NoPodTemplate)
	for _, pod := range pods {
		verdict := judge(pod)
		if joined.Miss != "" {
			joined = verdict
		} else {
			joined.Violations = append(joined.Violations, verdict.Violations...)
			joined.Overrun += verdict.Overrun
		}
	}
	return joined
}
