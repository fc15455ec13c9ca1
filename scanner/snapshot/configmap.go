package snapshot

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/scanner/credential"
)

// IsConfigMap reports whether this is the core ConfigMap type.
func (t *Type) IsConfigMap() bool { return t.Group == "" && t.Kind == "ConfigMap" }

// IsAWSAuth reports whether a ConfigMap is the one by which EKS maps IAM identities to groups.
func IsAWSAuth(namespace, name string) bool {
	return namespace == metav1.NamespaceSystem && name == "aws-auth"
}

// TrimConfigMap cuts a ConfigMap down to its metadata and what the built-in checks need: where its
// credentials are, without their values, and all the data of aws-auth. It may change its argument.
func TrimConfigMap(decoded runtime.Object) (runtime.Object, error) {
	whole, err := As[corev1.ConfigMap](decoded)
	if err != nil {
		return nil, err
	}
	if whole.Annotations[corev1.LastAppliedConfigAnnotation] != "" {
		whole.Annotations[corev1.LastAppliedConfigAnnotation] = "{}" // It has a copy of the data.
	}
	if IsAWSAuth(whole.Namespace, whole.Name) {
		return whole, nil
	}
	return &corev1.ConfigMap{ObjectMeta: whole.ObjectMeta, Data: redacted(whole.Data), BinaryData: redacted(whole.BinaryData)}, nil
}

func redacted[Value string | []byte](entries map[string]Value) map[string]Value {
	kept := map[string]Value{}
	for key, value := range entries {
		if short := credential.RedactEntry(key, string(value)); short != "" {
			kept[key] = Value(short)
		}
	}
	return kept
}
