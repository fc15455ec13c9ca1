package native

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jmespath/go-jmespath"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// Condition is a JMESPath expression that must, or must not, find something.
type Condition struct {
	Path      string `json:"path"`
	Condition string `json:"condition"`
}

func (c Condition) String() string { return "`" + c.Path + "` " + c.Condition }

type condition struct {
	Condition
	search *jmespath.JMESPath
	reads  *fields.Set
	growth growth
}

// maxPathBytes bounds a JMESPath, whose parser recurses once for each bracket.
const maxPathBytes = 16 << 10

func compileCondition(path string, given Condition) (*condition, error) {
	if given.Condition != "MustExist" && given.Condition != "MustNotExist" {
		return nil, document.Fieldf(path+".condition", "%q is neither MustExist nor MustNotExist", given.Condition)
	}
	if len(given.Path) > maxPathBytes {
		return nil, document.Fieldf(path+".path", "the JMESPath is longer than 16 KiB")
	}
	search, err := jmespath.Compile(given.Path)
	if err != nil {
		return nil, document.Fieldf(path+".path", "`%s` is no JMESPath: %w", given.Path, err)
	}
	// Only a plain chain of keys is known to read less than the whole object.
	c := &condition{Condition: given, search: search, reads: fields.Everything(), growth: growthOf(given.Path)}
	if regexp.MustCompile(`^\w+(\.\w+)*$`).MatchString(given.Path) {
		c.reads = &fields.Set{}
		c.reads.Field(strings.Split(given.Path, ".")...).Whole()
	}
	return c, nil
}

// holds counts null, false and an empty list as absent.
// allow is asked for the memory that the search may need.
func (c *condition) holds(content map[string]any, allow func(bytes int) error) (bool, error) {
	if c.growth.grows() {
		if err := allow(c.growth.needs(sizes.Decoded(content))); err != nil {
			return false, fmt.Errorf("`%s` could not be evaluated: %w", c.Path, err)
		}
	}
	found, err := c.search.Search(withFloats(content))                // Each search gets a copy, as some functions sort in place.
	if err != nil && strings.HasPrefix(err.Error(), "Invalid type") { // The library quotes the value, which may be a credential.
		err = errors.New("a function's argument has the wrong type")
	}
	if err != nil {
		return false, fmt.Errorf("`%s` could not be evaluated: %w", c.Path, err)
	}
	list, isList := found.([]any)
	exists := found != nil && found != false && (!isList || len(list) > 0)
	return exists == (c.Condition.Condition == "MustExist"), nil
}

// withFloats copies content with the only kind of number that JMESPath compares.
func withFloats(value any) any {
	switch value := value.(type) {
	case int64:
		return float64(value)
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, element := range value {
			copied[key] = withFloats(element)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, element := range value {
			copied[i] = withFloats(element)
		}
		return copied
	}
	return value
}
