package intake

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// running is an image that a workload runs now, in one container.
type running struct {
	container
	// injected is set where the workload has templates, and none of them has the container.
	injected bool
	// reports are all that count for the image, and proofs those among them that can clear a finding.
	reports, proofs []*imageReport
	// reason says why there is no proof.
	reason string
}

func (r running) isVulnerable() bool {
	return slices.ContainsFunc(r.reports, func(report *imageReport) bool { return len(report.taken) > 0 })
}

// runningIn lists the images of a workload's templates and pods, by container.
func (v *Vulnerabilities) runningIn(w *workload) []running {
	members := current(w.members)
	var all []running
	var templates []container
	var last []container
	for _, member := range members {
		containers := v.containers.of(member)
		if !member.Type.IsPod() {
			templates = append(templates, containers...)
		}
		if slices.Equal(containers, last) {
			continue
		}
		last = containers
		for _, c := range containers {
			all = append(all, running{container: c})
		}
	}
	// Of one reference, those with a digest come first.
	slices.SortFunc(all, func(a, b running) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.reference, b.reference), cmp.Compare(a.namespace, b.namespace), cmp.Compare(b.image.digest, a.image.digest))
	})
	var distinct []running
	for _, r := range all {
		if len(distinct) > 0 {
			// A template says only which tag is meant, and its pods which image that is.
			before := distinct[len(distinct)-1]
			if before.container == r.container || r.image.digest == "" && before.name == r.name && before.reference == r.reference && before.namespace == r.namespace {
				continue
			}
		}
		r.injected = len(templates) > 0 && !slices.ContainsFunc(templates, func(c container) bool { return c.name == r.name })
		distinct = append(distinct, r)
	}
	return distinct
}

// match gives each container the reports on its image. Those of an old revision are used only where
// there is no other, and clear nothing, since its tag may have been moved since.
func match(containers []running, reports []filedReport, now time.Time) {
	for i := range containers {
		c := &containers[i]
		var ofOldRevisions []*imageReport
		c.reason = "there is no report"
		for _, r := range reports {
			switch {
			case r.resource.Namespace != c.namespace:
			case r.image.repository == "":
				c.reason = "the report is malformed"
			case !c.runs(r.image):
				if c.sameTag(r.image) {
					c.reason = "the report is of another digest than the pods run"
				}
			case isOldRevision(r.subject) && !c.pinned:
				ofOldRevisions = append(ofOldRevisions, r.imageReport)
			default:
				c.take(r.imageReport, now)
			}
		}
		if c.reports == nil && ofOldRevisions != nil {
			c.reports = ofOldRevisions
			c.reason = "only an old revision has a report"
		}
		if c.proofs != nil {
			c.reason = ""
		}
	}
}

func isOldRevision(subject *snapshot.Object) bool {
	return subject.Idle && subject.Type.Kind == "ReplicaSet"
}

func (r *running) take(report *imageReport, now time.Time) {
	r.reports = append(r.reports, report)
	switch {
	case report.problem != "":
		r.reason = "the report is malformed"
	case report.isOverdue(now):
		r.reason = "the report has expired"
	default:
		r.proofs = append(r.proofs, report)
	}
}

// scannedImages is what one scan knows of the images that run.
type scannedImages struct {
	byOwner map[ownerKey][]running
	// whole is set where every workload could be read.
	whole bool
}

// prove clears a sighting once each image that may have taken its place has a current report.
func (s *scannedImages) prove(open finding.Open) (finding.CloseReason, []finding.Sighting) {
	containers := s.byOwner[keyOfFinding(open)]
	switch {
	case !s.whole:
		return finding.AwaitingReport, open.Sightings
	case len(containers) == 0:
		return finding.Unproved, open.Sightings
	}
	var uncleared []finding.Sighting
	for _, sighting := range open.Sightings {
		if !isRescanned(containers, sighting) {
			uncleared = append(uncleared, sighting)
		}
	}
	if len(uncleared) > 0 || len(open.Sightings) == 0 {
		return finding.AwaitingReport, uncleared
	}
	for _, c := range containers {
		if slices.ContainsFunc(c.reports, func(r *imageReport) bool { return r.listsAsLesser(open.Rule) }) {
			return finding.OutOfScope, nil
		}
	}
	return finding.Fixed, nil
}

// isRescanned looks at the sighting's container, and at any other that runs its image. Where the
// container is gone it may only have been renamed, so all of the workload's own are looked at.
func isRescanned(containers []running, sighting finding.Sighting) bool {
	isGone := !slices.ContainsFunc(containers, func(c running) bool { return c.name == sighting.Container })
	believable := func(r *imageReport) bool { return !slices.Contains(sighting.Contradicted, r.id) }
	for _, c := range containers {
		concerned := c.name == sighting.Container || c.reference == sighting.Image || isGone && !c.injected
		if concerned && !slices.ContainsFunc(c.proofs, believable) {
			return false
		}
	}
	return true
}
