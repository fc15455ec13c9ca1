package clusterpolicy

import (
	"errors"
	"math"
	"time"

	"gopkg.in/inf.v0"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeassay/assay/scanner/policy/jmes"
)

var (
	errOperands = errors.New("it cannot be done with these kinds of number, quantity or duration")
	errZero     = errors.New("it divides by zero")
)

// operand is a number, a quantity or a duration. A text that can be both of the last two, such as 5m, is a quantity.
type operand struct {
	kind     operandKind
	number   float64
	quantity resource.Quantity
	duration time.Duration
}

type operandKind int

const (
	noOperand operandKind = iota
	aNumber
	aQuantity
	aDuration
)

func operandOf(e *jmes.Evaluator, value any) operand {
	if number, isNumber := value.(float64); isNumber && !math.IsInf(number, 0) && !math.IsNaN(number) {
		return operand{kind: aNumber, number: number}
	}
	text, _ := value.(string)
	if isQuantity(text) {
		return operand{kind: aQuantity, quantity: quantityOf(e, text)}
	}
	if duration, isDuration := durationOf(text); isDuration {
		return operand{kind: aDuration, duration: duration}
	}
	return operand{}
}

// size is the operand as a number, which for a duration is seconds.
func (o *operand) size() float64 {
	return o.number + o.quantity.AsApproximateFloat64() + o.duration.Seconds()
}

func (o *operand) decimal() *inf.Dec {
	if o.kind == aNumber {
		o.quantity = resource.MustParse(numberText(o.number))
	}
	return o.quantity.AsDec()
}

func (l library) addArithmetic() {
	operations := map[string]func(a, b operand) (any, error){"add": add, "subtract": subtract, "multiply": multiply, "divide": divide, "modulo": modulo}
	for name, operate := range operations {
		l.add(name, func(e *jmes.Evaluator, args []any) (any, error) {
			return operate(operandOf(e, args[0]), operandOf(e, args[1]))
		}, jmes.Any, jmes.Any)
	}
	l.add("sum", sum, jmes.List)
	l.add("round", func(_ *jmes.Evaluator, args []any) (any, error) {
		places := args[1].(float64)
		if places < 0 || places != math.Trunc(places) {
			return nil, errors.New("the places must be a whole number, and not negative")
		}
		scale := math.Pow(10, places)
		return math.Round(args[0].(float64)*scale) / scale, nil
	}, jmes.Number, jmes.Number)
}

func sum(e *jmes.Evaluator, args []any) (total any, err error) {
	list := args[0].([]any)
	if len(list) == 0 {
		return nil, errors.New("the list is empty")
	}
	total = list[0]
	for _, element := range list[1:] {
		e.Work(0)
		total, err = add(operandOf(e, total), operandOf(e, element))
		if err != nil {
			return nil, err
		}
	}
	return total, nil
}

func add(a, b operand) (any, error) {
	switch {
	case a.kind != b.kind || a.kind == noOperand:
		return nil, errOperands
	case a.kind == aQuantity:
		a.quantity.Add(b.quantity)
		return a.quantity.String(), nil
	case a.kind == aDuration:
		return (a.duration + b.duration).String(), nil
	}
	return a.number + b.number, nil
}

func subtract(a, b operand) (any, error) {
	b.quantity.Neg()
	b.number = -b.number
	b.duration = -b.duration
	return add(a, b)
}

func seconds(count float64) string { return time.Duration(count * float64(time.Second)).String() }

func multiply(a, b operand) (any, error) {
	switch {
	case a.kind == aNumber && b.kind == aNumber:
		return a.number * b.number, nil
	case a.kind == aNumber:
		return multiply(b, a)
	case a.kind == aQuantity && b.kind == aNumber:
		return resource.NewDecimalQuantity(*new(inf.Dec).Mul(a.decimal(), b.decimal()), a.quantity.Format).String(), nil
	case a.kind == aDuration && b.kind == aNumber:
		return seconds(a.size() * b.number), nil
	}
	return nil, errOperands
}

func divide(a, b operand) (any, error) {
	switch {
	case a.kind == noOperand || b.kind != a.kind && b.kind != aNumber:
		return nil, errOperands
	case b.size() == 0:
		return nil, errZero
	case a.kind == b.kind:
		return a.size() / b.size(), nil
	case a.kind == aDuration:
		return seconds(a.size() / b.number), nil
	}
	dividend, divisor := a.decimal(), b.decimal()
	quotient := new(inf.Dec).QuoRound(dividend, divisor, max(dividend.Scale(), divisor.Scale()), inf.RoundDown)
	return resource.NewDecimalQuantity(*quotient, a.quantity.Format).String(), nil
}

func modulo(a, b operand) (any, error) {
	dividend, divisor := int64(a.size()), int64(b.size())
	switch {
	case a.kind != b.kind || a.kind == noOperand:
		return nil, errOperands
	case b.size() == 0:
		return nil, errZero
	case a.kind == aDuration:
		return (a.duration % b.duration).String(), nil
	case float64(dividend) != a.size() || float64(divisor) != b.size():
		return nil, errors.New("it takes whole numbers")
	case a.kind == aQuantity:
		return resource.NewQuantity(dividend%divisor, a.quantity.Format).String(), nil
	}
	return float64(dividend % divisor), nil
}
