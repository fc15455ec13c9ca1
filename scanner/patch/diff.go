package patch

import (
	"encoding/json"

	"github.com/wI2L/jsondiff"

	"github.com/kubeassay/assay/scanner/finding"
)

// Diff returns the operations that turn one object into another, in a stable order.
func Diff(before, after map[string]any) ([]finding.Operation, error) {
	steps, err := jsondiff.Compare(before, after)
	if err != nil {
		return nil, err
	}
	operations := make([]finding.Operation, len(steps))
	for i, step := range steps {
		operations[i] = finding.Operation{Op: step.Type, Path: step.Path}
		if step.Type != OpRemove {
			if operations[i].Value, err = json.Marshal(step.Value); err != nil {
				return nil, err
			}
		}
	}
	return operations, nil
}
