package helm

import (
	"strings"
	"testing"
)

func FuzzTemplateOutput(f *testing.F) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n"
	f.Add("{{- if .Values.on }}\n"+pod+"---\n"+pod+"{{- end }}", pod+"---\n"+pod+"--- # more\n"+pod)
	f.Add("{{ include \"all\" . }}\r\n", "kind: List\nitems: [{apiVersion: v1, kind: 'P(d', metadata: {name: a}}]\n---\n[")
	f.Fuzz(func(t *testing.T, template, output string) {
		batch := source{file: "pod.yaml", text: []byte(template)}.objects(output, "default", false)
		for _, d := range batch.Documents {
			if d.File != "pod.yaml" || d.Line < 1 || d.Line > strings.Count(template, "\n")+1 {
				t.Errorf("a %s is placed at %s:%d", d.Kind, d.File, d.Line)
			}
		}
	})
}
