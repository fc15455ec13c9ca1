package snapshot

import (
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/scanner/fields"
)

// Manager is a client that has written to an object, by the name that it gave itself.
type Manager struct {
	Name string `json:"name"`
	// APIVersion is the one that it last wrote in, and At is when, in Unix seconds.
	APIVersion string `json:"apiVersion"`
	At         int64  `json:"at"`
	// Fields is what it owns, as the API server gives it. It is kept only where an object has several managers.
	Fields json.RawMessage `json:"fields,omitempty"`
}

// managersOf leaves out those that wrote only to a subresource, such as status or scale.
func managersOf(entries []metav1.ManagedFieldsEntry) []Manager {
	var managers []Manager
	for _, entry := range entries {
		if entry.Subresource != "" {
			continue
		}
		manager := Manager{Name: entry.Manager, APIVersion: entry.APIVersion}
		if entry.Time != nil {
			manager.At = entry.Time.Unix()
		}
		if entry.FieldsV1 != nil {
			manager.Fields = entry.FieldsV1.GetRawBytes()
		}
		managers = append(managers, manager)
	}
	if len(managers) == 1 {
		managers[0].Fields = nil
	}
	return managers
}

// Owned lists the paths of the fields that the manager owns.
func (m Manager) Owned() [][]string {
	var tree map[string]any
	_ = json.Unmarshal(m.Fields, &tree) // Without a tree it is known to own nothing.
	return leavesOf(tree, nil)
}

func leavesOf(tree map[string]any, path []string) [][]string {
	if len(tree) == 0 && len(path) > 0 {
		return [][]string{path}
	}
	var leaves [][]string
	for key, child := range tree {
		if key == "." {
			continue
		}
		name, isField := strings.CutPrefix(key, "f:")
		if !isField {
			name = fields.AnyItem
		}
		below, _ := child.(map[string]any)
		leaves = append(leaves, leavesOf(below, append(path[:len(path):len(path)], name))...)
	}
	return leaves
}

// Metadata decodes the object's metadata alone, which is far quicker than Decode.
func (o *Object) Metadata() (*metav1.ObjectMeta, error) {
	encoded, err := o.unpack()
	if err != nil {
		return nil, err
	}
	return metadataOf(encoded, o.isJSON)
}

func metadataOf(encoded []byte, isJSON bool) (*metav1.ObjectMeta, error) {
	var partial metav1.PartialObjectMetadata
	if isJSON {
		err := json.Unmarshal(encoded, &partial)
		return &partial.ObjectMeta, err
	}
	// Every API type has its metadata in the first field, as this one does.
	_, _, length := protowire.ConsumeField(encoded)
	if length < 0 {
		return nil, protowire.ParseError(length)
	}
	err := partial.Unmarshal(encoded[:length])
	return &partial.ObjectMeta, err
}
