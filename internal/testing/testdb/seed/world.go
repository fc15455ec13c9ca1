package seed

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/priority"
)

const day = 24 * time.Hour

// world is the cast of a history. Time is counted in scans from the first.
type world struct {
	Options
	random     *rand.Rand
	clusterIDs []int32
	scans      int
	policies   []finding.Policy
	checks     [][]check // by policy
	exceptions []finding.Exception
}

// state is one row to write. Its names are still numbers.
type state struct {
	cluster, policy, rule, namespace, workload int
	opened, since, until                       int
	severity                                   finding.Severity
	exception                                  *finding.Exception
	reopened                                   bool
	reason                                     finding.CloseReason
}

func newWorld(o Options, random *rand.Rand) *world {
	w := &world{Options: o, random: random, clusterIDs: make([]int32, len(o.Clusters)), scans: int(time.Duration(o.Days) * day / o.Every)}
	known := catalogue()
	for i := range o.Policies {
		source := known[i%len(known)]
		policy := finding.Policy{Name: numbered(source.name, i/len(known)), Kind: source.kind, State: finding.Evaluated, Source: "built-in"}
		for _, c := range source.checks {
			policy.Rules = append(policy.Rules, finding.Rule{
				Name: c.rule, Severity: c.severity, State: finding.Evaluated, Description: c.description, Remediation: c.remediation,
			})
		}
		w.policies, w.checks = append(w.policies, policy), append(w.checks, source.checks)
	}
	midnight := o.End.Truncate(day)
	w.exceptions = []finding.Exception{
		{Name: "node-agents", Reason: "The node agents need access to the host.", Owner: "platform"},
		{Name: "vendor-images", Reason: "The vendor's next release runs without privileges.", Owner: "payments", Expires: midnight.Add(9 * day)},
		{Name: "batch-migration", Reason: "These jobs are being moved to the new queue.", Owner: "data", Expires: midnight.Add(80 * day)},
		{Name: "old-ingress", Reason: "The old ingress controller binds host ports.", Owner: "platform", Expires: midnight.Add(40 * day)}, // matches nothing
	}
	return w
}

// timeIn is the time of a cluster's scan. The first cluster's is the earliest.
func (w *world) timeIn(cluster, scan int) time.Time {
	at := w.End.Add(-time.Duration(w.scans-scan) * w.Every)
	if !w.Spread {
		return at
	}
	later := len(w.Clusters) - 1 - cluster
	return at.Add(-time.Duration(later) * (w.Every / time.Duration(len(w.Clusters))).Truncate(time.Millisecond))
}

func (w *world) lastScan(cluster int) int {
	if cluster >= 2 && cluster == len(w.Clusters)-1 {
		return w.scans - min(int(2*day/w.Every), w.scans/2)
	}
	return w.scans
}

func (w *world) objects() int { return 4 * w.Open / len(w.Clusters) }

// skewed picks one of n, the first far more often than the last.
func (w *world) skewed(n int) int { return int(float64(n) * math.Pow(w.random.Float64(), 2)) }

// states makes the spans. One in twenty comes back after an earlier one, and one in twenty
// changes its severity or gains an exception on the way.
func (w *world) states() (open, past []state) {
	var s state
	workloads := map[[4]int]int{}
	for remaining, stillOpen := w.Spans, w.Open; remaining > 0; remaining-- {
		if s.reason != "" && s.until+2 < w.lastScan(s.cluster) && w.random.IntN(20) == 0 {
			s.opened, s.reopened = s.until+1+w.skewed(w.lastScan(s.cluster)-s.until-1), true
		} else {
			s = state{cluster: w.random.IntN(len(w.Clusters)), policy: w.skewed(w.Policies), namespace: w.skewed(w.Namespaces)}
			s.rule = w.skewed(len(w.checks[s.policy]))
			slot := [4]int{s.cluster, s.policy, s.rule, s.namespace}
			s.workload = workloads[slot]
			workloads[slot]++
			if w.random.IntN(12) > 0 { // the rest were there at the first scan
				s.opened = w.random.IntN(w.lastScan(s.cluster))
			}
		}
		s.since, s.until, s.reason, s.exception = s.opened, w.lastScan(s.cluster), "", nil
		s.severity = w.checks[s.policy][s.rule].severity
		if w.random.IntN(remaining) < stillOpen {
			stillOpen--
		} else {
			s.until, s.reason = w.ending(s)
		}
		if s.until-s.opened > 1 && w.random.IntN(20) == 0 {
			before := s
			before.until, before.reason = s.opened+1+w.random.IntN(s.until-s.opened-1), ""
			s.since = before.until
			if w.random.IntN(4) == 0 && s.severity != finding.Info {
				before.severity = finding.Severities()[6-s.severity.Rank()]
			} else {
				s.exception = &w.exceptions[s.namespace%(len(w.exceptions)-1)]
			}
			past = append(past, before)
		}
		if s.reason == "" {
			open = append(open, s)
		} else {
			past = append(past, s)
		}
	}
	return open, past
}

// ending lets worse findings close sooner.
func (w *world) ending(s state) (until int, reason finding.CloseReason) {
	typical := float64(w.scans) / 12 / float64(s.severity.Rank())
	until = s.opened + 1 + int(w.random.ExpFloat64()*typical)%(w.lastScan(s.cluster)-s.opened)
	if w.random.IntN(4) == 0 {
		return until, finding.Deleted
	}
	return until, finding.Fixed
}

func columns() []string {
	return []string{
		"cluster_id", "opened_at", "since", "severity", "excepted", "reopened", "fingerprint", "policy_kind", "policy", "rule",
		"api_group", "kind", "namespace", "name", "team", "result", "message", "detail",
		"exception_name", "exception_reason", "exception_owner", "exception_expires", "urgency",
	}
}

// row gives the values for columns.
func (w *world) row(s state) []any {
	policy, c := &w.policies[s.policy], w.checks[s.policy][s.rule]
	workload := s.workload + 7*s.namespace
	key := finding.Key{
		PolicyKind: policy.Kind, Policy: policy.Name, Rule: c.rule, Group: "apps",
		Kind:      [...]string{"Deployment", "Deployment", "StatefulSet", "Deployment", "DaemonSet"}[workload%5],
		Namespace: nth(namespaceNames, s.namespace, 0), Name: nth(workloadNames, workload, 7*s.namespace),
	}
	team := ""
	if s.namespace%11 != 10 {
		team = nth(teamNames, s.namespace%w.Teams, 0)
	}
	detail := fmt.Sprintf(`{"apiVersion":"apps/v1","pods":%d,"remediation":%q`, 1+workload%4, c.remediation)
	if c.path != "" {
		detail += fmt.Sprintf(`,"patch":[{"op":"add","path":"/spec/template/spec/%s","value":%s}]`, c.path, c.value)
	}
	var e finding.Exception
	if s.exception != nil {
		e = *s.exception
	}
	return []any{
		w.clusterIDs[s.cluster], w.timeIn(s.cluster, s.opened), w.timeIn(s.cluster, s.since), int16(6 - s.severity.Rank()), s.exception != nil, s.reopened,
		key.Fingerprint(w.Clusters[s.cluster]), key.PolicyKind, key.Policy, key.Rule, key.Group, key.Kind, key.Namespace, key.Name,
		team, "fail", c.message, detail + "}", nullable(e.Name), nullable(e.Reason), nullable(e.Owner), nullable(e.Expires),
		priority.Urgency(&finding.Finding{Severity: s.severity}),
	}
}
