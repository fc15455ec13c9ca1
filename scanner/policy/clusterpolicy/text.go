package clusterpolicy

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/policy/jmes"
	"github.com/kubeassay/assay/scanner/policy/sizes"
)

var (
	// variablePattern finds a variable that holds no other, and the character before it.
	variablePattern = regexp.MustCompile(`(^|[^\\])\{\{((?:\{[^{}]*\}|[^{}])*)\}\}`)
	unclosedPattern = regexp.MustCompile(`(^|[^\\])\{\{-?\s*[A-Za-z_@\x00]`)
)

const (
	// hole stands on both sides of a variable's number while a text is parsed.
	hole = "\x00"
	// mostRounds bounds how deep variables may lie in each other, or in each other's values.
	mostRounds = 16
)

// text is a string in which {{ variables }} may stand. There is one more literal than there are variables.
type text struct {
	source    string
	literals  []string
	variables []*query
}

// query is a JMESPath. Where its own text has variables, it is compiled each time that it runs.
type query struct {
	compiled *jmes.Query
	computed *text
	// source is as the policy wrote it.
	source string
	// shallow is set for {{- }}, whose value is never searched for more variables.
	shallow bool
}

// parseText takes variables from the innermost outwards. here is the query that {{@}} stands for.
func parseText(source string, functions jmes.Functions, here string) (*text, error) {
	if !strings.Contains(source, "{{") {
		return &text{source: source, literals: []string{source}}, nil
	}
	if strings.Contains(source, hole) {
		return nil, errors.New("it has variables and a NUL character")
	}
	var found []*query
	var failure error
	rest := source
	for round := 0; round < mostRounds && variablePattern.MatchString(rest); round++ {
		rest = variablePattern.ReplaceAllStringFunc(rest, func(match string) string {
			parts := variablePattern.FindStringSubmatch(match)
			inner, shallow := strings.CutPrefix(strings.TrimSpace(parts[2]), "-")
			inner = strings.TrimSpace(inner)
			if inner == "@" && here != "" {
				inner = here
			}
			q, err := queryOf(fillHoles(inner, found), functions)
			q.shallow = shallow
			found = append(found, q)
			if failure == nil {
				failure = err
			}
			return parts[1] + hole + strconv.Itoa(len(found)-1) + hole
		})
	}
	if failure == nil && unclosedPattern.MatchString(rest) {
		failure = fmt.Errorf(`a variable in %s is not closed; write \{{ for the braces themselves`, celeval.Quote(source))
	}
	return fillHoles(rest, found), failure
}

func fillHoles(withHoles string, found []*query) *text {
	t := &text{}
	var source strings.Builder
	for i, part := range strings.Split(withHoles, hole) {
		if i%2 == 0 {
			t.literals = append(t.literals, strings.ReplaceAll(part, `\{{`, "{{"))
			source.WriteString(part)
			continue
		}
		number, _ := strconv.Atoi(part) // parseText wrote it.
		t.variables = append(t.variables, found[number])
		source.WriteString("{{" + found[number].source + "}}")
	}
	t.source = source.String()
	return t
}

func queryOf(t *text, functions jmes.Functions) (*query, error) {
	q := &query{source: t.source}
	if len(t.variables) > 0 {
		q.computed = t
		return q, nil
	}
	var err error
	q.compiled, err = functions.Compile(strings.TrimSpace(t.literals[0]))
	if err != nil {
		return q, fmt.Errorf("%s is not valid JMESPath: %w", celeval.Quote(t.source), err)
	}
	return q, nil
}

// alone gives the variable that is all of the text, if there is one. Its value keeps its type.
func (t *text) alone() *query {
	if len(t.variables) == 1 && t.literals[0] == "" && t.literals[1] == "" {
		return t.variables[0]
	}
	return nil
}

// use is a query on the variables of a rule, at a path of the document.
type use struct {
	path  string
	query *jmes.Query
}

