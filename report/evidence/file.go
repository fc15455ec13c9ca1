package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeassay/assay/internal/settings"
	"github.com/kubeassay/assay/scanner/document"
)

// IsFile tells the path of a framework's file from a framework's name.
func IsFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// NameOf gives the name of the framework in a file.
func NameOf(file string) string {
	return strings.ToLower(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
}

func readFramework(file string) (*Framework, error) {
	text, err := document.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return parseFramework(file, text)
}

func parseFramework(file string, text []byte) (*Framework, error) {
	f := &Framework{Name: NameOf(file)}
	if !regexp.MustCompile(`^\w[\w.-]*$`).MatchString(f.Name) {
		return nil, fmt.Errorf("%s: a framework is named after its file, which may have only letters, digits and any of _ . -", file)
	}
	var layout struct {
		Sections []struct{ Controls []yaml.Node }
	} // for the lines
	if err := cmp.Or(settings.Decode(text, f), yaml.Unmarshal(text, &layout)); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	seen := map[string]bool{}
	var written []yaml.Node
	for _, s := range layout.Sections {
		written = append(written, slices.DeleteFunc(s.Controls, func(n yaml.Node) bool { return n.ShortTag() == "!!null" })...)
	}
	for _, s := range f.Sections {
		for _, d := range s.Controls {
			err := d.check(f)
			if err == nil && seen[d.ID] {
				err = fmt.Errorf("another control has the id %s", d.ID)
			}
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", file, written[len(seen)].Line, err)
			}
			seen[d.ID] = true
		}
	}
	if len(seen) == 0 {
		return nil, fmt.Errorf("%s: it lists no controls under sections", file)
	}
	f.Title = cmp.Or(f.Title, f.Name)
	return f, nil
}

func (d definition) check(f *Framework) error {
	_, hasStricter := f.control(d.ReplacedBy)
	switch {
	case d.ID == "" || d.ID != strings.TrimSpace(d.ID):
		return errors.New("a control needs an id, with no space around it")
	case !slices.Contains([]reach{reachAll, reachPart, reachNone}, d.Reach):
		return fmt.Errorf("reach is %q: write part or none, or leave it out", d.Reach)
	case d.Reach == reachNone && len(d.Checks)+len(d.Includes) > 0:
		return errors.New("a control with checks cannot have the reach none: write part")
	case d.ReplacedBy != "" && !hasStricter:
		return fmt.Errorf("replacedBy names %s, which is not a control of this file", d.ReplacedBy)
	}
	for _, included := range d.Includes {
		if framework, id := splitControl(included); framework == "" || id == "" {
			return fmt.Errorf("includes has %q, which is not of the form framework:id, as in cis:5.2.2", included)
		}
	}
	return nil
}
