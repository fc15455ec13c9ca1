// Command grafana writes assay's Grafana dashboards into the Helm chart, which holds their only copy.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

//go:generate go run .

const outputDir = "../helm/assay/dashboards"

type board = dashboard.DashboardBuilder //nolint:staticcheck // Grafana before version 12 reads no newer format.

func main() {
	if err := write(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func write() error {
	files, err := render()
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(outputDir, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// render returns the JSON of each dashboard by the name of its file.
func render() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, builder := range []*board{overview(), findings(), vulnerabilities(), images(), coverage()} {
		built, err := builder.Build()
		if err != nil {
			return nil, err
		}
		for i, panel := range built.Panels {
			panel.Panel.Id = new(uint32(i + 1))
		}
		for i := range built.Links {
			built.Links[i].Placement = nil // The SDK's default hides a link in a menu.
		}
		var content bytes.Buffer
		encoder := json.NewEncoder(&content)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(built); err != nil {
			return nil, err
		}
		// The SDK's own encoders escape these, which makes SQL hard to read.
		text := content.Bytes()
		for escaped, plain := range map[string]string{`\u003c`: "<", `\u003e`: ">", `\u0026`: "&"} {
			text = bytes.ReplaceAll(text, []byte(escaped), []byte(plain))
		}
		files[*built.Uid+".json"] = text
	}
	return files, nil
}
