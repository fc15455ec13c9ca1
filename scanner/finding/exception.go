package finding

import (
	"slices"
	"strings"
	"time"
)

// ExpiryWarning is how long before its end an exception counts as about to expire.
const ExpiryWarning = 14 * 24 * time.Hour

// Exception says why a finding is accepted.
type Exception struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
	Owner  string `json:"owner,omitempty"`
	// Expires is zero for a permanent exception.
	Expires time.Time `json:"expires,omitzero"`
}

// ExpiredAt reports whether the exception no longer counts at the given moment.
func (e Exception) ExpiredAt(now time.Time) bool {
	return !e.Expires.IsZero() && !now.Before(e.Expires)
}

// ExceptionUse is an exception and the number of findings that it matches, in force or not.
type ExceptionUse struct {
	Exception
	Source  string `json:"source,omitempty"`
	Matched int    `json:"matched"`
	// Outgrown counts those among them that have an item which the exception does not list.
	Outgrown int `json:"outgrown,omitempty"`
	// Problem says why the exception is broken, and so covers nothing.
	Problem string `json:"problem,omitempty"`
}

// ExceptionState says whether an exception needs a look.
type ExceptionState string

// The states of an exception. The first that applies is given.
const (
	Broken   ExceptionState = "broken"
	Expired  ExceptionState = "expired"
	Unused   ExceptionState = "unused"
	Unknown  ExceptionState = "unknown" // unused, as far as a scan with gaps can tell
	Outgrown ExceptionState = "outgrown"
	Expiring ExceptionState = "expiring"
	Active   ExceptionState = "active"
)

// StateAt gives the exception's state at a moment.
func (use ExceptionUse) StateAt(at time.Time) ExceptionState {
	switch {
	case use.Problem != "":
		return Broken
	case use.ExpiredAt(at):
		return Expired
	case use.Matched == 0:
		return Unused
	case use.Outgrown > 0:
		return Outgrown
	case use.ExpiredAt(at.Add(ExpiryWarning)):
		return Expiring
	}
	return Active
}

// FromCluster is the source of a policy or an exception that is installed in the cluster.
const FromCluster = "cluster"

// UnreadExceptions says which exceptions may be in force although a scan does not list them.
type UnreadExceptions struct {
	// Cluster and AllFiles are set where all of that source could not be read.
	Cluster, AllFiles bool
	Files             []string
	// Names are those that were read, but that a gap kept from being matched.
	Names []string
}

// Includes reports whether an exception that is on record is among them.
func (u UnreadExceptions) Includes(use ExceptionUse) bool {
	switch {
	case slices.Contains(u.Names, use.Name):
		return true
	case use.Source == FromCluster:
		return u.Cluster
	}
	return u.AllFiles || slices.ContainsFunc(u.Files, func(file string) bool { return strings.HasPrefix(use.Source, file+":") })
}
