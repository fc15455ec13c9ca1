package main

import (
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
)

func TestDraftedExceptionsHoldInTheirClusterOnly(t *testing.T) {
	database := "--database-url=" + newDatabase(t).url
	const privileged = "securityContext: {privileged: true}"
	files := File(t, Workload("Deployment", "cart", privileged), Workload("DaemonSet", "agent", privileged))
	with := func(command string, more ...string) output {
		return assay(t, append(strings.Fields(command), append(more, "-f", files, "--pod-security=baseline")...)...)
	}
	with("scan --cluster-name=staging", database).want(t, 1)
	with("scan --cluster-name=prod", database).want(t, 1)
	draft := func(flags string) output {
		return assay(t, append(strings.Fields("exceptions draft "+flags), database)...)
	}
	draft("--owner=me --expires=7d").want(t, 2, "--reason: say why")
	draft("--reason=why --owner=me --expires=2020-01-01").want(t, 2, "--expires: 2020-01-01 has passed")

	const terms = " --reason=why --owner=me --expires=7d"
	draft("--team=nobody"+terms).want(t, 3, "0 exceptions for 0 findings", "Findings may be missing")
	draft(terms).want(t, 0, "clusters: [prod, staging]", "2 exceptions for 4 findings")
	first := draft("--cluster=staging"+terms).want(t, 0, "2 exceptions for 2 findings").stdout
	drafted := "--policies=" + File(t, first)
	with("scan --cluster-name=staging", drafted, database).want(t, 0)
	with("scan --cluster-name=prod", drafted, database).want(t, 1, `this cluster is called "prod"`)
	with("scan", drafted).want(t, 1, "--cluster-name")
	with("fix -o kubectl --cluster-name=prod", drafted).want(t, 0, "kubectl patch")
	if fixes := with("fix -o kubectl --cluster-name=staging", drafted).stdout; fixes != "" {
		t.Errorf("what is excepted is fixed:\n%s", fixes)
	}
	if listed := assay(t, "exceptions", "--cluster=prod", "-o", "csv", database).stdout; strings.Contains(listed, "why") {
		t.Errorf("prod lists staging's exceptions:\n%s", listed)
	}

	draft("--cluster=staging"+terms).want(t, 0, "0 exceptions", "Left out: 2 findings")
	renewed := draft("--cluster=staging --excepted --reason=still --owner=me --expires=7d").stdout
	if renewed != strings.ReplaceAll(first, "why", "still") {
		t.Errorf("a renewal differs in more than its terms:\n%s", renewed)
	}
}

func TestAnExceptionThatIsPinnedWronglyIsRefused(t *testing.T) {
	const rest = "policies: [a], reason: b, permanent: true, "
	Refused(t, Native("AuditException", "e", rest+"clusters: []"), "spec.clusters")
	Refused(t, Native("AuditException", "e", rest+"clusters: ['*']"), "spec.clusters")
	Refused(t, Native("AuditException", "e", rest+"match: {expression: 'false'}"), "expression")
	Refused(t, Native("AuditException", "e", rest+"rules: [r], itemsByRule: {s: [app]}"), `"s" is not among spec.rules`)
}
