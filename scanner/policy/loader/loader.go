// Package loader gathers policies from files, the built-in packs and the cluster. It alone knows
// which languages there are.
package loader

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/intake"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/admission"
	"github.com/kubeassay/assay/scanner/policy/builtin"
	"github.com/kubeassay/assay/scanner/policy/clusterpolicy"
	"github.com/kubeassay/assay/scanner/policy/gatekeeper"
	"github.com/kubeassay/assay/scanner/policy/kyverno"
	"github.com/kubeassay/assay/scanner/policy/native"
	"github.com/kubeassay/assay/scanner/policy/podsecurity"
	"github.com/kubeassay/assay/scanner/policy/upgrade"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
)

func languages() []policy.Language {
	return []policy.Language{admission.New(), native.New(), gatekeeper.New(), kyverno.New(), clusterpolicy.New()}
}

// Options name the sources of policies. With none named, or only exceptions, the default set applies.
type Options struct {
	Paths []string
	Stdin io.Reader
	// PodSecurity is LEVEL[:VERSION], and PodSecurityConfig a file.
	PodSecurity, PodSecurityConfig string
	Builtin                        []string
	Cluster                        bool
	ExceptionNamespaces            []string
	Intake                         intake.Options
	// TargetVersion is the release that the upgrade pack checks for, such as 1.36.
	TargetVersion string
	// OnlyPaths never falls back on the default set.
	OnlyPaths bool
	// MayBeEmpty accepts paths that hold nothing yet, such as a mounted folder that a server watches.
	MayBeEmpty bool
}

// Loader gives each scan the current policies, compiling only those that changed.
type Loader struct {
	options   Options
	languages []policy.Language
	// fixed are the policies written in Go, and builtin the documents of the packs.
	fixed     []policy.Member
	builtin   []*document.Document
	config    podsecurity.Config
	target    upgrade.Target
	byDefault bool
	// standIn has the built-in kinds, to check the fields that policies read.
	standIn func() *snapshot.Catalog

	files       []document.File
	given       document.Batch
	fromCluster map[*snapshot.Object]*document.Document
	compiled    map[digest]*compiled

	last        *policy.Set
	lastDigest  digest
	validUntil  time.Time // zero for ever
	assembledAt time.Time
}

type digest [sha256.Size]byte

// New reads and compiles the policy files, and fails on any fault in them. Faults that appear in
// them later are gaps, so that a running scanner carries on.
func New(options Options) (*Loader, error) {
	l, faults, err := Check(options)
	if err != nil {
		return nil, err
	}
	return l, errors.Join(faults...)
}

// Check is New, but returns the faults in policy files apart, beside a loader that works.
func Check(options Options) (*Loader, []error, error) {
	l := &Loader{options: options, languages: languages(), standIn: sync.OnceValue(func() *snapshot.Catalog {
		snap, _ := manifest.StandIn(nil).Discover(context.Background()) // It asks no server.
		return snap.Catalog
	})}
	if err := l.readFiles(); err != nil {
		return nil, nil, err
	}
	named := options.PodSecurity != "" || len(options.Builtin) > 0 || options.Cluster || len(options.Intake.Reports) > 0
	if len(options.Paths) > 0 && len(l.given.Problems) == 0 && !options.MayBeEmpty &&
		(len(l.given.Documents) == 0 || !named && !slices.ContainsFunc(l.given.Documents, l.mayBePolicy)) {
		return nil, nil, errors.New("found no policies or exceptions in the files given with -p; objects to scan go with -f")
	}
	l.byDefault = !named && !options.OnlyPaths && !l.givesPolicies()
	if l.byDefault {
		l.options.PodSecurity = "namespace"
		l.options.Builtin = []string{builtin.All}
		l.options.Cluster = true
		l.options.Intake.Reports = intake.Names()
	}
	if err := l.addFixed(); err != nil {
		return nil, nil, err
	}
	_, faults := l.assemble(gathered{}, time.Now())
	if l.options.Cluster { // A file's binding or constraint may belong to what the cluster holds.
		faults = slices.DeleteFunc(faults, func(fault error) bool { return errors.Is(fault, policy.ErrIncomplete) })
	}
	return l, faults, nil
}

// mayBePolicy is false for what can only go with policies: CRDs, tests and ordinary objects.
func (l *Loader) mayBePolicy(d *document.Document) bool {
	_, _, known := l.languageOf(d.GroupKind())
	return known || !isCompanion(d) && !scheme.Scheme.Recognizes(d.GroupVersionKind)
}

func isCompanion(d *document.Document) bool {
	return manifest.IsCRD(d) || d.Group == native.Group && d.Kind == native.TestKind
}

// givesPolicies reports whether the files replace the default set. A stray document of an unknown
// kind among exceptions does not.
func (l *Loader) givesPolicies() bool {
	var unknown, exceptions bool
	for _, d := range l.given.Documents {
		_, kind, known := l.languageOf(d.GroupKind())
		if known && !kind.Exception {
			return true
		}
		unknown, exceptions = unknown || !known && l.mayBePolicy(d), exceptions || known
	}
	return unknown && !exceptions
}

