package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// UID returns the cluster's identity, the UID of kube-system. It is empty where the account may
// not read that namespace.
func (s *Source) UID(ctx context.Context) (string, error) {
	var namespace corev1.Namespace
	err := s.getJSON(ctx, "/api/v1/namespaces/kube-system", &namespace)
	if err != nil && !apierrors.IsForbidden(err) {
		return "", fmt.Errorf("cannot reach the cluster at %s: %w", s.host(), cause(err))
	}
	return string(namespace.UID), nil
}

func (s *Source) getJSON(ctx context.Context, path string, into any) error {
	body, err := s.discovery.RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// discover sets the catalog. Types and catalogs that did not change keep their pointers.
func (s *Source) discover(ctx context.Context) error {
	var info version.Info
	if err := s.getJSON(ctx, "/version", &info); err != nil {
		return err
	}
	server, err := utilversion.ParseGeneric(info.GitVersion)
	if err != nil {
		return fmt.Errorf("it reports no Kubernetes version: %w", err)
	}
	if err := s.awaitStart(ctx); err != nil {
		return err
	}
	groups, lists, err := s.discovery.ServerGroupsAndResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return err
	}
	types := s.typesOf(groups, lists)
	for i, t := range types {
		if s.catalog != nil && reflect.DeepEqual(s.catalog.Resource(t.GroupResource), t) {
			types[i] = s.catalog.Resource(t.GroupResource)
		}
	}
	catalog := snapshot.NewCatalog(types, snapshot.Guarantees{
		HoldsAll: true, HoldsReferenced: true, ConvertsVersions: true, AppliesDefaults: true, PoliciesInForce: true,
	})
	catalog.Minor, catalog.FailedGroups = int(server.Minor()), map[string]string{}
	for groupVersion := range failed {
		if !isMetricsGroup(groupVersion.Group) {
			catalog.FailedGroups[groupVersion.Group] = "its API server does not answer; look for it in 'kubectl get apiservices'"
		}
	}
	s.doubtRemovals(ctx, catalog)
	if old := s.catalog; old == nil || old.Minor != catalog.Minor || !slices.Equal(old.Types, catalog.Types) || !maps.Equal(old.FailedGroups, catalog.FailedGroups) {
		s.catalog = catalog
	}
	return nil
}

// awaitStart waits for a server that has just started. For a moment its discovery lacks the CRDs
// and reports no failure, which would read as their objects being deleted.
func (s *Source) awaitStart(ctx context.Context) error {
	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, 15*time.Second, true, func(ctx context.Context) (bool, error) {
		body, _ := s.discovery.RESTClient().Get().AbsPath("/readyz").DoRaw(ctx) // Other faults show in what follows.
		return !bytes.Contains(body, []byte("[-]poststarthook/")), nil
	})
	if err != nil && ctx.Err() == nil {
		return errors.New("it is still starting")
	}
	return err
}

// doubtRemovals believes that a resource which the last scan read is gone only if asking for it
// says so too. Of several API servers, the one that answered discovery may be starting.
func (s *Source) doubtRemovals(ctx context.Context, catalog *snapshot.Catalog) {
	for need, informer := range s.informers {
		if catalog.Resource(need.GroupResource()) != nil || catalog.FailedGroups[need.Group] != "" {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, s.options.RequestTimeout)
		if err := informer.client.request(metav1.ListOptions{Limit: 1}).Do(ctx).Error(); !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			catalog.FailedGroups[need.Group] = "discovery lacks a resource that is still served; the next scan will look again"
		}
		cancel()
	}
}

// typesOf gathers the versions of each resource that can be listed.
func (s *Source) typesOf(groups []*metav1.APIGroup, lists []*metav1.APIResourceList) []*snapshot.Type {
	preferred := map[string]string{}
	for _, group := range groups {
		preferred[group.Name] = group.PreferredVersion.Version
	}
	s.watchable = map[string]bool{}
	types := map[schema.GroupResource]*snapshot.Type{}
	for _, list := range lists {
		groupVersion, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			continue
		}
		for _, resource := range list.APIResources {
			name := schema.GroupResource{Group: groupVersion.Group, Resource: resource.Name}
			if strings.Contains(resource.Name, "/") || !slices.Contains(resource.Verbs, "list") || !isStored(name) {
				continue
			}
			if types[name] == nil {
				types[name] = &snapshot.Type{GroupResource: name, Kind: resource.Kind, Namespaced: resource.Namespaced, ShortNames: resource.ShortNames}
			}
			types[name].Versions = append(types[name].Versions, groupVersion.Version)
			s.watchable[name.String()] = slices.Contains(resource.Verbs, "watch")
		}
	}
	for _, t := range types {
		slices.SortFunc(t.Versions, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
		if i := slices.Index(t.Versions, preferred[t.Group]); i > 0 {
			t.Versions = slices.Insert(slices.Delete(t.Versions, i, i+1), 0, preferred[t.Group])
		}
	}
	return slices.Collect(maps.Values(types))
}

// isStored leaves out the second name of Events, and readings that are made up for each request.
func isStored(name schema.GroupResource) bool {
	return name.Group != "events.k8s.io" && !isMetricsGroup(name.Group) && name.String() != "componentstatuses"
}

func isMetricsGroup(group string) bool { return strings.HasSuffix(group, "metrics.k8s.io") }
