// Package audit words the answers of the commands that help with policies: explain, readiness,
// policy list and policy test.
package audit

import "github.com/kubeassay/assay/report/answer"

func heading(t *answer.Text, format string, args ...any) {
	t.Linef("")
	t.Linef(format, args...)
}
