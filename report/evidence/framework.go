package evidence

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

//go:embed frameworks/*.yaml
var frameworkFiles embed.FS

// Framework is a catalogue of controls, as its file has it.
type Framework struct {
	// Name is that of the file, without its extension.
	Name     string    `yaml:"-"`
	Title    string    `yaml:"title"`
	Note     string    `yaml:"note"`
	Sections []section `yaml:"sections"`
}

type section struct {
	Title    string       `yaml:"title"`
	Controls []definition `yaml:"controls"`
}

// reach is how much of a control shows in API objects.
type reach string

const (
	reachAll  reach = ""
	reachPart reach = "part"
	reachNone reach = "none"
)

// definition is a control. Its checks are the rules that name it, and those that it lists.
type definition struct {
	ID    string `yaml:"id"`
	Title string `yaml:"title"`
	Note  string `yaml:"note"`
	Reach reach  `yaml:"reach"`
	// Checks names policies, or single rules as POLICY/RULE.
	Checks []string `yaml:"checks"`
	// Includes names controls as FRAMEWORK:ID, and takes the rules that name those.
	Includes []string `yaml:"includes"`
	// Restricted is set where Pod Security's baseline level is too weak to prove the control.
	Restricted bool `yaml:"restricted"`
	// ReplacedBy names the stricter control whose check runs in place of this one's at the restricted
	// level. Passing that proves this control, and its findings say whether they break it.
	ReplacedBy string `yaml:"replacedBy"`
}

// Library is the frameworks that a report can be on, in the order of their names.
type Library []*Framework

// ShippedNames lists the frameworks that come with assay.
func ShippedNames() []string {
	names, _ := fs.Glob(frameworkFiles, "frameworks/*.yaml") // The pattern is well formed.
	for i := range names {
		names[i] = strings.TrimSuffix(path.Base(names[i]), ".yaml")
	}
	return names
}

// Load gives the shipped frameworks and those in some files. A file takes the place of the shipped
// framework of its name.
func Load(files ...string) (Library, error) {
	var library Library
	for _, file := range files {
		f, err := readFramework(file)
		if err != nil {
			return nil, err
		}
		if library.find(f.Name) != nil {
			return nil, fmt.Errorf("%s: another file is named %s too", file, f.Name)
		}
		library = append(library, f)
	}
	for _, name := range ShippedNames() {
		if library.find(name) != nil {
			continue
		}
		text, _ := frameworkFiles.ReadFile("frameworks/" + name + ".yaml") // It has just been listed.
		f, err := parseFramework(name+".yaml", text)
		if err != nil {
			return nil, err
		}
		library = append(library, f)
	}
	slices.SortFunc(library, func(a, b *Framework) int { return strings.Compare(a.Name, b.Name) })
	return library, nil
}

func (l Library) find(name string) *Framework {
	if i := slices.IndexFunc(l, func(f *Framework) bool { return f.Name == name }); i >= 0 {
		return l[i]
	}
	return nil
}

// definition finds a control by FRAMEWORK:ID. One that only policies name has no settings.
func (l Library) definition(control string) definition {
	name, id := splitControl(control)
	d, _ := cmp.Or(l.find(name), &Framework{}).control(id)
	return d
}

func (f *Framework) control(id string) (definition, bool) {
	for _, s := range f.Sections {
		if i := slices.IndexFunc(s.Controls, func(d definition) bool { return d.ID == id }); i >= 0 {
			return s.Controls[i], true
		}
	}
	return definition{}, false
}

// extended adds the controls that policies name and that the file lacks.
func (f *Framework) extended(ids []string) *Framework {
	extra := section{Title: "Named by policies"}
	for _, id := range slices.SortedFunc(slices.Values(ids), compareIDs) {
		if _, listed := f.control(id); !listed {
			extra.Controls = append(extra.Controls, definition{ID: id})
		}
	}
	if extra.Controls == nil {
		return f
	}
	extended := *f
	extended.Sections = append(slices.Clip(f.Sections), extra)
	return &extended
}

func splitControl(control string) (framework, id string) {
	framework, id, _ = strings.Cut(control, ":")
	return strings.ToLower(strings.TrimSpace(framework)), strings.TrimSpace(id)
}

// compareIDs puts 1.2 before 1.10.
func compareIDs(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(a, b string) int {
		x, _ := strconv.Atoi(a)
		y, _ := strconv.Atoi(b)
		return cmp.Or(cmp.Compare(x, y), strings.Compare(a, b))
	})
}
