// Package exposure works out which pods can be reached from outside the cluster, and how.
package exposure

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/access/netpolicy"
	"github.com/kubeassay/assay/scanner/finding"
)

// Entry is one way in from outside.
type Entry struct {
	Step     string
	Exposure finding.Exposure
	// Text is a format with a %s for each of Because.
	Text    string
	Because []finding.Resource
	// Cut is the change that closes it.
	Cut finding.Cut
	// Service is the one that it leads to, and nil for a port on a node.
	Service *inventory.Service
}

// Find gives the ways in to each pod that has any.
func Find(i *inventory.Inventory) map[*inventory.Pod][]*Entry {
	services := map[serviceName]*inventory.Service{}
	for _, service := range i.Services {
		services[serviceName{service.Namespace, service.Name}] = service
	}
	entries := map[string][]*Entry{}
	for _, entry := range slices.Concat(serviceEntries(i), ingressEntries(i, services), gatewayEntries(i, services)) {
		entries[entry.Service.Namespace] = append(entries[entry.Service.Namespace], entry)
	}
	policies := netpolicy.NewIndex(i.NetworkPolicies)
	found := map[*inventory.Pod][]*Entry{}
	for _, namespace := range i.Namespaces {
		findIn(namespace, entries[namespace.Name], firewall{policies, namespace}, found)
	}
	return found
}

type serviceName struct{ namespace, name string }

// labelled is a pod with one of its sets of labels.
type labelled struct {
	pod    *inventory.Pod
	labels labels.Set
}

func findIn(namespace *inventory.Namespace, entries []*Entry, wall firewall, found map[*inventory.Pod][]*Entry) {
	byLabel := map[[2]string][]labelled{}
	replicas := singledOut(entries)
	for _, workload := range namespace.Workloads {
		for _, pod := range workload.Pods {
			for _, set := range replicas.labelsOf(pod) {
				if len(entries) > 0 {
					for key, value := range set {
						byLabel[[2]string{key, value}] = append(byLabel[[2]string{key, value}], labelled{pod, set})
					}
				}
				if pod.HostPort && found[pod] == nil && wall.admits(pod, set) {
					found[pod] = []*Entry{hostPortEntry(workload.Owner, pod)}
				}
			}
		}
	}
	for _, entry := range entries {
		selector := labels.ValidatedSetSelector(entry.Service.Selector)
		for _, candidate := range withRarestLabel(byLabel, selector) {
			known := found[candidate.pod]
			isNew := len(known) == 0 || known[len(known)-1] != entry
			if isNew && selector.Matches(candidate.labels) && wall.admits(candidate.pod, candidate.labels) {
				found[candidate.pod] = append(known, entry)
			}
		}
	}
}

func withRarestLabel(byLabel map[[2]string][]labelled, selector map[string]string) []labelled {
	var rarest []labelled
	for key, value := range selector {
		having := byLabel[[2]string{key, value}]
		if len(having) == 0 {
			return nil
		}
		if rarest == nil || len(having) < len(rarest) {
			rarest = having
		}
	}
	return rarest
}

func hostPortEntry(owner finding.Resource, pod *inventory.Pod) *Entry {
	entry := &Entry{
		Step: "node-port", Exposure: finding.Network, Text: "%s opens a hostPort on its node.", Because: []finding.Resource{owner},
		Cut: finding.Cut{Resource: owner, Change: "remove its hostPorts"},
	}
	if pod.HostNetwork {
		entry.Text = "%s has a port on its node's network."
		entry.Cut.Change = "turn off hostNetwork, and use no hostPort"
	}
	return entry
}

func serviceEntries(i *inventory.Inventory) []*Entry {
	var entries []*Entry
	for _, service := range i.Services {
		add := func(step string, exposure finding.Exposure, text, change string) {
			entries = append(entries, &Entry{
				Step: step, Exposure: exposure, Text: text, Because: []finding.Resource{service.Resource},
				Cut: finding.Cut{Resource: service.Resource, Change: change}, Service: service,
			})
		}
		const toClusterIP = "change its type to ClusterIP"
		switch {
		case service.Type == corev1.ServiceTypeLoadBalancer && IsPublicLoadBalancer(service.LoadBalancer):
			add("load-balancer", finding.Internet, "%s is a load balancer that is open to the internet.", toClusterIP)
		case service.Type == corev1.ServiceTypeLoadBalancer:
			add("load-balancer", finding.Network, "%s is a load balancer that is internal, or open to some addresses.", toClusterIP)
		case service.Type == corev1.ServiceTypeNodePort:
			add("node-port", finding.Network, "%s opens a port on every node.", toClusterIP)
		}
		if service.ExternalIPs {
			add("external-ip", finding.Internet, "%s has external IPs.", "remove its externalIPs")
		}
	}
	return entries
}

func ingressEntries(i *inventory.Inventory, services map[serviceName]*inventory.Service) []*Entry {
	var entries []*Entry
	controllers := NewIngresses(i.IngressClasses, i.IngressClassParams, i.Ingresses)
	for _, ingress := range i.Ingresses {
		exposure := exposureOf(controllers.IsPublic(ingress))
		for _, name := range ingress.Services {
			if service := services[serviceName{ingress.Namespace, name}]; service != nil {
				entries = append(entries, &Entry{
					Step: "ingress", Exposure: exposure, Text: "%s leads to %s.", Because: []finding.Resource{ingress.Resource, service.Resource},
					Cut: finding.Cut{Resource: ingress.Resource, Change: "delete it"}, Service: service,
				})
			}
		}
	}
	return entries
}

func exposureOf(isPublic bool) finding.Exposure {
	if isPublic {
		return finding.Internet
	}
	return finding.Network
}

// firewall is the network policies as they apply in one namespace.
type firewall struct {
	policies  *netpolicy.Index
	namespace *inventory.Namespace
}

// admits is false only where nothing at all may come in. Objects do not tell which peers of a rule
// carry traffic from outside.
func (f firewall) admits(pod *inventory.Pod, set labels.Set) bool {
	subject := &netpolicy.Pod{Namespace: f.namespace.Name, NamespaceLabels: f.namespace.Labels, Account: pod.Account, Labels: set}
	isolated := false
	for part := range f.policies.Candidates(subject) {
		// The inventory lacks the labels of service accounts, so a policy that goes by them may allow, and never blocks.
		isInDoubt := part.Pods.ReadsAccountLabels()
		if !isInDoubt && !part.Pods.Selects(subject) {
			continue
		}
		if part.Ingress.Allows {
			return true
		}
		isolated = isolated || part.Ingress.Isolates && !isInDoubt
	}
	return pod.HostNetwork || !isolated
}
