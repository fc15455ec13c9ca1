package policy

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// JudgeImplied judges an object that a policy has made from this one, and that no source holds. What
// is asked or found missing meanwhile counts for this one.
func (in *Input) JudgeImplied(object *snapshot.Object, content map[string]any, judge func(*Input) Verdict) Verdict {
	implied := &Input{Object: object, World: in.World, decoded: &unstructured.Unstructured{Object: content}, content: content, dependencies: in.dependencies}
	defer func() { in.dependencies = implied.dependencies }()
	return judge(implied)
}
