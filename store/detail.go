package store

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/kubeassay/assay/scanner/finding"
)

// detail is the part of a finding that has no columns of its own.
type detail struct {
	APIVersion string `json:"apiVersion"`
	tracked
	Pods        int                 `json:"pods,omitempty"`
	Field       string              `json:"field,omitempty"`
	Patch       []finding.Operation `json:"patch,omitempty"`
	Guards      []finding.Operation `json:"guards,omitempty"`
	Remediation string              `json:"remediation,omitempty"`
	Controls    []string            `json:"controls,omitempty"`
	Location    *finding.Location   `json:"location,omitempty"`
	Path        *finding.Path       `json:"path,omitempty"`
	MatchedBy   []string            `json:"matchedBy,omitempty"`
}

// tracked is the part of the detail that a later commit needs.
type tracked struct {
	Items        []string           `json:"items,omitempty"`
	PodItems     []string           `json:"podItems,omitempty"`
	Cause        finding.Cause      `json:"cause,omitempty"`
	Series       bool               `json:"series,omitempty"`
	IdleSince    time.Time          `json:"idleSince,omitzero"`
	Claimants    []finding.Resource `json:"claimants,omitempty"`
	NeedsSecrets bool               `json:"needsSecrets,omitempty"`
	Origin       finding.Origin     `json:"origin,omitzero"`
	Advisory     *finding.Advisory  `json:"advisory,omitempty"`
	Sightings    []finding.Sighting `json:"sightings,omitempty"`
	finding.Risk
	NewestPod int64 `json:"newestPod,omitempty"`
	Revision  int   `json:"revision,omitempty"`
	// AwaitsPod marks a finding of the first version, which has no cause on record and had pods.
	AwaitsPod bool `json:"awaitsPod,omitempty"`
	// ScanFingerprint is the one that scans give the finding now, where its rule was renamed.
	ScanFingerprint string `json:"scanFingerprint,omitempty"`
}

func (t tracked) fill(f *finding.Finding) {
	f.Items = t.Items
	f.PodItems = t.PodItems
	f.Cause = t.Cause
	f.Series = t.Series
	f.Claimants = t.Claimants
	f.NewestPod = t.NewestPod
	f.Revision = t.Revision
	f.NeedsSecrets = t.NeedsSecrets
	f.Advisory = t.Advisory
	f.Sightings = t.Sightings
	f.Risk = t.Risk
	f.Origin = t.Origin
	f.IdleSince = t.IdleSince.UTC()
}

func (d detail) fill(f *finding.Finding) {
	d.tracked.fill(f)
	f.Resource.APIVersion = d.APIVersion
	f.Pods = d.Pods
	f.Field = d.Field
	f.Patch = d.Patch
	f.Guards = d.Guards
	f.Remediation = d.Remediation
	f.Controls = d.Controls
	f.Location = d.Location
	f.Path = d.Path
	f.MatchedBy = d.MatchedBy
}

// described is a span with its detail encoded.
type described struct {
	span
	detail []byte
}

func describe(f *finding.Finding, start *spanStart) (described, error) {
	d := detail{
		APIVersion: f.Resource.APIVersion, Pods: f.Pods, Field: storableText(f.Field), Patch: f.Patch, Guards: f.Guards,
		Remediation: storableText(f.Remediation), Controls: f.Controls, Location: f.Location, Path: f.Path, MatchedBy: f.MatchedBy,
		tracked: tracked{
			Items: f.Items, PodItems: f.PodItems, Cause: f.Cause, Series: f.Series, NeedsSecrets: f.NeedsSecrets, Risk: f.Risk, Origin: f.Origin,
			Advisory: f.Advisory, Sightings: f.Sightings,
		},
	}
	if start.storedAs != f.Fingerprint {
		d.ScanFingerprint = f.Fingerprint
	}
	encoded, err := storableJSON(&d)
	if err != nil {
		return described{}, fmt.Errorf("the finding of %s on %s: %w", f.Policy, f.Resource, err)
	}
	digest := int64(xxh3.HashStringSeed(f.Message, xxh3.Hash(encoded)))
	// These are kept out of the digest, or each new pod or revision would start a state.
	if f.NewestPod != 0 || f.Claimants != nil || f.Revision != 0 {
		d.Revision = f.Revision
		d.Claimants = f.Claimants
		d.NewestPod = f.NewestPod
		encoded, err = storableJSON(&d)
	}
	return described{span{f, start, digest}, encoded}, err
}

// exactKey encodes a key that the columns cannot hold unchanged. A scan can prove nothing about
// a name that was mended or cut short.
func exactKey(k finding.Key) []byte {
	parts := [...]string{k.PolicyKind, k.Policy, k.Rule, k.Instance, k.Group, k.Kind, k.Namespace, k.Name}
	if !slices.ContainsFunc(parts[:], func(part string) bool { return storableName(part) != part }) {
		return nil
	}
	var encoded bytes.Buffer
	_ = gob.NewEncoder(&encoded).Encode(k) // strings into memory cannot fail
	return encoded.Bytes()
}
