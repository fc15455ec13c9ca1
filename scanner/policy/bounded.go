package policy

import (
	"errors"
	"hash/maphash"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kubeassay/assay/internal/text"
	"github.com/kubeassay/assay/scanner/finding"
)

const (
	// MaxMessageBytes is the length at which a message is cut, and MaxErrorBytes an error's text.
	MaxMessageBytes = 4096
	MaxErrorBytes   = 1024

	// A verdict may take ordinaryVerdictBytes. What a policy's verdicts take beyond that is added up
	// over the scan, and may reach maxExcessBytes.
	ordinaryVerdictBytes = 2 << 10
	maxExcessBytes       = 32 << 20
	violationBytes       = 192
)

const verdictsTooLarge = "the policy's messages, items, patches and lookups take more than 32 MiB in this scan; make them fewer or shorter"

// Detach cuts a text, and copies it so that it does not keep alive a larger one that it is part of.
func Detach(message string, limit int) string { return strings.Clone(text.Clip(message, limit)) }

// Bounded limits what the verdicts of a user's policy keep in memory over all objects of a scan.
func Bounded(p Policy) Policy { return &bounded{Policy: p} }

type bounded struct {
	Policy
	// exceeded is set once a scan has stopped the policy. It spares all other policies a lookup.
	exceeded atomic.Bool
}

// excess is what one policy's verdicts have taken in one scan, beyond the ordinary.
type excess struct {
	bytes atomic.Int64
	// answers are those that have been counted, as verdicts share them.
	answers sync.Map
	// violations holds the first []Violation of each hash. Replicas get the same patch, and share it.
	violations sync.Map
	seed       maphash.Seed
}

// share returns equal violations whose texts are in memory already, if there are any.
func (e *excess) share(violations []Violation) (shared []Violation, found bool) {
	var hash maphash.Hash
	hash.SetSeed(e.seed)
	for _, v := range violations {
		hash.WriteString(v.Message)
		for _, item := range v.Items {
			hash.WriteString(item)
		}
		for _, step := range v.Patch {
			hash.Write(step.Value)
		}
	}
	// The scanner may change a verdict's violations, so each verdict gets its own list.
	earlier, found := e.violations.LoadOrStore(hash.Sum64(), slices.Clone(violations))
	if found && reflect.DeepEqual(earlier, violations) {
		return slices.Clone(earlier.([]Violation)), true
	}
	return violations, false
}

func (b *bounded) Judge(in *Input) Verdict {
	if b.exceeded.Load() && b.excess(in.World).bytes.Load() > maxExcessBytes {
		return Failed(errors.New(verdictsTooLarge))
	}
	verdict := b.Policy.Judge(in)
	size := 0
	for i := range verdict.Violations {
		size += clip(&verdict.Violations[i])
	}
	answers := in.dependencies.Answers
	if size+sizeOfAnswers(answers...) <= ordinaryVerdictBytes {
		return verdict
	}
	taken := b.excess(in.World)
	if shared, found := taken.share(verdict.Violations); found {
		verdict.Violations = shared
		size = violationBytes * len(shared)
	}
	for _, answer := range answers {
		if _, counted := taken.answers.LoadOrStore(answer, nil); !counted {
			size += sizeOfAnswers(answer)
		}
	}
	if taken.bytes.Add(int64(max(size-ordinaryVerdictBytes, 0))) <= maxExcessBytes {
		return verdict
	}
	b.exceeded.Store(true)
	return Failed(errors.New(verdictsTooLarge))
}

func (b *bounded) excess(w *World) *excess {
	return Shared(w, b, func() *excess { return &excess{seed: maphash.MakeSeed()} })
}

// clip cuts a violation's message, and returns the violation's size.
func clip(v *Violation) int {
	limit := MaxMessageBytes
	if v.Result == finding.Error {
		limit = MaxErrorBytes
	}
	if len(v.Message) > limit {
		v.Message = Detach(v.Message, limit)
	}
	const item, operation = 16, 64
	size := violationBytes + len(v.Message)
	for _, text := range v.Items {
		size += item + len(text)
	}
	for _, step := range v.Patch {
		size += operation + len(step.Path) + len(step.Value)
	}
	return size
}

func sizeOfAnswers(answers ...*Answer) int {
	const answer = 384
	size := 0
	for _, a := range answers {
		size += answer + len(a.question.Namespace) + len(a.question.Name) + len(a.question.Key)
	}
	return size
}
