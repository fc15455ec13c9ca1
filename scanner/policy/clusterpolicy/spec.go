package clusterpolicy

import (
	"encoding/json"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ignored is a field that has no bearing on a verdict. It is declared so that a misspelt one stands out.
type ignored = json.RawMessage

type policyDocument struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		// Rules are decoded one by one, so that an error can name its rule.
		Rules         []json.RawMessage `json:"rules"`
		ApplyRules    string            `json:"applyRules"`
		Background    *bool             `json:"background"`
		FailureAction string            `json:"validationFailureAction"`

		Admission                      ignored `json:"admission"`
		EmitWarning                    ignored `json:"emitWarning"`
		FailureActionOverrides         ignored `json:"validationFailureActionOverrides"`
		FailurePolicy                  ignored `json:"failurePolicy"`
		GenerateExisting               ignored `json:"generateExisting"`
		GenerateExistingOnPolicyUpdate ignored `json:"generateExistingOnPolicyUpdate"`
		MutateExistingOnPolicyUpdate   ignored `json:"mutateExistingOnPolicyUpdate"`
		SchemaValidation               ignored `json:"schemaValidation"`
		UseServerSideApply             ignored `json:"useServerSideApply"`
		WebhookConfiguration           ignored `json:"webhookConfiguration"`
		WebhookTimeoutSeconds          ignored `json:"webhookTimeoutSeconds"`
	} `json:"spec"`
	Status ignored `json:"status"`
}

type ruleSpec struct {
	Name             string                       `json:"name"`
	Match            matchSpec                    `json:"match"`
	Exclude          matchSpec                    `json:"exclude"`
	Context          []entrySpec                  `json:"context"`
	Preconditions    any                          `json:"preconditions"`
	CELPreconditions []admissionv1.MatchCondition `json:"celPreconditions"`
	Validate         *validateSpec                `json:"validate"`
	Mutate           map[string]any               `json:"mutate"`
	Generate         map[string]any               `json:"generate"`
	VerifyImages     []ignored                    `json:"verifyImages"`

	ImageExtractors        ignored `json:"imageExtractors"`
	ReportProperties       ignored `json:"reportProperties"`
	SkipBackgroundRequests ignored `json:"skipBackgroundRequests"`
}

type matchSpec struct {
	Any        []filterSpec `json:"any"`
	All        []filterSpec `json:"all"`
	filterSpec `json:",inline"`
}

type filterSpec struct {
	Resources    resourcesSpec    `json:"resources"`
	Subjects     []rbacv1.Subject `json:"subjects"`
	Roles        []string         `json:"roles"`
	ClusterRoles []string         `json:"clusterRoles"`
}

type resourcesSpec struct {
	Kinds             []string              `json:"kinds"`
	Name              string                `json:"name"`
	Names             []string              `json:"names"`
	Namespaces        []string              `json:"namespaces"`
	Annotations       map[string]string     `json:"annotations"`
	Selector          *metav1.LabelSelector `json:"selector"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
	Operations        []string              `json:"operations"`
}

type entrySpec struct {
	Name      string `json:"name"`
	ConfigMap *struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"configMap"`
	Variable *struct {
		Value    any    `json:"value"`
		JMESPath string `json:"jmesPath"`
		Default  any    `json:"default"`
	} `json:"variable"`
	APICall         *apiCallSpec   `json:"apiCall"`
	ImageRegistry   map[string]any `json:"imageRegistry"`
	GlobalReference map[string]any `json:"globalReference"`
}

type apiCallSpec struct {
	URLPath  string         `json:"urlPath"`
	Method   string         `json:"method"`
	Service  map[string]any `json:"service"`
	JMESPath string         `json:"jmesPath"`
	Default  any            `json:"default"`
	Data     ignored        `json:"data"`
}

// checkSpec is what a rule and a foreach have in common.
type checkSpec struct {
	Pattern    any `json:"pattern"`
	AnyPattern any `json:"anyPattern"`
	Deny       *struct {
		Conditions any `json:"conditions"`
	} `json:"deny"`
	ForEach []forEachSpec `json:"foreach"`
	// under is where the patterns apply, in a copy for controllers.
	under []string
}

type validateSpec struct {
	checkSpec     `json:",inline"`
	Message       string           `json:"message"`
	FailureAction string           `json:"failureAction"`
	PodSecurity   *podSecuritySpec `json:"podSecurity"`
	CEL           *celSpec         `json:"cel"`
	Manifests     map[string]any   `json:"manifests"`
	Assert        map[string]any   `json:"assert"`

	AllowExistingViolations ignored `json:"allowExistingViolations"`
	FailureActionOverrides  ignored `json:"failureActionOverrides"`
}

type forEachSpec struct {
	checkSpec     `json:",inline"`
	List          string      `json:"list"`
	ElementScope  *bool       `json:"elementScope"`
	Context       []entrySpec `json:"context"`
	Preconditions any         `json:"preconditions"`
}

type podSecuritySpec struct {
	Level   string      `json:"level"`
	Version string      `json:"version"`
	Exclude []exclusion `json:"exclude"`
}

type celSpec struct {
	Expressions []admissionv1.Validation `json:"expressions"`
	Variables   []admissionv1.Variable   `json:"variables"`
	ParamKind   *admissionv1.ParamKind   `json:"paramKind"`
	ParamRef    *admissionv1.ParamRef    `json:"paramRef"`

	AuditAnnotations ignored `json:"auditAnnotations"`
	Generate         ignored `json:"generate"`
}
