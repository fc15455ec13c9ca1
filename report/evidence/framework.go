package evidence

import (
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

//go:embed frameworks/*.yaml
var frameworkFiles embed.FS

// Frameworks names the frameworks whose controls assay knows.
func Frameworks() []string { return []string{"cis", "nsa", "pod-security"} }

// framework is a catalogue of controls.
type framework struct {
	Title, Note string
	Sections    []section
}

type section struct {
	Title    string
	Controls []definition
}

type definition struct {
	ID, Title, Note string
	// Reach is how much of the control shows in API objects: "part", "none", or empty for all of it.
	Reach string
	// Restricted is set where Pod Security's baseline level is too weak to prove the control.
	Restricted bool
	// ReplacedBy names the stricter control whose check runs in place of this one's at the restricted
	// level. Passing that proves this control, and its findings say whether they break it.
	ReplacedBy string `yaml:"replacedBy"`
}

// loadFramework returns a catalogue, which is empty for a framework of the user's own.
func loadFramework(name string) (*framework, error) {
	f := &framework{Title: name}
	text, err := frameworkFiles.ReadFile("frameworks/" + name + ".yaml")
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	return f, errors.Join(err, yaml.Unmarshal(text, f))
}

func (f *framework) has(id string) bool {
	return slices.ContainsFunc(f.Sections, func(s section) bool {
		return slices.ContainsFunc(s.Controls, func(d definition) bool { return d.ID == id })
	})
}

// extend adds the controls that policies name and that the catalogue lacks.
func (f *framework) extend(ids []string) {
	extra := section{Title: "Named by policies"}
	for _, id := range slices.SortedFunc(slices.Values(ids), compareIDs) {
		if !f.has(id) {
			extra.Controls = append(extra.Controls, definition{ID: id})
		}
	}
	if extra.Controls != nil {
		f.Sections = append(f.Sections, extra)
	}
}

// compareIDs puts 1.2 before 1.10.
func compareIDs(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(a, b string) int {
		x, _ := strconv.Atoi(a)
		y, _ := strconv.Atoi(b)
		return cmp.Or(cmp.Compare(x, y), strings.Compare(a, b))
	})
}
