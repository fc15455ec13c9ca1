package loader

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/native"
)

// The sources of policies that come from no document.
const (
	builtinSource = "built-in"
	reportsSource = "reports"
)

// assembler builds one policy set.
type assembler struct {
	*Loader
	gathered
	// faults are those in files. Each is a gap too.
	faults []error
}

// compiled is the outcome of compiling a unit.
type compiled struct {
	policy policy.Policy
	err    error
}

// assemble sorts all documents into their languages and compiles what is new.
func (l *Loader) assemble(g gathered, now time.Time) (*policy.Set, []error) {
	a := &assembler{Loader: l, gathered: g}
	for _, problem := range l.given.Problems {
		a.faults = append(a.faults, problem)
		a.addGap(document.Where(problem.Location), problem.Err)
		a.set.Unread = true
		a.set.UnreadExceptions.Files = append(a.set.UnreadExceptions.Files, problem.File)
	}
	bundles, others := a.sort()
	var units []policy.Unit
	var used []*document.Document
	for i, language := range l.languages {
		assembly := language.Assemble(policy.Bundle{Documents: bundles[i], Others: others, Now: now, ExceptionNamespaces: l.options.ExceptionNamespaces})
		units = append(units, assembly.Units...)
		used = append(used, assembly.Used...)
		a.take(assembly)
	}
	for _, d := range others {
		switch {
		case slices.Contains(used, d) || isCompanion(d):
		case d.Group == native.Group:
			a.fault(d, document.Fieldf("kind", "%s has only %s, %s and %s", native.Group, native.PolicyKind, native.ExceptionKind, native.TestKind))
		case l.misspelt(d.GroupKind()) != nil:
			meant := l.misspelt(d.GroupKind())
			a.fault(d, document.Fieldf("kind", "there is no kind %s; is it %s?", d.GroupKind(), meant))
		case d.Kind == native.ExceptionKind: // Unlike AuditPolicy, the name is no other project's.
			a.fault(d, document.Fieldf("apiVersion", "the group of %s is %s", d.Kind, native.Group))
		case scheme.Scheme.Recognizes(d.GroupVersionKind):
			a.set.Warnings = append(a.set.Warnings, fmt.Sprintf("%s: %s %s is not a policy or parameter; to scan it, give it with -f", document.Where(d.Location), d.Kind, d.Name))
		default:
			units = append(units, policy.Listing(d, finding.Unsupported, "assay does not know the kind "+d.GroupKind().String()))
		}
	}
	if l.byDefault && l.givesPolicies() {
		a.set.Warnings = append(a.set.Warnings, "-p has gained policies, so at the next start they will replace the default set; "+
			"to keep it, add --pod-security namespace --builtin all --cluster-policies --reports trivy,policy-reports")
	}
	members := a.compile(units)
	set := a.set
	set.Policies = append(slices.Clone(l.fixed), members...)
	set.Sources = l.sources(members)
	set.Sources.FilesBroken = len(a.faults) > 0 || set.UnreadExceptions.AllFiles
	set.Listed = append(set.Listed, l.config.Exemptions()...)
	slices.Sort(set.Warnings)
	slices.SortFunc(a.faults, func(x, y error) int {
		p, _ := errors.AsType[document.Problem](x)
		q, _ := errors.AsType[document.Problem](y)
		return cmp.Or(cmp.Compare(p.File, q.File), p.Line-q.Line)
	})
	return &set, a.faults
}

// sort gives each language its documents. Of several with one name, a file's wins over the
// cluster's, and that over a built-in one, so that a draft can stand in for what is installed.
func (a *assembler) sort() (bundles [][]*document.Document, others []*document.Document) {
	type identity struct {
		kind            schema.GroupKind
		namespace, name string
	}
	bundles = make([][]*document.Document, len(a.languages))
	first := map[identity]*document.Document{}
	for i, d := range slices.Concat(a.given.Documents, a.documents, a.builtin) {
		language, kind, known := a.languageOf(d.GroupKind())
		if known && !kind.Namespaced && d.Namespace != "" { // Kustomize and Helm stamp one on everything.
			d = new(*d)
			d.Namespace = ""
		}
		id := identity{d.GroupKind(), d.Namespace, d.Name}
		switch earlier := first[id]; {
		case d.Name == "" && known:
			a.fault(d, document.Fieldf("metadata", "it has no name"))
		case earlier != nil && i < len(a.given.Documents) && !earlier.JSON.Equal(d.JSON):
			a.fault(d, fmt.Errorf("it is also defined, differently, at %s", document.Where(earlier.Location)))
		case earlier != nil:
		case known:
			first[id], bundles[language] = d, append(bundles[language], d)
		default:
			first[id], others = d, append(others, d)
		}
	}
	return bundles, others
}

