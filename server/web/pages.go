package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/kubeassay/assay/report"
)

//go:embed templates static openapi.yaml
var files embed.FS

// pages holds a template for each page, each with the layout and the parts that pages share.
type pages struct {
	templates map[string]*template.Template
	// versions holds a hash of each static file, so that browsers can keep it until it changes.
	versions map[string]string
}

// parsePages can fail only on a fault in the embedded files, which any test would meet.
func parsePages() *pages {
	p := &pages{templates: map[string]*template.Template{}, versions: map[string]string{}}
	assets, _ := fs.Glob(files, "static/*")
	for _, name := range assets {
		content, _ := files.ReadFile(name)
		p.versions[path.Base(name)] = fmt.Sprintf("%.6x", sha256.Sum256(content))
	}
	shared := template.Must(template.New("").Funcs(report.TemplateFuncs()).Funcs(template.FuncMap{
		"asset":   func(name string) string { return "/static/" + name + "?v=" + p.versions[name] },
		"list":    func(items ...string) []string { return items },
		"join":    func(items []string) string { return report.Printable(strings.Join(items, ", ")) },
		"orNone":  func(name string) string { return cmp.Or(name, report.None) },
		"item":    item,
		"first":   func(n int, items []string) []string { return items[:min(n, len(items))] },
		"formats": report.FormatNames,
		"chain":   chainOf,
		"minus":   func(a, b int) int { return a - b },
	}).ParseFS(files, "templates/shared/*.html"))
	names, _ := fs.Glob(files, "templates/*.html")
	for _, name := range names {
		p.templates[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return p
}

func (p *pages) serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	version, found := p.versions[name]
	if !found {
		http.NotFound(w, r)
		return
	}
	if r.URL.Query().Get("v") == version {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, "static/"+name)
}

func (p *pages) render(w http.ResponseWriter, status int, name string, f *frame) {
	var page bytes.Buffer
	if err := p.templates[name].ExecuteTemplate(&page, "layout", f); err != nil {
		panic(err) // A fault in a template. The server logs it and drops the connection.
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // It fails only if the client has gone.
}
