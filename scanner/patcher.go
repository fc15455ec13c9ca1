package scanner

import (
	"maps"
	"slices"
	"strconv"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/patch/valid"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// patcher turns the fixes that policies propose for one group into patches on its owner. It offers
// a patch only after applying it to a copy, and seeing the copy valid and the violation gone.
type patcher struct {
	scan  *scan
	group *group
	given map[*snapshot.Object]map[string]any
}

// apply fits a proposed patch to content for an object. It fails where the result is invalid.
func (p *patcher) apply(object *snapshot.Object, content map[string]any, proposed []finding.Operation) ([]finding.Operation, map[string]any, error) {
	fitted, patched, err := patch.Fit(content, proposed)
	if err != nil {
		return nil, nil, err
	}
	fitted, err = patch.Narrow(content, fitted)
	if err != nil {
		return nil, nil, err
	}
	hasStruct := p.scan.snap.Catalog.HasStruct(object.Type, object.Version)
	target := valid.Target{GroupVersionKind: object.GroupVersionKind(), InCluster: object.Origin == nil, AllFieldsKnown: hasStruct}
	if err := valid.Change(target, content, patched); err != nil || hasStruct {
		return fitted, patched, err
	}
	in, err := p.input(object, content, new(fields.Set))
	if err != nil {
		return nil, nil, err
	}
	described, _ := in.Schema(object.GroupVersionKind()) // Without a definition there is nothing to hold the object to.
	p.group.answers = append(p.group.answers, in.TakeDependencies().Answers...)
	if described == nil || described.Custom == nil {
		return fitted, patched, nil
	}
	return fitted, patched, valid.CustomChange(described.Custom, content, patched)
}

func (p *patcher) proved(e *evidence) []finding.Operation {
	slot, j, v := e.chosen()
	object := e.row.object
	if len(v.Patch) == 0 {
		return nil
	}
	if keyOf(object) != p.group.key {
		return p.throughTemplate(slot, v, object)
	}
	fitted, patched, err := p.apply(object, p.contentOf(object), v.Patch)
	if err != nil {
		return nil
	}
	if !j.verifyPatch(e.violation, func() bool { return p.clears(slot, v, object, patched) }) {
		return nil
	}
	return fitted
}

// throughTemplate serves a policy that judged only the owner's pods: it judges the pod that the
// template describes, and aims that pod's fix at the template.
func (p *patcher) throughTemplate(slot *slot, v *policy.Violation, pod *snapshot.Object) []finding.Operation {
	owner := p.group.object
	if owner == nil || !pod.Type.IsPod() || !owner.Type.IsWorkload() {
		return nil
	}
	path, _ := owner.Type.PodPath()
	given := p.contentOf(owner)
	before := p.judge(slot, pod, templatePod(owner, pod, given))
	i := slices.IndexFunc(before.Violations, func(other policy.Violation) bool { return other.Rule == v.Rule && other.Instance == v.Instance })
	if i < 0 {
		return nil // The template is right already, or something else changes its pods.
	}
	fitted, patched, err := p.apply(owner, given, patch.Under(patch.Pointer(path...), before.Violations[i].Patch))
	if err != nil || !p.clears(slot, v, pod, templatePod(owner, pod, patched)) {
		return nil
	}
	return fitted
}

// templatePod gives the pod that a workload's content describes, under a pod's name.
func templatePod(owner, pod *snapshot.Object, content map[string]any) map[string]any {
	path, _ := owner.Type.PodPath()
	template := fields.At[map[string]any](content, path...)
	metadata := map[string]any{}
	maps.Copy(metadata, fields.At[map[string]any](template, "metadata"))
	metadata["name"] = pod.Name
	metadata["namespace"] = pod.Namespace
	return map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
}

// contentOf gives an object as its user wrote it, or as the server holds it. It is nil on failure.
func (p *patcher) contentOf(object *snapshot.Object) map[string]any {
	if p.given == nil {
		p.given = map[*snapshot.Object]map[string]any{}
	}
	content, known := p.given[object]
	if !known {
		if object.Origin != nil {
			_ = utiljson.Unmarshal(object.Origin.JSON.Bytes(), &content) // It has been decoded before.
		} else {
			content, _ = object.Content()
		}
		p.given[object] = content
	}
	return content
}

func (p *patcher) clears(slot *slot, v *policy.Violation, object *snapshot.Object, patched map[string]any) bool {
	after := p.judge(slot, object, patched)
	return after.Judged(v.Rule) && !slices.ContainsFunc(after.Violations, func(other policy.Violation) bool {
		return other.Rule == v.Rule && (other.Instance == v.Instance || other.Result == finding.Error)
	})
}

// judge runs a policy on other content for an object.
func (p *patcher) judge(slot *slot, object *snapshot.Object, content map[string]any) *judgement {
	in, err := p.input(object, content, new(fields.Set).Add(slot.target.VerdictFields, slot.target.MessageFields))
	if err != nil {
		return &judgement{Verdict: policy.Failed(err)}
	}
	j := slot.evaluate(in)
	p.group.answers = append(p.group.answers, j.Answers...)
	return j
}

// input presents other content for an object as its source would hold that content.
func (p *patcher) input(object *snapshot.Object, content map[string]any, reads *fields.Set) (*policy.Input, error) {
	changed := *object
	if object.Origin != nil { // It is no longer what the file says.
		changed.Origin = &snapshot.Origin{Location: object.Origin.Location, Request: object.Origin.Request}
	}
	changed.Labels = fields.Texts(content, "metadata", "labels")
	if fields.At[string](content, "metadata", "namespace") != object.Namespace {
		_, content, _ = patch.Fit(content, []finding.Operation{patch.Set("/metadata/namespace", strconv.Quote(object.Namespace))})
	}
	decoded, err := p.scan.world.Restore(&changed, content)
	if err != nil {
		return nil, err
	}
	if object.Request() != nil || p.scan.options.NoReuse {
		reads = fields.Everything()
	}
	return policy.NewDecodedInput(p.scan.world, &changed, decoded, reads)
}
