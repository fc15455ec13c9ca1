package defaults

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func namespace(o *corev1.Namespace) {
	if o.Name != "" {
		metav1.SetMetaDataLabel(&o.ObjectMeta, corev1.LabelMetadataName, o.Name)
	}
	set(&o.Status.Phase, corev1.NamespaceActive)
}

func secret(o *corev1.Secret) {
	set(&o.Type, corev1.SecretTypeOpaque)
	for key, text := range o.StringData {
		if o.Data == nil {
			o.Data = map[string][]byte{}
		}
		o.Data[key] = []byte(text)
	}
	o.StringData = nil
}

func limitRange(o *corev1.LimitRange) {
	for i := range o.Spec.Limits {
		if item := &o.Spec.Limits[i]; item.Type == corev1.LimitTypeContainer {
			item.Default = withMissing(item.Default, item.Max)
			item.DefaultRequest = withMissing(withMissing(item.DefaultRequest, item.Default), item.Min)
		}
	}
}

func claim(o *corev1.PersistentVolumeClaim) {
	set(&o.Status.Phase, corev1.ClaimPending)
	claimSpec(&o.Spec)
}

func claimSpec(spec *corev1.PersistentVolumeClaimSpec) {
	fill(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
}

func persistentVolume(o *corev1.PersistentVolume) {
	set(&o.Status.Phase, corev1.VolumePending)
	set(&o.Spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
	fill(&o.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	if o.Spec.HostPath != nil {
		fill(&o.Spec.HostPath.Type, corev1.HostPathUnset)
	}
}

func binding(role *rbacv1.RoleRef, subjects []rbacv1.Subject) {
	set(&role.APIGroup, rbacv1.GroupName)
	for i := range subjects {
		if subjects[i].Kind == rbacv1.UserKind || subjects[i].Kind == rbacv1.GroupKind {
			set(&subjects[i].APIGroup, rbacv1.GroupName)
		}
	}
}

// webhook points at the fields that validating and mutating webhooks share.
type webhook struct {
	failurePolicy       **admissionregistrationv1.FailurePolicyType
	matchPolicy         **admissionregistrationv1.MatchPolicyType
	namespaces, objects **metav1.LabelSelector
	timeout             **int32
	rules               []admissionregistrationv1.RuleWithOperations
	service             *admissionregistrationv1.ServiceReference
}

func (w webhook) fill() {
	fill(w.failurePolicy, admissionregistrationv1.Fail)
	fill(w.matchPolicy, admissionregistrationv1.Equivalent)
	fill(w.namespaces, metav1.LabelSelector{})
	fill(w.objects, metav1.LabelSelector{})
	fill(w.timeout, 10)
	for i := range w.rules {
		fill(&w.rules[i].Scope, admissionregistrationv1.AllScopes)
	}
	if w.service != nil {
		fill(&w.service.Port, 443)
	}
}
