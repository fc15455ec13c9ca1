package celeval

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apiserver/pkg/cel/library"

	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// The limits of compiling. Policies that people write are far below them.
const (
	maxProgramBytes = 32 << 20
	// An expression holds its two programs, and each of its nodes is in both and in the syntax tree.
	expressionBytes = 40 << 10
	nodeBytes       = 768
	// maxTypeNodes bounds the types that the checker works out for one expression.
	maxTypeNodes = 1 << 19
	// maxLoopDepth counts loops and cel.bind, also through variables. Each level keeps a value alive.
	maxLoopDepth = 32
	// maxParentheses is for the parser, which takes kilobytes for each and leaves no node to count.
	maxParentheses = 10_000
	// longSource is the length from which a dialect compiles one expression at a time.
	longSource = 2 << 10
)

// Compile checks an expression, and that it gives the wanted type unless that is nil.
func (p *Program) Compile(source string, want *cel.Type) (*Expression, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the expression is empty")
	}
	if len(source) > longSource {
		p.dialect.compiling.Lock()
		defer p.dialect.compiling.Unlock()
	}
	e := &Expression{Source: source}
	if err := p.check(e); err != nil {
		return nil, fmt.Errorf("%s does not compile: %s", Quote(source), policy.Detach(err.Error(), policy.MaxErrorBytes))
	}
	got := e.ast.OutputType()
	if want != nil && !got.IsExactType(want) && (p.dialect.exactTypes || !got.IsAssignableType(want)) {
		return nil, fmt.Errorf("%s must give %s, and gives %s", Quote(source), want, policy.Detach(got.String(), policy.MaxErrorBytes))
	}
	if err := p.plan(e); err != nil {
		return nil, fmt.Errorf("%s does not compile: %s", Quote(source), policy.Detach(err.Error(), policy.MaxErrorBytes))
	}
	p.expressions = append(p.expressions, e)
	return e, nil
}

// check parses the expression and works out its types.
func (p *Program) check(e *Expression) error {
	if strings.Count(e.Source, "(") > maxParentheses {
		return fmt.Errorf("it has more than %d parentheses", maxParentheses)
	}
	parsed, issues := p.env.Parse(e.Source)
	if issues.Err() != nil {
		return firstIssue(issues)
	}
	root := parsed.NativeRep().Expr()
	counted := shapeOf(root)
	if err := p.grow(expressionBytes + 8*len(e.Source) + counted.nodes*nodeBytes); err != nil {
		return err
	}
	e.loopDepth = p.loopDepth(ast.NavigateAST(parsed.NativeRep()))
	switch {
	case e.loopDepth > maxLoopDepth:
		return fmt.Errorf("it nests more than %d loops", maxLoopDepth)
	case counted.largestPattern > maxProgramBytes: // The checker compiles these.
		return errors.New("a regular expression is too large")
	case sizes.Times(counted.nodes, counted.wrappers) > maxTypeNodes:
		return errors.New("it has too many nested lists and maps")
	case sizes.Times(counted.nodes, counted.wrappers+1, 1<<min(len(counted.openMaps), 40)) > maxTypeNodes:
		makeDynamic(parsed.NativeRep(), counted.openMaps)
	}
	e.ast, issues = p.env.Check(parsed)
	if issues.Err() != nil {
		return firstIssue(issues)
	}
	return nil
}

func firstIssue(issues *cel.Issues) error {
	first := issues.Errors()[0]
	return fmt.Errorf("%s (at %d:%d of the expression)", first.Message, first.Location.Line(), first.Location.Column()+1)
}

