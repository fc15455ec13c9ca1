package exposure

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/access/inventory"
)

// controller is the program that serves an Ingress. Each heeds only its own annotations.
type controller string

const (
	// unknownController is for an Ingress whose class is not among the objects, and whose name tells nothing.
	unknownController controller = ""
	otherController   controller = "other"
	albController     controller = "alb"
	azureController   controller = "azure"
	googleController  controller = "gce"
	nginxController   controller = "nginx"
	openShiftRouter   controller = "openshift"
	traefikController controller = "traefik"
)

const (
	alb             = "alb.ingress.kubernetes.io/"
	azure           = "appgw.ingress.kubernetes.io/"
	nginx           = "nginx.ingress.kubernetes.io/"
	classAnnotation = "kubernetes.io/ingress.class"
	googleInternal  = "gce-internal"
)

// Ingresses says what the controllers make of Ingresses.
type Ingresses struct {
	classes      map[string]*inventory.IngressClass
	defaultClass *inventory.IngressClass
	params       map[string]*inventory.IngressClassParams
	// groups has, for each load balancer that Ingresses share on AWS, what any of them asks for.
	groups map[string]albSettings
}

// NewIngresses needs all the Ingresses that there are only to know the groups.
func NewIngresses(classes []*inventory.IngressClass, params []*inventory.IngressClassParams, all []*inventory.Ingress) *Ingresses {
	x := &Ingresses{classes: map[string]*inventory.IngressClass{}, params: map[string]*inventory.IngressClassParams{}, groups: map[string]albSettings{}}
	for _, class := range classes {
		x.classes[class.Name] = class
		if class.IsDefault {
			x.defaultClass = class
		}
	}
	for _, p := range params {
		x.params[p.Name] = p
	}
	for _, ingress := range all {
		if own := x.albSettingsOf(ingress); own.group != "" && x.controllerOf(ingress) == albController {
			group := x.groups[own.group]
			if group.scheme != internetFacing {
				group.scheme = cmp.Or(own.scheme, group.scheme)
			}
			group.listensWithTLS = group.listensWithTLS || own.listensWithTLS
			group.redirects = group.redirects || own.redirects
			x.groups[own.group] = group
		}
	}
	return x
}

// classOf also gives the name by which the Ingress asks for the class, which may not be among the objects.
func (x *Ingresses) classOf(ingress *inventory.Ingress) (*inventory.IngressClass, string) {
	name := cmp.Or(ingress.Class, ingress.Annotations[classAnnotation])
	if name == "" {
		return x.defaultClass, ""
	}
	return x.classes[name], name
}

func (x *Ingresses) controllerOf(ingress *inventory.Ingress) controller {
	class, name := x.classOf(ingress)
	if annotated := ingress.Annotations[classAnnotation]; annotated != "" && annotated != name {
		return otherController // Controllers disagree on which of the two wins, so two may serve it.
	}
	fallback := unknownController
	if class != nil {
		name = class.Controller
		fallback = otherController
	}
	words := strings.FieldsFunc(name, func(c rune) bool { return c == '-' || c == '/' || c == '.' })
	for _, known := range []controller{nginxController, traefikController, albController, googleController, azureController, openShiftRouter} {
		// Alibaba's controller is called alb too, and has other defaults.
		if slices.Contains(words, string(known)) && !slices.Contains(words, "alibabacloud") {
			return known
		}
	}
	return fallback
}

// IsPublic reports whether an Ingress is open to the internet. Where that is in doubt, it is.
func (x *Ingresses) IsPublic(ingress *inventory.Ingress) bool {
	annotations := ingress.Annotations
	switch x.controllerOf(ingress) {
	case albController:
		return x.isPublicALB(ingress)
	case googleController: // GKE reads only the annotation.
		return annotations[classAnnotation] != googleInternal
	case azureController:
		return !isTrue(annotations[azure+"use-private-ip"])
	case nginxController:
		ranges := splitList(cmp.Or(annotations[nginx+"allowlist-source-range"], annotations[nginx+"whitelist-source-range"]))
		return !areNarrow(ranges) || annotations[nginx+"satisfy"] == "any"
	default:
		return true
	}
}

