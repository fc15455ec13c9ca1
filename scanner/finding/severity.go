package finding

import (
	"fmt"
	"slices"
	"strings"
)

// Severity says how much a finding matters.
type Severity string

// The severities, worst first.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
	Low      Severity = "low"
	Info     Severity = "info"
)

// Severities lists every severity, worst first.
func Severities() []Severity { return []Severity{Critical, High, Medium, Low, Info} }

// ParseSeverity reads a severity in any letter case.
func ParseSeverity(text string) (Severity, error) {
	severity := Severity(strings.ToLower(strings.TrimSpace(text)))
	if !slices.Contains(Severities(), severity) {
		return "", fmt.Errorf("%q is not a severity: use critical, high, medium, low or info", text)
	}
	return severity, nil
}

// ParseSeverities reads a filter, in which "high+" is high and worse.
func ParseSeverities(texts []string) (severities []Severity, err error) {
	for _, text := range texts {
		name, orWorse := strings.CutSuffix(text, "+")
		named, err := ParseSeverity(name)
		if err != nil {
			return nil, err
		}
		for _, severity := range Severities() {
			if severity == named || orWorse && severity.AtLeast(named) {
				severities = append(severities, severity)
			}
		}
	}
	return severities, nil
}

// Rank orders severities: 5 for critical down to 1 for info, and 0 for anything else.
func (s Severity) Rank() int {
	switch s {
	case Critical:
		return 5
	case High:
		return 4
	case Medium:
		return 3
	case Low:
		return 2
	case Info:
		return 1
	}
	return 0
}

// AtLeast reports whether s is as bad as floor, or worse.
func (s Severity) AtLeast(floor Severity) bool { return s.Rank() >= floor.Rank() }

// Typed gives texts that a user typed the type of a filter's values. It does not check them.
func Typed[Value ~string](texts []string) (values []Value) {
	for _, text := range texts {
		values = append(values, Value(text))
	}
	return values
}
