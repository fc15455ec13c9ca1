package policy

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/sizes"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// World answers what policies ask beyond the object that they judge, during one scan. A verdict
// keeps the answers that it rests on, and stands for as long as a later World gives the same.
type World struct {
	// Context ends evaluations when the scan is given up.
	Context  context.Context
	Source   snapshot.Source
	Snapshot *snapshot.Snapshot
	Now      time.Time
	// TopOwner names the object that an object's findings are reported on. It is set once the
	// objects have been read.
	TopOwner func(*snapshot.Object) finding.Resource
	// Find gives an object that was read, and whether nil proves that there is none. Team gives the
	// team of a top owner. Like Record, they are for an Analysis: no verdict is reused on their answers.
	Find   func(kind schema.GroupKind, namespace, name string) (object *snapshot.Object, known bool)
	Team   func(finding.Resource) string
	Record Record
	// Scan rises with each World of one scanner.
	Scan int64

	overruns sync.Map // Policy to *atomic.Int64
	answers  answers
	contents sync.Map // *snapshot.Object to func() (map[string]any, error)
	decoded  atomic.Int64
	shared   sync.Map // any comparable key to func() any
}

// Question asks for objects of one resource: by name, by index and key, or all in a namespace.
type Question struct {
	snapshot.Need
	Name  string
	Index snapshot.Index
	Key   string

	schemaOf  schema.GroupVersionKind
	verdictOf verdictQuestion
	// thisScanOnly has an answer that no later scan confirms.
	thisScanOnly bool
}

// Answer is the reply to a Question.
type Answer struct {
	question Question
	objects  []*snapshot.Object
	schema   *snapshot.Schema
	verdict  *Verdict
	gap      *finding.Gap
	// checked holds the last scan that asked again, negated where the reply had changed.
	checked atomic.Int64
}

// answers files each under a hash of its question, which is too large to keep twice.
type answers struct {
	mutex  sync.Mutex
	seed   maphash.Seed
	byHash map[uint64]*Answer
}

// filed returns the answer to a question, after filing the given one if there is none.
func (a *answers) filed(q *Question, given *Answer) *Answer {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.byHash == nil {
		a.seed = maphash.MakeSeed()
		a.byHash = map[uint64]*Answer{}
	}
	hash := maphash.Comparable(a.seed, *q)
	if known := a.byHash[hash]; known != nil && known.question == *q {
		return known
	}
	if given != nil {
		a.byHash[hash] = given
	}
	return given
}

func (w *World) ask(q Question) *Answer {
	if answer := w.answers.filed(&q, nil); answer != nil {
		return answer
	}
	answer := &Answer{question: q}
	w.answer(answer)
	return w.answers.filed(&q, answer)
}

// answer fills in the reply to an answer's question.
func (w *World) answer(answer *Answer) {
	q := answer.question
	var err error
	var subject string
	switch {
	case q.thisScanOnly:
	case q.verdictOf != nil:
		answer.verdict, answer.gap = q.verdictOf.answer(w)
	case q.schemaOf.Kind != "":
		subject = "schema of " + q.schemaOf.GroupKind().String()
		answer.schema, err = w.Source.Schema(w.Context, q.schemaOf)
	default:
		answer.objects, subject, err = w.objects(q)
	}
	if err != nil {
		answer.gap = &finding.Gap{Subject: subject, Reason: err.Error()}
	}
}

// objects also names the subject of the gap, should there be an error.
func (w *World) objects(q Question) ([]*snapshot.Object, string, error) {
	catalog := w.Snapshot.Catalog
	t := catalog.Resource(q.GroupResource())
	if t == nil {
		if reason, failed := catalog.FailedGroups[q.Group]; failed {
			return nil, "API group " + q.Group, errors.New(reason)
		}
		return nil, "", nil
	}
	q.Version = catalog.VersionToRead(t, t.VersionOrPreferred(q.Version))
	need := t.Need(q.Version, q.Namespace)
	if t.IsNamespace() {
		need.Namespace = q.Name
	}
	if !t.Namespaced {
		q.Namespace = ""
	}
	table := w.Snapshot.Table(need)
	if table == nil {
		return nil, need.String(), errors.New("a policy looks it up, but it lies outside what this scan reads; scan without -n")
	}
	if w.Snapshot.Tables[need] == nil {
		need.Namespace = ""
	}
	switch {
	case table.Err != nil:
		return nil, need.String(), table.Err
	case q.Index != nil:
		objects, err := table.Find(q.Index, q.Namespace, q.Key)
		if err != nil {
			return nil, need.String(), err
		}
		return objects, "", nil
	case q.Name == "":
		return table.In(q.Namespace), "", nil
	}
	if object := table.Get(q.Namespace, q.Name); object != nil {
		return []*snapshot.Object{object}, "", nil
	}
	if catalog.Withholds && t.IsPod() {
		return nil, need.String(), mayBeReplica(table.In(q.Namespace), q.Name)
	}
	return nil, "", nil
}

// Confirms reports whether this World gives the same replies as an earlier one did.
func (w *World) Confirms(answers []*Answer) bool {
	for _, old := range answers {
		checked := old.checked.Load()
		if checked != w.Scan && checked != -w.Scan {
			checked = -w.Scan
			fresh := Answer{question: old.question} // It is not filed, as few are needed again.
			w.answer(&fresh)
			if !old.question.thisScanOnly && fresh.same(old) {
				checked = w.Scan
			}
			old.checked.Store(checked)
		}
		if checked < 0 {
			return false
		}
	}
	return true
}

// same reports whether two answers are whole and agree.
func (a *Answer) same(other *Answer) bool {
	return a.gap == nil && other.gap == nil && a.schema == other.schema &&
		slices.Equal(a.objects, other.objects) && sameVerdict(a.verdict, other.verdict)
}

// Overrun adds to the time that a policy has lost to its limits in this scan, and returns the total.
func (w *World) Overrun(p Policy, lost time.Duration) time.Duration {
	total, found := w.overruns.Load(p)
	if !found && lost == 0 {
		return 0
	}
	if !found {
		total, _ = w.overruns.LoadOrStore(p, new(atomic.Int64))
	}
	return time.Duration(total.(*atomic.Int64).Add(int64(lost)))
}

// Content decodes a looked-up object, and keeps it for a while. Callers must not change the result.
func (w *World) Content(object *snapshot.Object) (map[string]any, error) {
	decode, found := w.contents.Load(object)
	if !found {
		decode, _ = w.contents.LoadOrStore(object, sync.OnceValues(func() (map[string]any, error) {
			content, err := object.Content()
			w.noteDecoded(sizes.Decoded(content))
			return content, err
		}))
	}
	return decode.(func() (map[string]any, error))()
}

// noteDecoded forgets all contents once they are many or large. Objects are judged a namespace at a
// time, so what was looked up long ago is seldom needed again.
func (w *World) noteDecoded(size int) {
	const mostBytes, mostObjects = 16 << 20, 256
	if w.decoded.Add(int64(max(size, mostBytes/mostObjects))) > mostBytes {
		w.decoded.Store(0)
		w.contents.Clear()
	}
}

// Shared computes a value once a scan for each comparable key, such as a language's own form of a
// looked-up object.
func Shared[T any](w *World, key any, compute func() T) T {
	once, found := w.shared.Load(key)
	if !found {
		once, _ = w.shared.LoadOrStore(key, sync.OnceValue(compute))
	}
	return once.(func() T)()
}
