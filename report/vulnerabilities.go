package report

import (
	"fmt"

	"github.com/kubeassay/assay/scanner/finding"
)

// Unreported says in a line which image has no current vulnerability report, and why.
func Unreported(image finding.ImageReport) string {
	return fmt.Sprintf("%s, container %s (%s): %s", image.Resource, image.Container, image.Image, image.Reason)
}

// WayIn names the fixable critical vulnerabilities at the start of a path. It is empty where there is none.
func WayIn(path *finding.Path) string {
	if path == nil || len(path.Vulnerabilities) == 0 {
		return ""
	}
	return "Critical vulnerabilities with a fix: " + Some(path.Vulnerabilities, len(path.Vulnerabilities)) + "."
}