func (l *Loader) addFixed() (err error) {
	if l.options.PodSecurityConfig != "" {
		if l.options.PodSecurity == "" {
			return errors.New("--pod-security-config has no effect on this policy set; add --pod-security namespace")
		}
		l.config, err = podsecurity.ReadConfig(l.options.PodSecurityConfig)
		if err != nil {
			return err
		}
	}
	if l.options.PodSecurity != "" {
		standards, err := podsecurity.New(l.options.PodSecurity, l.config)
		if err != nil {
			return err
		}
		l.fixed = append(l.fixed, policy.Member{Policy: standards, Source: builtinSource})
	}
	relays, err := l.options.Intake.Policies()
	if err != nil {
		return err
	}
	for _, p := range relays {
		l.fixed = append(l.fixed, policy.Member{Policy: p, Source: reportsSource})
	}
	if l.options.TargetVersion != "" && !builtin.Selects(l.options.Builtin, builtin.UpgradePack) {
		return errors.New("--target-version has no effect on this policy set; add --builtin upgrade")
	}
	l.target, err = upgrade.ParseTarget(l.options.TargetVersion)
	if err != nil {
		return fmt.Errorf("--target-version: %w", err)
	}
	packs, err := builtin.Select(l.options.Builtin, l.target)
	for _, p := range packs.Policies {
		l.fixed = append(l.fixed, policy.Member{Policy: p, Source: builtinSource})
	}
	l.builtin = packs.Documents
	return err
}

// readFiles parses the policy files again where their text has changed. Standard input is read once.
func (l *Loader) readFiles() error {
	if l.files != nil && slices.Contains(l.options.Paths, "-") {
		return nil
	}
	files, err := document.Load(l.options.Paths, l.options.Stdin)
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, isTestFixture)
	if !slices.EqualFunc(files, l.files, func(a, b document.File) bool {
		return a.Name == b.Name && a.Err == nil && b.Err == nil && slices.Equal(a.Text, b.Text)
	}) {
		l.files, l.given = files, document.Parse(files...)
	}
	return nil
}

// isTestFixture is for the folders in which Kyverno's tools keep a policy's tests, with fragments of the policy.
func isTestFixture(file document.File) bool {
	folders := strings.Split(filepath.ToSlash(file.Name), "/")
	return file.Found && (slices.Contains(folders, ".kyverno-test") || slices.Contains(folders, ".chainsaw-test"))
}

func (l *Loader) languageOf(kind schema.GroupKind) (int, policy.Kind, bool) {
	for i, language := range l.languages {
		for _, own := range language.Kinds() {
			if own.Group == kind.Group && (own.Kind == kind.Kind || own.Kind == "*") {
				return i, own, true
			}
		}
	}
	return 0, policy.Kind{}, false
}

// ClusterKinds lists the kinds that are read from a cluster, where it serves them.
func (l *Loader) ClusterKinds() []policy.Kind {
	var kinds []policy.Kind
	for _, language := range l.languages {
		for _, kind := range language.Kinds() {
			if l.options.Cluster || kind.Universal {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

// Definitions returns the CRDs among the policy files, which describe kinds for a scan of files.
func (l *Loader) Definitions() []*document.Document {
	return slices.DeleteFunc(slices.Clone(l.given.Documents), func(d *document.Document) bool { return !manifest.IsCRD(d) })
}

// Load returns the policy set as it is now.
func (l *Loader) Load(ctx context.Context, source snapshot.Source, snap *snapshot.Snapshot, now time.Time) (*policy.Set, error) {
	g := gathered{unreadParts: map[int]string{}}
	if err := l.readFiles(); err != nil {
		l.files = nil
		l.given = document.Batch{}
		g.addGap("policy files", err)
		g.set.Unread = true
		g.set.UnreadExceptions.AllFiles = true
	}
	if snap.Catalog.PoliciesInForce {
		l.gather(ctx, source, snap, &g)
	}
	sum := g.digest(l.given)
	if l.last == nil || sum != l.lastDigest || !l.validUntil.IsZero() && !now.Before(l.validUntil) || now.Before(l.assembledAt) {
		l.last, _ = l.assemble(g, now)
		l.lastDigest = sum
		l.validUntil = nextExpiry(l.last, now)
		l.assembledAt = now
	}
	return l.last, nil
}

// nextExpiry is when the set next changes by itself.
func nextExpiry(set *policy.Set, now time.Time) time.Time {
	uses := slices.Clone(set.Listed)
	for _, exception := range set.Exceptions {
		uses = append(uses, exception.Describe())
	}
	var next time.Time
	for _, use := range uses {
		if use.Expires.After(now) && (next.IsZero() || use.Expires.Before(next)) {
			next = use.Expires
		}
	}
	return next
}
