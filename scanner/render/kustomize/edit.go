package kustomize

import (
	"cmp"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
)

// edit changes a kustomization as Flux and Argo CD do before they build it. A further overlay would
// differ: its prefix would stack, its images would miss those that are renamed, and its components
// would win over the kustomization's own patches.
func edit(k *types.Kustomization, changes types.Kustomization) {
	k.Namespace = cmp.Or(changes.Namespace, k.Namespace)
	k.NamePrefix = cmp.Or(changes.NamePrefix, k.NamePrefix)
	k.NameSuffix = cmp.Or(changes.NameSuffix, k.NameSuffix)
	k.Components = append(k.Components, changes.Components...)
	k.Patches = append(k.Patches, changes.Patches...)
	k.Replicas = append(k.Replicas, changes.Replicas...)
	k.CommonAnnotations = merged(k.CommonAnnotations, changes.CommonAnnotations)
	for _, labels := range changes.Labels {
		// Kustomize applies the older field last, so it would win.
		maps.DeleteFunc(k.CommonLabels, func(key, _ string) bool { return labels.IncludeSelectors && labels.Pairs[key] != "" }) //nolint:staticcheck // Files still use it.
		k.Labels = append(k.Labels, labels)
	}
	for _, image := range changes.Images {
		i := slices.IndexFunc(k.Images, func(own types.Image) bool { return own.Name == image.Name })
		if i < 0 {
			k.Images = append(k.Images, image)
			continue
		}
		own := &k.Images[i]
		own.NewName = cmp.Or(image.NewName, own.NewName)
		if image.NewTag != "" || image.Digest != "" {
			own.NewTag = image.NewTag
			own.Digest = image.Digest
		}
	}
}

func merged(own, added map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, own)
	maps.Copy(all, added)
	return all
}
