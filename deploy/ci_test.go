//go:build linux

package deploy_test

import (
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/internal/testing/manual"
	"github.com/kubeassay/assay/internal/testing/scantest"
)

func testCI(t *testing.T, image *image) {
	var github struct {
		Permissions map[string]string
		Jobs        map[string]struct {
			Steps []struct{ ID, Name, Run string }
		}
	}
	var gitlab map[string]struct{ Script []string }
	must(0, yaml.Unmarshal([]byte(manual.Block(t, "ci.md", "upload-sarif")), &github))
	must(0, yaml.Unmarshal([]byte(manual.Block(t, "ci.md", "junit")), &gitlab))
	if github.Permissions["actions"] != "read" || github.Permissions["security-events"] != "write" {
		t.Errorf("a private repository refuses an upload with %v", github.Permissions)
	}
	var audit, writeSARIF string
	for _, step := range github.Jobs["audit"].Steps {
		switch {
		case step.Name == "Audit":
			audit = step.Run
		case step.ID == "sarif":
			writeSARIF = step.Run
		}
	}
	junit := gitlab["assay"].Script[1]

	shell := manual.NewShell(t, "jq")
	shell.AddToPath(filepath.Dir(image.program()))
	shell.Set("GITHUB_STEP_SUMMARY", "summary.md")
	shell.Write("deploy/old.yaml", scantest.Workload("Deployment", "shop/old", scantest.Privileged))
	shell.Run(manual.Block(t, "ci.md", "> assay-baseline.json"))
	shell.Run(audit)
	shell.Run(junit)

	shell.Write("deploy/new.yaml", scantest.Workload("Deployment", "shop/new", scantest.Privileged))
	shell.Refuses(audit, "exit status 1")
	shell.Refuses(junit, "exit status 1")
	shell.Run("grep -q shop/new summary.md; grep -q '<failure' assay.xml")

	shell.Write("exception.yaml", scantest.Native("AuditException", "old", "policies: [pod-security], match: {name: {value: old}}, reason: Legacy., permanent: true"))
	shell.Set("ASSAY_POLICIES", "exception.yaml")
	shell.Set("ASSAY_POD_SECURITY", "baseline")
	shell.Run(writeSARIF)
	const files = `jq -r '.runs[].results[] | .locations[].physicalLocation.artifactLocation.uri' `
	if all, uploaded := shell.Run(files+"all.sarif"), shell.Run(files+"assay.sarif"); !strings.HasSuffix(all, "deploy/old.yaml\n") || uploaded != "deploy/new.yaml\n" {
		t.Errorf("of the results in\n%sthe upload has\n%s", all, uploaded)
	}

	shell.Write("deploy/broken.yaml", "kind: [")
	shell.Refuses(writeSARIF, "exit status")
}
