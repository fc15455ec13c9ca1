package store_test

import (
	"slices"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// model is the store written the slow and obvious way: a list of spans, each with its states.
type model struct{ spans []*modelSpan }

type modelSpan struct {
	cluster        string
	opened, closed time.Time
	// aged is when its age began.
	aged     time.Time
	reason   finding.CloseReason
	reopened bool
	states   []modelState
}

type modelState struct {
	since time.Time
	finding.Finding
}

func (s *modelSpan) last() *modelState { return &s.states[len(s.states)-1] }

// stateAt is nil if the span was not open then.
func (s *modelSpan) stateAt(t time.Time) (state *modelState) {
	for i := range s.states {
		if !s.states[i].since.After(t) && (s.closed.IsZero() || s.closed.After(t)) {
			state = s.states[i].at(t)
		}
	}
	return state
}

// at is the state without an exception that has expired by then.
func (s modelState) at(t time.Time) *modelState {
	if s.Exception != nil && s.Exception.ExpiredAt(t) {
		s.Exception = nil
	}
	return &s
}

func (m *model) commit(cluster string, at time.Time, result *finding.Result) {
	listed := func(e *finding.Exception) *finding.Exception {
		for _, use := range result.Exceptions {
			if use.Name == e.Name {
				return &use.Exception
			}
		}
		return nil
	}
	survives := func(e *finding.Exception) bool {
		return e != nil && listed(e) == nil && result.UnreadExceptions.AllFiles
	}
	live := func(e *finding.Exception) *finding.Exception {
		if e != nil && e.ExpiredAt(at) {
			return nil
		}
		return e
	}
	open, last := map[string]bool{}, map[string]*modelSpan{}
	for _, span := range m.spans {
		before := span.last().Finding
		last[before.Fingerprint] = span
		if span.cluster != cluster || !span.closed.IsZero() {
			continue
		}
		open[before.Fingerprint] = true
		now := before
		if i := slices.IndexFunc(result.Findings, func(f *finding.Finding) bool { return f.Fingerprint == before.Fingerprint }); i >= 0 {
			now = *result.Findings[i]
			if live(now.Exception) == nil && survives(before.Exception) {
				now.Exception = before.Exception
			}
		} else if reason := result.Proof(finding.Open{Key: before.Key()}); reason != finding.Unproved {
			span.closed, span.reason = at, reason
			continue
		} else if now.Exception != nil && !survives(now.Exception) {
			now.Exception = listed(now.Exception)
		}
		now.Exception = live(now.Exception)
		if standingOf(&now) != standingOf(&before) {
			span.states = append(span.states, modelState{at, now})
		}
	}
	for _, f := range result.Findings {
		if !open[f.Fingerprint] {
			state := modelState{at, *f}
			state.Exception = live(f.Exception)
			earlier := last[f.Fingerprint]
			span := &modelSpan{cluster: cluster, opened: at, aged: at, reopened: earlier != nil, states: []modelState{state}}
			if earlier != nil && (earlier.reason == finding.PolicyRemoved || earlier.reason == finding.OutOfScope) && at.Sub(earlier.closed) <= 30*day {
				span.aged = earlier.aged
			}
			m.spans = append(m.spans, span)
		}
	}
}

// standing is what makes a state.
type standing struct {
	severity      finding.Severity
	result        finding.Outcome
	team, message string
	pods          int
	exception     finding.Exception
}

func standingOf(f *finding.Finding) standing {
	s := standing{severity: f.Severity, result: f.Result, team: f.Team, message: f.Message, pods: f.Pods}
	if f.Exception != nil {
		s.exception = *f.Exception
	}
	return s
}

// view is a model as one reader sees it through one filter.
type view struct {
	*model
	filter store.Filter
	// allowed is nil for a reader without a limit.
	allowed []string
}

func (v view) shows(cluster string, f *modelState) bool {
	among := func(list []string, value string) bool { return len(list) == 0 || slices.Contains(list, value) }
	return f != nil && among(v.filter.Clusters, cluster) && among(v.filter.Namespaces, f.Resource.Namespace) &&
		among(v.filter.Policies, f.Policy) && among(v.filter.Teams, f.Team) && among(v.allowed, f.Team) &&
		(len(v.filter.Severities) == 0 || slices.Contains(v.filter.Severities, f.Severity))
}

// openAt visits the findings that were open at a moment.
func (v view) openAt(t time.Time, visit func(*modelSpan, *modelState)) {
	for _, span := range v.spans {
		if state := span.stateAt(t); v.shows(span.cluster, state) {
			visit(span, state)
		}
	}
}

// changes visits the openings and closings in (from, to].
func (v view) changes(from, to time.Time, visit func(change string, at time.Time, span *modelSpan, state *modelState)) {
	for _, span := range v.spans {
		if span.opened.After(from) && !span.opened.After(to) && v.shows(span.cluster, &span.states[0]) {
			visit(map[bool]string{false: "opened", true: "reopened"}[span.reopened], span.opened, span, &span.states[0])
		}
		if span.closed.After(from) && !span.closed.After(to) && v.shows(span.cluster, span.last()) {
			visit("closed", span.closed, span, span.last().at(span.closed))
		}
	}
}

func keyOf(by store.Dimension, span *modelSpan, f *modelState) string {
	return map[store.Dimension]string{
		store.Overall: "all", store.BySeverity: string(f.Severity), store.ByPolicy: f.Policy,
		store.ByNamespace: f.Resource.Namespace, store.ByTeam: f.Team, store.ByCluster: span.cluster,
		store.ByCategory: string(finding.CategoryOf(f.PolicyKind)),
	}[by]
}
