package podsecurity

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	admissionapi "k8s.io/pod-security-admission/admission/api"
	"k8s.io/pod-security-admission/admission/api/load"
	"k8s.io/pod-security-admission/admission/api/validation"
	"k8s.io/pod-security-admission/api"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
)

// Config is the API server's PodSecurityConfiguration. The zero value is a stock server's.
type Config struct {
	defaults   *api.Policy
	exemptions admissionapi.PodSecurityExemptions
}

// ReadConfig reads a PodSecurityConfiguration, alone or inside an AdmissionConfiguration.
func ReadConfig(file string) (Config, error) {
	batch, err := document.Read([]string{file}, nil)
	switch {
	case err != nil:
		return Config{}, err
	case len(batch.Problems) > 0:
		return Config{}, batch.Problems[0]
	case len(batch.Documents) != 1:
		return Config{}, fmt.Errorf("%s: it must hold one PodSecurityConfiguration or AdmissionConfiguration", file)
	}
	config, err := parseConfig(batch.Documents[0])
	if err != nil {
		return Config{}, document.Problem{Location: batch.Documents[0].Location, Err: err}
	}
	return config, nil
}

func parseConfig(d *document.Document) (Config, error) {
	encoded := d.JSON.Bytes()
	if d.Kind == "AdmissionConfiguration" {
		type plugin struct {
			Name          string               `json:"name"`
			Configuration runtime.RawExtension `json:"configuration"`
		}
		var outer struct {
			Plugins []plugin `json:"plugins"`
		}
		if err := d.Decode(&outer); err != nil {
			return Config{}, err
		}
		i := slices.IndexFunc(outer.Plugins, func(p plugin) bool { return p.Name == "PodSecurity" && p.Configuration.Raw != nil })
		if i < 0 {
			return Config{}, errors.New("it has no PodSecurity plugin with a configuration; name the file that the plugin's path points to")
		}
		encoded = outer.Plugins[i].Configuration.Raw
	}
	loaded, err := load.LoadFromData(encoded)
	if err != nil {
		return Config{}, err
	}
	if faults := validation.ValidatePodSecurityConfiguration(loaded); len(faults) > 0 {
		return Config{}, faults.ToAggregate()
	}
	defaults, err := admissionapi.ToPolicy(loaded.Defaults)
	return Config{defaults: &defaults, exemptions: loaded.Exemptions}, err
}

// levelsOf gives the levels that a namespace's labels or the server's defaults ask for, and the
// latest baseline, since whoever may label a namespace must not be able to hide its findings.
func (c Config) levelsOf(labels map[string]string) levels {
	open := api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}
	defaults := api.Policy{Enforce: open, Audit: open, Warn: open}
	if c.defaults != nil {
		defaults = *c.defaults
	}
	// A server refuses labels that do not parse, and reads those from before it did as here.
	asked, _ := api.PolicyToEvaluate(labels, defaults)
	return levels{asked.Enforce, asked.Audit, asked.Warn, {Level: api.LevelBaseline, Version: api.LatestVersion()}}
}

// Exemptions lists the exemptions as exceptions.
func (c Config) Exemptions() []finding.ExceptionUse {
	var uses []finding.ExceptionUse
	for _, namespace := range c.exemptions.Namespaces {
		uses = append(uses, finding.ExceptionUse{Exception: *exempt("namespace", namespace), Source: "--pod-security-config"})
	}
	for _, class := range c.exemptions.RuntimeClasses {
		uses = append(uses, finding.ExceptionUse{Exception: *exempt("runtimeClass", class), Source: "--pod-security-config"})
	}
	return uses
}

func (c Config) exemption(in *policy.Input, spec *corev1.PodSpec) *finding.Exception {
	switch request := in.Object.Request(); {
	case slices.Contains(c.exemptions.Namespaces, in.Object.Namespace):
		return exempt("namespace", in.Object.Namespace)
	case spec.RuntimeClassName != nil && slices.Contains(c.exemptions.RuntimeClasses, *spec.RuntimeClassName):
		return exempt("runtimeClass", *spec.RuntimeClassName)
	case request != nil && slices.Contains(c.exemptions.Usernames, request.UserInfo.Username):
		return exempt("username", request.UserInfo.Username)
	}
	return nil
}

func exempt(by, name string) *finding.Exception {
	return &finding.Exception{
		Name:   "pod-security-config/" + by + "/" + name,
		Reason: fmt.Sprintf("The API server's PodSecurityConfiguration exempts the %s %s.", by, name),
	}
}
