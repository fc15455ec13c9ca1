// Package inventory boils a snapshot down to the facts that exposure and paths rest on. It keeps
// nothing that rescheduling changes, so equal inventories have equal paths.
package inventory

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/pod-security-admission/api"

	"github.com/kubeassay/assay/scanner/access/netpolicy"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Inventory is the facts of one snapshot. Its lists are in a stable order, and are never changed.
type Inventory struct {
	Catalog    *snapshot.Catalog
	Namespaces []*Namespace
	// Nodes is empty where none are known.
	Nodes    []*Node
	Accounts []*Account
	Roles    []*rbac.Role
	Bindings []*rbac.Binding
	// TokenSecrets and FreeSecrets are empty unless SecretsRead is set.
	SecretsRead  bool
	TokenSecrets []*TokenSecret
	FreeSecrets  FreeSecrets
	Volumes      []*Volume
	Claims       []*Claim

	Services        []*Service
	Ingresses       []*Ingress
	Gateways        []*Gateway
	Routes          []*Route
	ReferenceGrants []*ReferenceGrant
	NetworkPolicies []*netpolicy.Policy

	IngressClasses     []*IngressClass
	IngressClassParams []*IngressClassParams
}

// Equal reports whether two inventories hold the same facts. It is quick for two from one Reader,
// which share whatever did not change.
func (i *Inventory) Equal(other *Inventory) bool { return reflect.DeepEqual(i, other) }

// Namespace is a namespace and what runs in it. Files need not hold the Namespace itself.
type Namespace struct {
	Name   string
	Labels labels.Set
	// Enforced is the Pod Security level that it enforces.
	Enforced    api.LevelVersion
	Workloads   []*Workload
	Controllers []Controller
}

// Resource names the namespace in a report.
func (n *Namespace) Resource() finding.Resource {
	return finding.Resource{APIVersion: "v1", Kind: "Namespace", Name: n.Name}
}

// Confines reports whether Pod Security keeps new pods away from their node.
func (n *Namespace) Confines() bool { return n.Enforced.Level != api.LevelPrivileged }

// Workload is a top owner.
type Workload struct {
	Owner finding.Resource
	// Pods are the kinds of pod that it runs or would run, those of templates first.
	Pods []*Pod
}

// Pod stands for all the pods of a workload that are alike.
type Pod struct {
	*Spec
	// Labels has each set of labels that the pods carry.
	Labels []labels.Set
	// Names lists those of the pods' names that some role mentions.
	Names []string
	// StatefulSet names the one whose template this is, if any.
	StatefulSet string
	// ControlPlane is set for the static pods that kubeadm runs the control plane in.
	ControlPlane bool
}

// Controller is an object whose pod template can be changed.
type Controller struct {
	rbac.Resource
	// Name is empty where it is a generated one that no role mentions.
	Name  string
	Owner finding.Resource
}

// Node is what decides which pods a node admits.
type Node struct {
	Name   string
	Labels map[string]string
	// Taints are those that keep pods away for good.
	Taints []corev1.Taint
}

// Account is a ServiceAccount.
type Account struct {
	rbac.Subject
	// NoAutomount is set where automountServiceAccountToken is false.
	NoAutomount bool
}

// TokenSecret is a Secret that holds an account's token.
type TokenSecret struct {
	finding.Resource
	Account rbac.Subject
}

// Volume is a PersistentVolume that is a folder of a node.
type Volume struct {
	finding.Resource
	HostPath string
	// Claim is the one that the volume is set aside for, if any.
	Claim finding.Resource
}

// Claim is a PersistentVolumeClaim that names its volume.
type Claim struct {
	finding.Resource
	Volume string
}
