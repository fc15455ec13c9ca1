package native

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy/jmes"
)

// Condition is a JMESPath expression that must, or must not, find something.
type Condition struct {
	Path      string `json:"path"`
	Condition string `json:"condition"`
}

func (c Condition) String() string { return "`" + c.Path + "` " + c.Condition }

type condition struct {
	Condition
	query *jmes.Query
	reads *fields.Set
	// evaluators spares each search the making of one.
	evaluators sync.Pool
}

func compileCondition(path string, given Condition) (*condition, error) {
	if given.Condition != "MustExist" && given.Condition != "MustNotExist" {
		return nil, document.Fieldf(path+".condition", "%q is neither MustExist nor MustNotExist", given.Condition)
	}
	if len(given.Path) > jmes.MaxQueryBytes {
		return nil, document.Fieldf(path+".path", "the JMESPath is longer than 16 KiB")
	}
	query, err := jmes.Standard().Compile(given.Path)
	if err != nil {
		return nil, document.Fieldf(path+".path", "`%s` is not valid JMESPath: %w", given.Path, err)
	}
	// Only a plain chain of keys is known to read less than the whole object.
	c := &condition{Condition: given, query: query, reads: fields.Everything()}
	c.evaluators.New = func() any { return &jmes.Evaluator{} }
	if regexp.MustCompile(`^\w+(\.\w+)*$`).MatchString(given.Path) {
		c.reads = &fields.Set{}
		c.reads.Field(strings.Split(given.Path, ".")...).Whole()
	}
	return c, nil
}

// holds counts null, false and an empty list as absent.
// allow is asked for the memory that the search may need.
func (c *condition) holds(content map[string]any, allow func(bytes int) error) (bool, error) {
	evaluator := c.evaluators.Get().(*jmes.Evaluator)
	defer c.evaluators.Put(evaluator)
	var found any
	var failure error
	stop := evaluator.Within(jmes.Limits{Allow: allow, Deadline: time.Now().Add(jmes.Timeout)}, func() {
		found, failure = evaluator.Search(c.query, jmes.Floats(content))
	})
	if err := cmp.Or(stop, failure); err != nil && !jmes.IsMissing(err) {
		return false, fmt.Errorf("`%s` could not be evaluated: %w", c.Path, err)
	}
	list, isList := found.([]any)
	exists := found != nil && found != false && (!isList || len(list) > 0)
	return exists == (c.Condition.Condition == "MustExist"), nil
}
