package main

import (
	"testing"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
)

func TestReportTakesAFileAScopeAndAPeriod(t *testing.T) {
	url := testdb.URL(t)
	recordJune(t, url)
	house := scantest.File(t, "{title: House rules, sections: [{controls: [{id: H1, title: No privileges, checks: [pss]}]}]}")
	june := "report --framework " + house + " --since 2020-06-01 --at 2020-06-30"
	type texts = []string
	for _, c := range []historyCase{
		{june, 0, texts{"House rules, from 2020-06-01 00:00 UTC", "failed 2 H1", "3 opened, 1 fixed (1 in time, 0 late)", "Warning: prod has 5 breaks", "vendor (until 2020-06-25)"}, texts{"Scope"}},
		{june + " --team checkout", 0, texts{"Scope: Statuses and findings stand only for the team checkout", "failed 1 H1", "2 opened"}, nil},
		{"report --framework pci --since 2020-07-01 --at 2020-06-01", 2, texts{"--since: the period starts after its end"}, nil},
		{"report --framework absent.yaml", 2, texts{"absent.yaml: no such file"}, nil},
		{"serve --no-scan --framework-file absent.yaml", 2, texts{"--framework-file: open absent.yaml"}, nil},
	} {
		c.check(t, "--database-url", url)
	}
}
