//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

func clusterReader(user, rules string) string {
	return Join(Object("rbac.authorization.k8s.io/v1", "ClusterRole", user, "rules: ["+rules+"]"),
		Object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", user, "roleRef: {kind: ClusterRole, name: "+user+"}, subjects: [{kind: User, name: "+user+"}]"))
}

func (s *runningServer) getSignedIn(path string) string {
	request, _ := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.url+path, nil)
	request.Header.Set("Authorization", "Bearer a-token-of-ample-length")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// dashboardQuery gives a panel's SQL for all clusters, as of now.
func dashboardQuery(t *testing.T, title string) string {
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ RawSQL string }
		}
	}
	text, _ := os.ReadFile("../../deploy/helm/assay/dashboards/assay-coverage.json")
	if err := json.Unmarshal(text, &dashboard); err != nil {
		t.Fatal(err)
	}
	for _, panel := range dashboard.Panels {
		if panel.Title == title {
			return strings.NewReplacer("$__timeTo()", "now()", "${cluster:sqlstring}", "NULL", "${namespace:sqlstring}", "NULL", "${team:sqlstring}", "NULL").Replace(panel.Targets[0].RawSQL)
		}
	}
	t.Fatalf("there is no panel %q", title)
	return ""
}

// situation is a way to scan one cluster, and what every output must then say.
type situation struct {
	user, args string
	gaps       []string
	notRun     int
	excluded   []string
}

func TestEveryOutputAgreesOnStatusAndGaps(t *testing.T) {
	t.Parallel()
	plane := controlplane.New(t)
	const read = "verbs: [get, list, watch]"
	plane.MustApply(t, Join(
		Pod("a", ""), Validating("bound", Rules("", "pods"), "true"), Binding("bound", "bound", ""), Validating("unbound", Rules("", "pods"), "true"),
		clusterReader("no-jobs", "{apiGroups: ['', apps], resources: ['*'], "+read+"}, {apiGroups: [batch], resources: [cronjobs], "+read+"}"),
		clusterReader("no-bindings", "{apiGroups: ['', apps, batch], resources: ['*'], "+read+"}, {apiGroups: ['*'], resources: [validatingadmissionpolicies], "+read+"}"),
	))
	onSecrets := File(t, Validating("on-secrets", Rules("", "secrets"), "false"))
	needsUser := File(t, Validating("needs-user", Rules("", "pods"), "request.userInfo.username == 'x'"))
	const bindings = "validatingadmissionpolicybindings.admissionregistration.k8s.io"
	for name, s := range map[string]situation{
		"all is checked":                {args: "--pod-security baseline"},
		"a resource is forbidden":       {user: "no-jobs", args: "--pod-security baseline", gaps: []string{"jobs.batch"}},
		"no policy can run":             {args: "-p " + needsUser, gaps: []string{"policies"}, notRun: 1},
		"all policies are skipped":      {args: "--pod-security baseline --skip-policy pod-security", gaps: []string{"policies"}, notRun: 1},
		"some are left out":             {args: "--cluster-policies -p " + onSecrets, notRun: 1, excluded: []string{"secrets"}},
		"bindings are forbidden":        {user: "no-bindings", args: "--pod-security baseline --cluster-policies", gaps: []string{bindings}, notRun: 2},
		"a namespace that is not there": {args: "--pod-security baseline -n default,shpo", gaps: []string{"namespace shpo"}},
	} {
		t.Run(name, func(t *testing.T) {
			kubeconfig := plane.Kubeconfig
			if s.user != "" {
				kubeconfig = userKubeconfig(t, plane, s.user)
			}
			db := newDatabase(t)
			args := append(strings.Fields(s.args), "--kubeconfig", kubeconfig, "--database-url", db.url)
			s.checkFormats(t, append([]string{"scan", "--no-record"}, args...), s.exitCode())
			server := serve(t, append(args, "--schedule", "@every 1h")...)
			Eventually(t, func() error { return s.checkMetrics(server) })
			s.checkFormats(t, []string{"findings", "--database-url", db.url}, 0)
			s.checkAnswers(t, db, server)
			s.checkSQL(db)
		})
	}
}

func (s situation) status() finding.Status {
	if len(s.gaps) > 0 {
		return finding.Partial
	}
	return finding.Complete
}

func (s situation) exitCode() int { return 3 * min(len(s.gaps), 1) }