func (a *assembler) take(assembly policy.Assembly) {
	set := &a.set
	set.Exceptions = append(set.Exceptions, assembly.Exceptions...)
	set.Listed = append(set.Listed, assembly.Listed...)
	set.Ignored += assembly.Ignored
	for _, fault := range assembly.Faults {
		a.fault(fault.Document, fault.Err)
	}
}

// fault notes a broken document that is no policy itself. A broken exception covers nothing, and
// affects no other. Any other document may have been a part of any policy.
func (a *assembler) fault(d *document.Document, err error) {
	subject := d.Kind + " " + policy.NameOf(d)
	err = a.locate(d, subject, err)
	a.addGap(subject, err)
	if _, kind, _ := a.languageOf(d.GroupKind()); kind.Exception {
		a.set.Listed = append(a.set.Listed, finding.ExceptionUse{
			Exception: finding.Exception{Name: policy.NameOf(d)}, Source: policy.SourceOf(d), Problem: err.Error(),
		})
	} else {
		a.set.Unread = true
	}
}

// locate gives an error its file and line, and notes it as a fault, where it has a file.
func (a *assembler) locate(d *document.Document, subject string, err error) error {
	at := d.Locate(err)
	if at.File == "" {
		return err
	}
	a.faults = append(a.faults, document.Problem{Location: at, Err: fmt.Errorf("%s: %w", subject, err)})
	return document.Problem{Location: at, Err: err}
}

func (a *assembler) compile(units []policy.Unit) []policy.Member {
	sums, known := parallel.Map(units, digestOf), a.compiled
	results := make([]*compiled, len(units))
	parallel.For(len(units), func(i int) {
		results[i] = known[sums[i]]
		if results[i] == nil || results[i].err != nil {
			results[i] = a.compileUnit(units[i])
		}
	})
	a.compiled = map[digest]*compiled{}
	members := make([]policy.Member, len(units))
	for i, unit := range units {
		a.compiled[sums[i]] = results[i]
		members[i] = policy.Member{Policy: results[i].policy, Kind: unit.Kind, Name: unit.Name, Source: policy.SourceOf(unit.Documents[0]), Tenant: unit.Tenant}
		if slices.Contains(a.builtin, unit.Documents[0]) {
			members[i].Source = builtinSource
		}
		if unread := a.unreadPartOf(unit, results[i]); unread != "" {
			members[i].Policy = &policy.Inert{Policy: finding.Policy{
				Kind: unit.Kind, Name: unit.Name, State: finding.NotEvaluated, Reason: "it may depend on " + unread + ", which could not be read",
			}}
			continue
		}
		if results[i].err == nil {
			continue
		}
		err := a.locate(unit.Documents[0], unit.Kind+" "+unit.Name, results[i].err)
		members[i].Policy = &policy.Inert{Policy: finding.Policy{Kind: unit.Kind, Name: unit.Name, State: finding.Invalid, Reason: err.Error()}}
	}
	return members
}

// unreadPartOf names what could not be read, where that may be why an installed policy does not run.
// It would otherwise be blamed on a missing binding or template.
func (a *assembler) unreadPartOf(unit policy.Unit, result *compiled) string {
	own := unit.Documents[0]
	inert, _ := result.policy.(*policy.Inert)
	lacksPart := errors.Is(result.err, policy.ErrIncomplete) || inert != nil && inert.State == finding.NotAuditable
	if own.File != "" || !lacksPart {
		return ""
	}
	language, _, _ := a.languageOf(own.GroupKind())
	return a.unreadParts[language]
}

func (a *assembler) compileUnit(unit policy.Unit) (result *compiled) {
	result = &compiled{}
	defer func() {
		if cause := recover(); cause != nil {
			result.err = fmt.Errorf("compiling it crashed: %v", cause)
		}
	}()
	result.policy, result.err = unit.Compile()
	if own := unit.Documents[0]; result.err == nil && own.File != "" && !slices.Contains(a.builtin, own) {
		// A misspelt field is never there, so the rule that reads it would pass every object.
		if faults := policy.UnknownFields(result.policy.Plan(a.standIn())); len(faults) > 0 {
			result.err = errors.New(strings.Join(faults, "; "))
		}
	}
	return result
}

func digestOf(unit policy.Unit) digest {
	hash := sha256.New()
	for _, d := range unit.Documents {
		fmt.Fprint(hash, d.File == "")
		hash.Write(d.JSON.Bytes())
	}
	return digest(hash.Sum(nil))
}