func (c *compiler) text(path, source string) *text { return c.textAt(path, source, "") }

func (c *compiler) textAt(path, source, here string) *text {
	t, err := parseText(source, c.functions(), here)
	if err != nil {
		c.fail(path, err)
		return &text{literals: []string{""}}
	}
	for _, q := range t.variables {
		c.use(path, q)
	}
	return t
}

// query compiles a field that is a JMESPath without braces.
func (c *compiler) query(path, source string) *query {
	q, err := queryOf(c.text(path, source), c.functions())
	c.fail(path, err)
	return q
}

func (c *compiler) use(path string, q *query) {
	if q.compiled != nil {
		c.used = append(c.used, use{path, q.compiled})
	} else if q.computed != nil {
		for _, inner := range q.computed.variables {
			c.use(path, inner)
		}
	}
}

// checkNames refuses a query that names nothing which the rule has. Most such are misspelt.
func (c *compiler) checkNames() {
	known := func(name string) bool {
		return slices.Contains(givenNames(), name) || slices.Contains(c.declared, name)
	}
	for _, u := range c.used {
		if names := u.query.Names; len(names) > 0 && len(u.query.Calls) == 0 && !slices.ContainsFunc(names, known) {
			c.failf(u.path, "%s reads %s, which is neither a variable of Kyverno's here nor in the rule's context", celeval.Quote(u.query.Source), names[0])
		}
	}
}

// value gives a text with its variables put in.
func (e *evaluation) value(t *text, s *scope) (any, error) {
	if q := t.alone(); q != nil {
		return e.ask(q, s)
	}
	return e.expand(t, s, 0)
}

// expand gives a text as a string, in which any other value stands as JSON.
func (e *evaluation) expand(t *text, s *scope, round int) (string, error) {
	if len(t.variables) == 0 {
		return t.literals[0], nil
	}
	parts := []string{t.literals[0]}
	for i, q := range t.variables {
		value, err := e.ask(q, s)
		if err != nil {
			return "", err
		}
		part := e.asText(value)
		if !q.shallow && strings.Contains(part, "{{") && variablePattern.MatchString(part) {
			part = e.expandValue(q, part, s, round+1)
		}
		e.Hold(len(part) + len(t.literals[i+1]))
		parts = append(parts, part, t.literals[i+1])
	}
	return strings.Join(parts, ""), nil
}

// expandValue puts in the variables that a value holds, as Kyverno does. It can only where the rule
// has said that it may read anything. Otherwise it ends the rule: a loop passes over an element whose
// preconditions fail, so whoever writes the value could hide the element.
func (e *evaluation) expandValue(from *query, value string, s *scope, round int) string {
	if e.rule.computesQueries && round < mostRounds {
		e.Hold(sizes.Times(len(value), queryGrowth))
		if inner, err := parseText(value, e.functions, ""); err == nil {
			if expanded, err := e.expand(inner, s, round); err == nil {
				return expanded
			}
		}
	}
	e.Stop(fmt.Errorf("the value of %s holds a variable that cannot be put in; write {{- }} to take it as text", celeval.Quote(from.source)))
	return ""
}

func (e *evaluation) asText(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	e.Allow(sizes.Times(sizes.Decoded(value), sizes.Encoding))
	encoded, _ := json.Marshal(value) // Only an infinite number has no JSON, and gives no text.
	return string(encoded)
}

// say gives a message. A variable that has no value stays as it is written, and values stay text.
func (e *evaluation) say(t *text, s *scope) string {
	message := t.literals[0]
	for i, q := range t.variables {
		if len(message) > policy.MaxMessageBytes {
			break
		}
		value, err := e.ask(q, s)
		if err != nil {
			value = "{{ " + q.source + " }}"
		}
		message += policy.Detach(e.asText(value), policy.MaxMessageBytes) + t.literals[i+1]
	}
	return message
}