func (s situation) checkJSON(t *testing.T, what, text string) {
	if regexp.MustCompile(`"gaps": ?null`).MatchString(text) {
		t.Errorf("%s has no list of gaps", what)
	}
	t.Helper()
	var got coverage.Coverage
	err := json.Unmarshal([]byte(text), &got)
	var subjects []string
	for _, gap := range got.Gaps {
		subjects = append(subjects, gap.Subject)
	}
	if err != nil || got.Status != s.status() || !slices.Equal(subjects, s.gaps) || got.PoliciesNotRun != s.notRun || !slices.Equal(got.Excluded, s.excluded) {
		t.Errorf("%s says %+v, %v; want %+v", what, got, err, s)
	}
}

// checkText takes an output for people.
func (s situation) checkText(t *testing.T, what, text string) {
	t.Helper()
	text = strings.Join(strings.Fields(text), " ")
	wants := slices.Clone(s.gaps)
	if s.notRun > 0 {
		wants = append(wants, report.Count(s.notRun, "policy")+" not run")
	}
	if len(s.excluded) > 0 {
		wants = append(wants, report.Count(len(s.excluded), "resource")+" excluded")
	}
	warns := regexp.MustCompile(`Partial:|[nN]ot.checked[:,"] *[^ b]|is incomplete|may be missing|Not checked in`).MatchString(text)
	if warns != (len(s.gaps) > 0) || len(wants) > 0 && strings.Contains(text, "Complete: no gaps") ||
		slices.ContainsFunc(wants, func(want string) bool { return !strings.Contains(text, want) }) || strings.Contains(text, "has no binding") && s.user != "" {
		t.Errorf("%s does not say %q, or says more:\n%s", what, wants, text)
	}
}

func (s situation) checkFormats(t *testing.T, command []string, code int) {
	t.Helper()
	for _, format := range report.FormatNames() {
		o := assay(t, append(slices.Clone(command), "-o", format)...).want(t, code)
		switch what := command[0] + " -o " + format; format {
		case "json":
			s.checkJSON(t, what, o.stdout)
		case "csv": // It has no place for a summary.
			s.checkText(t, what, o.stdout+o.stderr)
		default:
			s.checkText(t, what, o.stdout)
		}
	}
}

func (s situation) checkMetrics(server *runningServer) error {
	_, metrics := server.get("/metrics")
	for _, want := range []string{
		fmt.Sprintf(`assay_scans_total{status="%s"} 1`, s.status()), fmt.Sprint("assay_scan_gaps ", len(s.gaps)),
		fmt.Sprint("assay_policies_not_run ", s.notRun), fmt.Sprint("assay_resources_excluded ", len(s.excluded)),
	} {
		if !strings.Contains(metrics, want+"\n") {
			return fmt.Errorf("the metrics lack %s:\n%s", want, server.logged())
		}
	}
	return nil
}

func (s situation) checkAnswers(t *testing.T, db *recorded, server *runningServer) {
	t.Helper()
	for _, command := range []string{"coverage", "trend", "diff --since 1d", "time-to-fix", "exceptions", "report --framework cis"} {
		args, code := append(strings.Fields(command), "--database-url", db.url), 0
		if command == "coverage" {
			code = s.exitCode()
		}
		s.checkJSON(t, command, assay(t, append(args, "-o", "json")...).want(t, code).stdout)
		if command == "report --framework cis" {
			args = append(args, "-o", "html")
		}
		o := assay(t, args...)
		s.checkText(t, command, o.stdout+o.stderr)
	}
	for name := range strings.FieldsSeq("findings priorities trend scans policies exceptions clusters") {
		s.checkJSON(t, "the API's "+name, server.getSignedIn("/api/v1/"+name))
	}
	for name := range strings.FieldsSeq("/ /findings /policies /exceptions /scans /clusters") {
		s.checkText(t, "the page "+name, server.getSignedIn(name))
	}
}

func (s situation) checkSQL(db *recorded) {
	db.t.Helper()
	db.await(`SELECT concat_ws(' ', status, health, gaps, policies_not_run, cardinality(excluded)) FROM assay_v1.coverage`,
		fmt.Sprint(s.status(), " ", s.status(), " ", len(s.gaps), s.notRun, len(s.excluded)))
	db.await(`SELECT subject FROM (`+dashboardQuery(db.t, "Gaps")+`) panel`, s.gaps...)
	db.await(`SELECT clusters::text FROM (`+dashboardQuery(db.t, "Clusters not fully checked")+`) panel`, fmt.Sprint(min(len(s.gaps), 1)))
}