// plan makes the quick program. The tracked one is made when it is first needed.
func (p *Program) plan(e *Expression) (err error) {
	env := p.env
	guarded := &adapter{rest: types.DefaultTypeAdapter, guarded: true}
	attributes := interpreter.NewAttributeFactory(env.Container, guarded, env.CELTypeProvider())
	quick := growth{dialect: p.dialect, free: quickFreeBytes, compiled: func(bytes int) error { return p.grow(2 * bytes) }}
	e.quick, err = interpreter.NewInterpreter(p.dialect.dispatcher, env.Container, env.CELTypeProvider(), guarded, attributes).NewInterpretable(
		e.ast.NativeRep(),
		interpreter.CustomDecoratorV2(shortCircuitOptionals), interpreter.CustomDecoratorV2(quick.wrap),
		interpreter.InterruptableEval(), interpreter.Optimize(),
		interpreter.CompileRegexConstants(interpreter.MatchesRegexOptimization, library.FindRegexOptimization),
		interpreter.CustomDecoratorV2(guardFactors(e.ast.NativeRep().Expr())))
	tracked := growth{dialect: p.dialect, compiled: func(int) error { return nil }}
	e.tracked = sync.OnceValues(func() (cel.Program, error) { return env.Program(e.ast, cel.CustomDecoratorV2(tracked.wrap)) })
	return err
}

func (p *Program) grow(bytes int) error {
	p.bytes += bytes
	if p.bytes > maxProgramBytes {
		return errors.New("the policy's expressions need more than 32 MiB when compiled")
	}
	return nil
}

// shape is what decides how large the types of an expression can get.
type shape struct {
	nodes int
	// wrappers each make a type one level deeper.
	wrappers int
	// openMaps may have any type as their key, so each can double a type.
	openMaps       []ast.Expr
	largestPattern int
}

func shapeOf(root ast.Expr) shape {
	var s shape
	accumulators := map[ast.Expr]bool{}
	computed := func(e ast.Expr) bool { return e.Kind() != ast.LiteralKind }
	ast.PreOrderVisit(root, ast.NewExprVisitor(func(e ast.Expr) {
		s.nodes++
		switch e.Kind() {
		case ast.ComprehensionKind:
			s.wrappers++
			accumulators[e.AsComprehension().AccuInit()] = true
		case ast.ListKind:
			if slices.ContainsFunc(e.AsList().Elements(), computed) {
				s.wrappers++
			}
		case ast.MapKind:
			entries := e.AsMap().Entries()
			computedKey := slices.ContainsFunc(entries, func(entry ast.EntryExpr) bool { return computed(entry.AsMapEntry().Key()) })
			if computedKey || len(entries) == 0 && !accumulators[e] {
				s.openMaps = append(s.openMaps, e)
			}
			if slices.ContainsFunc(entries, func(entry ast.EntryExpr) bool { return computed(entry.AsMapEntry().Value()) }) {
				s.wrappers++
			}
		case ast.CallKind:
			call := e.AsCall()
			if name := call.FunctionName(); name == "of" || name == "ofNonZeroValue" {
				s.wrappers++
			}
			for _, arg := range call.Args() {
				if pattern, ok := arg.AsLiteral().(types.String); ok && call.FunctionName() == "matches" {
					s.largestPattern = max(s.largestPattern, sizes.Regexp(string(pattern)))
				}
			}
		default:
		}
	}))
	return s
}

// makeDynamic puts dyn() around maps, which keeps their values and hides their types.
func makeDynamic(tree *ast.AST, maps []ast.Expr) {
	factory, id := ast.NewExprFactory(), ast.MaxID(tree)
	for _, m := range slices.Backward(maps) { // Inner ones come first, as the outer take them along.
		id++
		m.SetKindCase(factory.NewCall(m.ID(), "dyn", factory.NewMap(id, m.AsMap().Entries())))
	}
}

func (p *Program) loopDepth(e ast.NavigableExpr) int {
	depth := 0
	if variable := p.variables.byName[e.AsSelect().FieldName()]; variable != nil {
		depth = variable.loopDepth
	}
	for i, child := range e.Children() {
		inner := p.loopDepth(child)
		if e.Kind() == ast.ComprehensionKind && i > 0 { // The first child is the range, which is done before the loop.
			inner++
		}
		depth = max(depth, inner)
	}
	return depth
}
