package policy

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// ErrUnread is returned for a question that the scan cannot answer. The input has noted the gap,
// and the scanner discards the verdict, so a policy need only stop.
var ErrUnread = errors.New("something that the policy needs could not be read")

// Input is one object before the policies that judge it. It is for one goroutine.
type Input struct {
	Object *snapshot.Object
	World  *World

	decoded, typed runtime.Object
	content        map[string]any
	forms          []any
	whole          *Input
	dependencies   Dependencies
}

// Dependencies is what a verdict rests on besides the object.
type Dependencies struct {
	Answers []*Answer
	// Gap is set where an answer was missing. The verdict then says nothing.
	Gap *finding.Gap
	// FoundDespiteGap is set where the verdict's violations hold whatever the missing answer was.
	// They are reported, and the gap still keeps the object from passing any rule.
	FoundDespiteGap bool
	// SawSecret is set where a Secret was looked up, whose values the verdict may repeat.
	SawSecret bool
}

// NewInput decodes an object, and converts as much of it as the policies read.
func NewInput(world *World, object *snapshot.Object, reads *fields.Set) (*Input, error) {
	decoded, err := object.Decode()
	if err != nil {
		return nil, err
	}
	return NewDecodedInput(world, object, decoded, reads)
}

// NewDecodedInput is NewInput for content that is already decoded, such as a patched copy.
func NewDecodedInput(world *World, object *snapshot.Object, decoded runtime.Object, reads *fields.Set) (*Input, error) {
	content, err := snapshot.ContentOf(decoded, reads)
	return &Input{Object: object, World: world, decoded: decoded, content: content}, err
}

// Content is the object as maps and lists. Only what the policy's Target reads is sure to be there.
// Policies share it, and must not change it.
func (in *Input) Content() map[string]any {
	if in.content == nil {
		in.content, _ = snapshot.ContentOf(in.decoded, fields.Everything()) // A part of it has been converted before.
	}
	return in.content
}

// Whole is the same object for a policy that does not say what it reads. Its content is complete,
// and is converted only if the policy asks for it.
func (in *Input) Whole() *Input {
	if in.whole == nil {
		in.whole = &Input{Object: in.Object, World: in.World, decoded: in.decoded}
	}
	return in.whole
}

// Decoded is the whole object, as a struct or unstructured. Policies must not change it.
func (in *Input) Decoded() runtime.Object { return in.decoded }

// Typed is the object as the struct of its built-in kind. Policies must not change it.
func (in *Input) Typed() (runtime.Object, error) {
	if in.typed == nil {
		typed, err := snapshot.Typed(in.decoded)
		if err != nil {
			return nil, err
		}
		in.typed = typed
	}
	return in.typed, nil
}

// Form converts the input once into a language's own type T, for all policies of that language.
func Form[T any](in *Input, convert func(*Input) T) T {
	for _, form := range in.forms {
		if found, ok := form.(T); ok {
			return found
		}
	}
	form := convert(in)
	in.forms = append(in.forms, form)
	return form
}

// Catalog is what the source holds.
func (in *Input) Catalog() *snapshot.Catalog { return in.World.Snapshot.Catalog }

// Ask looks objects up. A type that is not served has none.
func (in *Input) Ask(q Question) ([]*snapshot.Object, error) {
	answer, err := in.ask(q)
	in.NoteSecret(len(answer.objects) > 0 && answer.objects[0].Type.IsSecret())
	return answer.objects, err
}

// NoteSecret records, if so, that the policy has seen a Secret besides the object.
func (in *Input) NoteSecret(seen bool) { in.dependencies.SawSecret = in.dependencies.SawSecret || seen }

// Namespace returns the Namespace that the object lies in. It is nil for a cluster-scoped object,
// and where files do not hold the Namespace.
func (in *Input) Namespace() (*snapshot.Object, error) {
	if in.Object.Namespace == "" {
		return nil, nil
	}
	namespaces := schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
	found, err := in.Ask(Question{Need: snapshot.Need{GroupVersionResource: namespaces}, Name: in.Object.Namespace})
	switch {
	case len(found) > 0:
		return found[0], nil
	case err == nil && in.Catalog().HoldsReferenced:
		return nil, in.Unknown("namespace "+in.Object.Namespace, "it was made or removed during the scan; the next scan will cover it")
	}
	return nil, err
}

// Schema describes a kind.
func (in *Input) Schema(kind schema.GroupVersionKind) (*snapshot.Schema, error) {
	answer, err := in.ask(Question{schemaOf: kind})
	return answer.schema, err
}

// DoNotReuse makes the next scan judge the object again.
func (in *Input) DoNotReuse() {
	_, _ = in.ask(Question{thisScanOnly: true}) // It reads nothing, so it is never a gap.
}

// Now is the time of the scan. A verdict that reads it is never carried over to the next.
func (in *Input) Now() time.Time {
	in.DoNotReuse()
	return in.World.Now
}

// Unknown notes that the object cannot be judged for want of something, and returns ErrUnread.
func (in *Input) Unknown(subject, reason string) error {
	in.dependencies.Gap = &finding.Gap{Subject: subject, Reason: reason}
	return ErrUnread
}

// Gap is what has been noted as missing so far, if anything.
func (in *Input) Gap() *finding.Gap { return in.dependencies.Gap }

// SetGap goes back to an earlier Gap, where the verdict holds whatever the answers missing since
// then would have been.
func (in *Input) SetGap(gap *finding.Gap) { in.dependencies.Gap = gap }

// KeepViolationsDespiteGap says that the verdict's violations hold whatever the missing answer was.
func (in *Input) KeepViolationsDespiteGap() { in.dependencies.FoundDespiteGap = true }

// TakeDependencies returns what was asked since the last call.
func (in *Input) TakeDependencies() Dependencies {
	dependencies := in.dependencies
	in.dependencies = Dependencies{}
	return dependencies
}

func (in *Input) ask(q Question) (*Answer, error) {
	answer := in.World.ask(q)
	// Looking only at the latest answers keeps this linear, and a repeat does no harm.
	if recent := in.dependencies.Answers[max(0, len(in.dependencies.Answers)-8):]; !slices.Contains(recent, answer) {
		in.dependencies.Answers = append(in.dependencies.Answers, answer)
	}
	if answer.gap != nil {
		in.dependencies.Gap = answer.gap
		return answer, ErrUnread
	}
	return answer, nil
}

// NamespaceLookup is what a plan must list for Input.Namespace to work.
func NamespaceLookup(catalog *snapshot.Catalog) []Lookup {
	if t := catalog.Kind("", "Namespace"); t != nil {
		return []Lookup{{Type: t, Version: "v1", Local: true}}
	}
	return nil
}
