package builtin_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/access"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/builtin"
	"github.com/kubeassay/assay/scanner/policy/clusterclass"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/policy/podsecurity"
)

//go:generate go test -run TestManualIsCurrent -update

var update = flag.Bool("update", false, "rewrite docs/checks.md")

func TestManualIsCurrent(t *testing.T) {
	const manual = "../../../docs/checks.md"
	tables := map[string]string{"podSecurity": podSecurityRows()}
	for _, pack := range builtin.Names() {
		rows := slices.Concat(packRows(checksOf(t, pack)), rowsOfChecksInGo(t, pack))
		slices.SortFunc(rows, func(a, b string) int { return strings.Compare(strings.TrimLeft(a, "| ["), strings.TrimLeft(b, "| [")) })
		tables[pack] = strings.Join(rows, "")
	}
	for _, rule := range access.Rules() {
		tables["paths"] += row("`"+rule.Name+"`", string(rule.Severity), rule.Description, rule.Remediation, rule.Controls)
	}
	for _, rule := range clusterclass.Rules() {
		tables["clusterclass"] += row("`"+rule.Name+"`", string(rule.Severity), rule.Description, rule.Remediation, rule.Controls)
	}
	var want strings.Builder
	if err := template.Must(template.ParseFiles("testdata/checks.md.tmpl")).Execute(&want, tables); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(manual, []byte(want.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if string(must(os.ReadFile(manual))) != want.String() {
		t.Error("docs/checks.md is out of date: run 'make generate'")
	}
}

func row(name, severity, description, remediation string, controls []string) string {
	cells := fmt.Sprintf("| %s | %s | %s | %s | %s |", name, severity, description, remediation, strings.Join(controls, ", "))
	return strings.Join(strings.Fields(cells), " ") + "\n"
}

func rowsOfChecksInGo(t *testing.T, pack string) (rows []string) {
	for _, p := range scanAsItComes(t, fileSource(scantest.Namespace("a", "")), loader.Options{Builtin: []string{pack}}).Policies {
		if p.Kind != policy.CheckKind {
			continue
		}
		var severities []string
		for _, rule := range p.Rules {
			severities = append(severities, string(rule.Severity))
		}
		rows = append(rows, row("`"+p.Name+"`", strings.Join(severities, " / "), p.Rules[0].Description, p.Rules[0].Remediation, p.Rules[0].Controls))
	}
	return rows
}

func packRows(checks []check) (rows []string) {
	for _, c := range checks {
		name := fmt.Sprintf("[`%s`](../scanner/policy/builtin/%s)", c.name, c.file)
		severity := c.Spec.Severity
		if c.Spec.RequiresCluster {
			name += " (live)"
		}
		for _, rule := range c.Spec.Rules {
			if rule.PatchExpression != "" {
				name += " (patch)"
			}
			if rule.Severity != "" && !strings.HasSuffix(severity, rule.Severity) {
				severity += " / " + rule.Severity
			}
		}
		rows = append(rows, row(name, severity, c.Spec.Description, c.Spec.Remediation, c.Spec.Controls))
	}
	return rows
}

func podSecurityRows() string {
	var rows strings.Builder
	for _, rule := range podsecurity.Rules() {
		own := slices.IndexFunc(rule.Controls, func(control string) bool { return strings.HasPrefix(control, "pod-security:") })
		level, _, _ := strings.Cut(strings.TrimPrefix(rule.Controls[own], "pod-security:"), "/")
		rows.WriteString(row("`"+rule.Name+"` ("+level+")", string(rule.Severity), rule.Description, rule.Remediation, slices.Delete(rule.Controls, own, own+1)))
	}
	return rows.String()
}
