package notify_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/server/notify"
	"github.com/kubeassay/assay/store"
)

const signingKey = "0123456789abcdef"

// load writes a configuration beside the files url and key, each saved as encode does it.
func load(t *testing.T, config, url string, encode func(string) string) (*notify.Config, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"notify.yaml": config, "url": url + "\n", "key": signingKey + "\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(encode(text)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return notify.Load(filepath.Join(dir, "notify.yaml"), "")
}

func plain(text string) string { return text }

func TestConfigurationAsPeopleSaveIt(t *testing.T) {
	t.Setenv("HOOK", "https://chat.invalid/hunter2")
	const config = `---
sinks:
  - name: security
    type: slack
    url: {env: HOOK}
  - name: data
    type: webhook
    url: {file: url}
    secret: {file: key}
    teams: [data, 42]
    minSeverity: High
    coverage: yes
---
`
	want := []store.Sink{
		{Name: "security", MinSeverity: finding.Low, Coverage: true},
		{Name: "data", Teams: []string{"data", "42"}, MinSeverity: finding.High, Coverage: true},
	}
	for name, encode := range map[string]func(string) string{
		"clean":        plain,
		"CRLF and BOM": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		},
	} {
		if got, err := load(t, config, "https://hook.invalid/", encode); err != nil || !reflect.DeepEqual(got.Sinks(), want) {
			t.Errorf("%s: %+v, %v", name, got.Sinks(), err)
		}
	}
}

func TestBadConfigurationIsExplainedWithoutItsSecrets(t *testing.T) {
	t.Setenv("SHORT", "hunter2")
	const slack, hook = "sinks:\n- {name: a, type: slack, url: {file: url}}\n- {name: b, type: slack, ", "sinks:\n- {name: a, type: webhook, url: {file: url}"
	for config, says := range map[string]string{
		"":                                       "lists no sinks",
		"sinks: hunter2":                         "line 1: a list is expected",
		"sinks: [":                               "line 1",
		hook + "}\n---\nsinks: []":               "more than one document",
		slack + "url: 'https://hunter2'}":        "line 3: this is a secret",
		slack + "url: {env: 'https://hunter2'}}": "notify.yaml:3: sink b: url: say where",
		slack + "url: {file: 'https://hunter2'}}":                     "sink b: url: say where",
		slack + "url: {env: SHORT}}":                                  "sink b: url: it is not a URL",
		slack + "url: {env: NOT_SET}}":                                "NOT_SET is empty or not set",
		slack + "url: {file: absent}}":                                "no such file",
		slack + "team: data}":                                         "line 3: unknown field team",
		slack + "teams: []}":                                          "teams is empty",
		slack + "name: c}":                                            "already defined",
		slack + "minSeverity: grave}":                                 "not a severity",
		hook + "}":                                                    "secret: say where",
		hook + ", secret: {env: SHORT}}":                              "at least 16 bytes",
		"sinks:\n- {name: a, type: mail}":                             "slack or webhook",
		"sinks:\n- {type: slack}":                                     "needs a name",
		strings.Repeat("#\n", 1<<20):                                  "larger than the limit",
		"sinks:\n- &a {name: a, type: slack, url: {file: url}}\n- *a": "another sink is named a",
	} {
		if _, err := load(t, config, "https://hook.invalid/", plain); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.200q: %v, want an error that says %q", config, err, says)
		}
	}
}

func TestExamplesInTheManualAreTrue(t *testing.T) {
	t.Setenv("SECURITY_SLACK_URL", "https://chat.invalid/")
	manual, err := os.ReadFile("../../docs/notifications.md")
	if err != nil {
		t.Fatal(err)
	}
	example := func(language string) string {
		_, rest, _ := strings.Cut(string(manual), "```"+language+"\n")
		text, _, _ := strings.Cut(rest, "```")
		return text
	}
	if config, err := load(t, strings.ReplaceAll(example("yaml"), "secrets/tickets-", ""), "https://hook.invalid/", plain); len(config.Sinks()) != 2 {
		t.Errorf("the configuration: %v", err)
	}
	var payload notify.Message
	decoder := json.NewDecoder(strings.NewReader(example("json")))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&payload); err != nil {
		t.Errorf("the webhook's body: %v", err)
	}
}
