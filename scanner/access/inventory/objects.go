package inventory

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/pod-security-admission/api"

	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// decodeAs gives an object as a T, which may hold only some of its fields.
func decodeAs[T any](object *snapshot.Object) (*T, error) {
	decoded, err := object.Decode()
	if err != nil {
		return nil, err
	}
	return snapshot.As[T](decoded)
}

// nameOf names an object of a namespaced kind. A file without the kind's CRD may give it no namespace.
func nameOf(object *snapshot.Object) finding.Resource {
	name := object.Resource()
	name.Namespace = cmp.Or(name.Namespace, metav1.NamespaceDefault)
	return name
}

func readNamespace(object *snapshot.Object) (*Namespace, error) {
	return newNamespace(object.Name, object.Labels), nil
}

func newNamespace(name string, labels map[string]string) *Namespace {
	n := &Namespace{Name: name, Labels: map[string]string{}}
	maps.Copy(n.Labels, labels)
	n.Labels[corev1.LabelMetadataName] = name
	// For a label that is not valid, this gives what the API server then enforces.
	policy, _ := api.PolicyToEvaluate(labels, api.Policy{Enforce: api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}})
	n.Enforced = policy.Enforce
	return n
}

func readNode(object *snapshot.Object) (*Node, error) {
	node, err := decodeAs[corev1.Node](object)
	if err != nil {
		return nil, err
	}
	fact := &Node{Name: object.Name, Labels: object.Labels}
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !passesByItself(taint.Key) {
			fact.Taints = append(fact.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	}
	return fact, nil
}

// passesByItself reports whether a taint marks a node that is starting, unwell or being drained.
func passesByItself(key string) bool {
	return slices.ContainsFunc([]string{
		"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "node.cluster.x-k8s.io/", "node.cilium.io/", "karpenter.sh/",
		"ToBeDeletedByClusterAutoscaler",
	}, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

func readAccount(object *snapshot.Object) (*Account, error) {
	account, err := decodeAs[corev1.ServiceAccount](object)
	if err != nil {
		return nil, err
	}
	automount := account.AutomountServiceAccountToken
	return &Account{Subject: rbac.Account(object.Namespace, object.Name), NoAutomount: automount != nil && !*automount}, nil
}

func readTokenSecret(object *snapshot.Object) (*TokenSecret, error) {
	secret, err := decodeAs[corev1.Secret](object)
	if err != nil {
		return nil, errors.New("a field has the wrong type") // The cause may quote a value.
	}
	account := secret.Annotations[corev1.ServiceAccountNameKey]
	if secret.Type != corev1.SecretTypeServiceAccountToken || account == "" {
		return nil, nil
	}
	return &TokenSecret{Resource: object.Resource(), Account: rbac.Account(object.Namespace, account)}, nil
}

func readVolume(object *snapshot.Object) (*Volume, error) {
	volume, err := decodeAs[corev1.PersistentVolume](object)
	if err != nil {
		return nil, err
	}
	fact := &Volume{Resource: object.Resource()}
	switch {
	case volume.Spec.HostPath != nil:
		fact.HostPath = volume.Spec.HostPath.Path
	case volume.Spec.Local != nil:
		fact.HostPath = volume.Spec.Local.Path
	default:
		return nil, nil
	}
	if claim := volume.Spec.ClaimRef; claim != nil && volume.Status.Phase != corev1.VolumeReleased {
		fact.Claim = finding.Resource{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name}
	}
	return fact, nil
}

func readClaim(object *snapshot.Object) (*Claim, error) {
	claim, err := decodeAs[corev1.PersistentVolumeClaim](object)
	if err != nil || claim.Spec.VolumeName == "" {
		return nil, err
	}
	return &Claim{Resource: object.Resource(), Volume: claim.Spec.VolumeName}, nil
}
