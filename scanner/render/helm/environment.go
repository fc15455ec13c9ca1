package helm

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// Helm's initialiser adds CRDs to client-go's shared scheme. The rest of assay takes that scheme for
// the kinds that have a struct and a merge schema in client-go, so this takes them out again.
func init() { //nolint:gochecknoinits // It must follow Helm's, and come before any use of the scheme.
	for kind := range scheme.Scheme.AllKnownTypes() {
		if kind.Group == apiextensionsv1.GroupName {
			delete(scheme.Scheme.AllKnownTypes(), kind)
		}
	}
}

// capabilities are those of a plain cluster of the newest release. 'helm template' would offer
// versions that were removed long ago, and no kinds, and charts would then choose the wrong API.
func capabilities() *common.Capabilities {
	kinds := slices.AppendSeq([]schema.GroupVersionKind{
		apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"),
		{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"},
	}, maps.Keys(scheme.Scheme.AllKnownTypes()))
	served := map[string]bool{}
	for _, kind := range kinds {
		if _, err := strconv.Atoi(strings.TrimPrefix(kind.Version, "v")); err == nil {
			served[kind.GroupVersion().String()] = true
			served[kind.GroupVersion().String()+"/"+kind.Kind] = true
		}
	}
	release, _ := common.ParseKubeVersion(fmt.Sprintf("v1.%d.0", snapshot.LibraryMinor)) // It is well formed.
	return &common.Capabilities{KubeVersion: *release, APIVersions: slices.Sorted(maps.Keys(served)), HelmVersion: common.DefaultCapabilities.HelmVersion}
}

// steadyFunctions replace those that answer differently each time, so that an unchanged chart
// gives the same objects under the same names.
func steadyFunctions() template.FuncMap {
	repeated := func(letter string) func(int) string {
		return func(count int) string { return strings.Repeat(letter, max(count, 0)) }
	}
	const madeUp = "xxxxxxxxxxxxxxxx"
	type certificate struct{ Cert, Key string }
	withNewKey := func(...any) certificate { return certificate{madeUp, madeUp} }
	return template.FuncMap{
		"genPrivateKey":            func(string) string { return madeUp },
		"genCA":                    withNewKey,
		"genSelfSignedCert":        withNewKey,
		"genSignedCert":            withNewKey,
		"genCAWithKey":             func(_ string, _ int, key string) certificate { return certificate{madeUp, key} },
		"genSelfSignedCertWithKey": func(_ string, _, _ []any, _ int, key string) certificate { return certificate{madeUp, key} },
		"genSignedCertWithKey":     func(_ string, _, _ []any, _ int, _ any, key string) certificate { return certificate{madeUp, key} },

		"randAlpha":    repeated("x"),
		"randAlphaNum": repeated("x"),
		"randAscii":    repeated("x"),
		"randNumeric":  repeated("1"),
		"randInt":      func(low, _ int) int { return low },
		"randBytes":    func(count int) string { return base64.StdEncoding.EncodeToString([]byte(repeated("x")(count))) },
		"shuffle":      func(text string) string { return text },
		"uuidv4":       func() string { return "aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa" },
		"now":          func() time.Time { return time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC) },
		"keys": func(tables ...values) []string {
			keys := []string{}
			for _, table := range tables {
				keys = append(keys, slices.Sorted(maps.Keys(table))...)
			}
			return keys
		},
	}
}
