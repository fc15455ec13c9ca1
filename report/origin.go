package report

import "github.com/kubeassay/assay/scanner/finding"

// Manager says which client brought a finding, or is empty. It also says how far that can be trusted.
func Manager(o finding.Origin) string {
	if o.Manager == "" {
		return ""
	}
	written := "written by " + o.Manager
	if !o.At.IsZero() {
		written += " at " + Moment(o.At)
	}
	return written + " (a name that the client gave itself, not an authenticated user)"
}

// WhereToFix names what applies an object, or is empty.
func WhereToFix(o finding.Origin) string {
	if o.SourceText() == "" {
		return ""
	}
	return o.SourceText() + " applies it: make the change there, or it will be undone."
}