// HostsWithoutTLS lists the hosts of an Ingress that can be reached only in clear.
func (x *Ingresses) HostsWithoutTLS(ingress *inventory.Ingress) []string {
	served := x.controllerOf(ingress)
	if served == unknownController && hasAnnotationOf(alb, ingress) {
		served = albController
	}
	hosts := slices.Clone(ingress.Hosts)
	if len(hosts) == 0 {
		hosts = []string{""}
	}
	hosts = slices.DeleteFunc(hosts, func(host string) bool {
		if served == albController { // It takes no certificate from spec.tls.
			return x.hasTLSOnALB(ingress)
		}
		return annotatesTLS(served, ingress.Annotations) || ingress.TLS.Covers(host)
	})
	for i := range hosts {
		hosts[i] = cmp.Or(hosts[i], "any host")
	}
	return hosts
}

func hasAnnotationOf(prefix string, ingress *inventory.Ingress) bool {
	for key := range ingress.Annotations {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}

// annotatesTLS reports whether an annotation sets TLS up in a way that the controller heeds.
func annotatesTLS(served controller, annotations map[string]string) bool {
	mayBe := func(c controller) bool { return served == c || served == unknownController }
	hasManagedCertificate := annotations["networking.gke.io/managed-certificates"] != "" && annotations[classAnnotation] != googleInternal
	return mayBe(googleController) && (hasManagedCertificate || annotations["ingress.gcp.kubernetes.io/pre-shared-cert"] != "") ||
		mayBe(azureController) && annotations[azure+"appgw-ssl-certificate"] != "" ||
		mayBe(nginxController) && isTrue(annotations[nginx+"ssl-passthrough"]) ||
		mayBe(traefikController) && isTrue(annotations["traefik.ingress.kubernetes.io/router.tls"]) ||
		mayBe(openShiftRouter) && slices.Contains([]string{"edge", "passthrough", "reencrypt"}, annotations["route.openshift.io/termination"])
}

const internetFacing = "internet-facing"

// albSettings is what an Ingress asks of an Application Load Balancer.
type albSettings struct {
	group, scheme             string
	ranges                    []string
	listensWithTLS, redirects bool
}

// albSettingsOf lets the parameters of the class win over the annotations.
func (x *Ingresses) albSettingsOf(ingress *inventory.Ingress) albSettings {
	annotations := ingress.Annotations
	params := &inventory.IngressClassParams{}
	// The controller looks at no class for an Ingress that has the older annotation.
	if class, _ := x.classOf(ingress); class != nil && class.Params != "" && annotations[classAnnotation] == "" {
		params = cmp.Or(x.params[class.Params], &inventory.IngressClassParams{Scheme: internetFacing}) // Missing ones could say anything.
	}
	settings := albSettings{
		group:     cmp.Or(params.Group, annotations[alb+"group.name"]),
		scheme:    cmp.Or(params.Scheme, annotations[alb+"scheme"]),
		ranges:    params.InboundCIDRs,
		redirects: params.Redirects || annotations[alb+"ssl-redirect"] != "",
	}
	if len(settings.ranges) == 0 {
		settings.ranges = splitList(annotations[alb+"inbound-cidrs"])
	}
	listenPorts, isGiven := annotations[alb+"listen-ports"]
	if !isGiven {
		settings.listensWithTLS = params.HasCertificate || annotations[alb+"certificate-arn"] != "" || isTrue(annotations[alb+"create-acm-cert"])
		return settings
	}
	var listeners []map[string]int
	_ = json.Unmarshal([]byte(listenPorts), &listeners) // What the controller cannot read gives no listener.
	settings.listensWithTLS = slices.ContainsFunc(listeners, func(listener map[string]int) bool { return listener["HTTPS"] != 0 })
	return settings
}

func (x *Ingresses) isPublicALB(ingress *inventory.Ingress) bool {
	own := x.albSettingsOf(ingress)
	if areNarrow(own.ranges) && ingress.Annotations[alb+"security-groups"] == "" {
		return false
	}
	group := x.groups[own.group]
	if scheme := cmp.Or(group.scheme, own.scheme); scheme != "" {
		return scheme != "internal"
	}
	// The default is internal, but a member of the group or a class that is not among the objects may say otherwise.
	class, name := x.classOf(ingress)
	return own.group != "" || class == nil && name != string(albController)
}

// hasTLSOnALB knows that a redirect which one member of a group asks for holds for them all.
func (x *Ingresses) hasTLSOnALB(ingress *inventory.Ingress) bool {
	own := x.albSettingsOf(ingress)
	group := x.groups[own.group]
	return own.listensWithTLS || group.redirects && group.listensWithTLS
}

// DependsOnOthers reports whether what is said of an Ingress can rest on other Ingresses.
func (x *Ingresses) DependsOnOthers(ingress *inventory.Ingress) bool {
	return x.albSettingsOf(ingress).group != ""
}
