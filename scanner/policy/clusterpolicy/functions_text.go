package clusterpolicy

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"path"
	"regexp"
	"strings"

	"github.com/blang/semver/v4"

	"github.com/kubeassay/assay/scanner/policy/jmes"
	"github.com/kubeassay/assay/scanner/policy/sizes"
)

func (l library) addStrings() {
	simple := func(name string, count int, call func(args []string) any) {
		l.addText(name, count, func(_ *jmes.Evaluator, args []string) (any, error) { return call(args), nil })
	}
	simple("compare", 2, func(args []string) any { return float64(strings.Compare(args[0], args[1])) })
	simple("equal_fold", 2, func(args []string) any { return strings.EqualFold(args[0], args[1]) })
	simple("to_upper", 1, func(args []string) any { return strings.ToUpper(args[0]) })
	simple("to_lower", 1, func(args []string) any { return strings.ToLower(args[0]) })
	simple("trim_prefix", 2, func(args []string) any { return strings.TrimPrefix(args[0], args[1]) })
	simple("path_canonicalize", 1, func(args []string) any { return path.Join(args[0]) })
	l.addText("trim", 2, func(e *jmes.Evaluator, args []string) (any, error) {
		e.Work(sizes.Times(len(args[0]), len(args[1])))
		return strings.Trim(args[0], args[1]), nil
	})
	l.addText("split", 2, func(e *jmes.Evaluator, args []string) (any, error) {
		e.Allow(2 * sizes.Split(args[0], args[1]))
		return jmes.ListOf(strings.Split(args[0], args[1])), nil
	})
	replace := func(e *jmes.Evaluator, args []string, most int) (any, error) {
		e.Allow(sizes.Replace(args[0], args[1], args[2]))
		return strings.Replace(args[0], args[1], args[2], most), nil
	}
	l.addText("replace_all", 3, func(e *jmes.Evaluator, args []string) (any, error) { return replace(e, args, -1) })
	l.add("replace", func(e *jmes.Evaluator, args []any) (any, error) {
		return replace(e, plainTexts(args), int(args[3].(float64)))
	}, jmes.Text, jmes.Text, jmes.Text, jmes.Number)
	l.add("truncate", func(_ *jmes.Evaluator, args []any) (any, error) {
		characters := []rune(args[0].(string))
		return string(characters[:int(min(max(args[1].(float64), 0), float64(len(characters))))]), nil
	}, jmes.Text, jmes.Number)
	l.add("pattern_match", func(e *jmes.Evaluator, args []any) (any, error) {
		return meteredWildcard(e, args[0].(string), plainText(args[1])), nil
	}, jmes.Text, jmes.Text|jmes.Number)
	l.addText("to_boolean", 1, func(_ *jmes.Evaluator, args []string) (any, error) {
		if !strings.EqualFold(args[0], "true") && !strings.EqualFold(args[0], "false") {
			return nil, errors.New("the text is neither true nor false")
		}
		return strings.EqualFold(args[0], "true"), nil
	})
	l.addText("semver_compare", 2, semverCompare)
}

// semverCompare takes an invalid version as 0.0.0, as Kyverno does.
func semverCompare(e *jmes.Evaluator, args []string) (any, error) {
	e.Allow(sizes.Times(len(args[0])+len(args[1]), sizes.Entry))
	version, _ := semver.Parse(args[0])
	holds, err := semver.ParseRange(args[1])
	if err != nil {
		return nil, errors.New("the second argument is not a range of versions")
	}
	return holds(version), nil
}

var errNoRegexp = errors.New("the first argument is not a regular expression")

func (l library) addRegexps() {
	add := func(name string, count int, call func(pattern *regexp.Regexp, args []string) any) {
		takes := []jmes.Type{jmes.Text, jmes.Text | jmes.Number, jmes.Text | jmes.Number}[:count]
		l[name] = jmes.Function{Takes: takes, CheckFirst: checkRegexp, Call: func(e *jmes.Evaluator, given []any) (any, error) {
			args := plainTexts(given)
			size := sizes.Regexp(args[0])
			e.Allow(size)
			e.Work(sizes.Times(size/sizes.Entry, len(args[1])))
			if count > 2 {
				e.Work(sizes.Times(size/sizes.Entry, len(args[1]), len(args[1])/1024)) // Each match may read all that is left.
				e.Allow(sizes.RegexpReplace(args[0], args[1], args[2]))
			}
			pattern, err := regexp.Compile(args[0])
			if err != nil {
				return nil, errNoRegexp
			}
			return call(pattern, args), nil
		}}
	}
	add("regex_match", 2, func(pattern *regexp.Regexp, args []string) any { return pattern.MatchString(args[1]) })
	add("regex_replace_all", 3, func(pattern *regexp.Regexp, args []string) any { return pattern.ReplaceAllString(args[1], args[2]) })
	add("regex_replace_all_literal", 3, func(pattern *regexp.Regexp, args []string) any {
		return pattern.ReplaceAllLiteralString(args[1], args[2])
	})
}

// checkRegexp leaves one that is large to the evaluation, which can bound it.
func checkRegexp(literal any) error {
	pattern, _ := literal.(string)
	if sizes.Regexp(pattern) > 1<<20 {
		return nil
	}
	_, err := regexp.Compile(pattern)
	return err
}

func (l library) addEncodings() {
	l.addText("base64_encode", 1, func(_ *jmes.Evaluator, args []string) (any, error) {
		return base64.StdEncoding.EncodeToString([]byte(args[0])), nil
	})
	l.addText("base64_decode", 1, func(_ *jmes.Evaluator, args []string) (any, error) {
		decoded, err := base64.StdEncoding.DecodeString(args[0])
		return string(decoded), err
	})
	for name, newHash := range map[string]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New} {
		l.addText(name, 1, func(_ *jmes.Evaluator, args []string) (any, error) {
			sum := newHash()
			sum.Write([]byte(args[0]))
			return hex.EncodeToString(sum.Sum(nil)), nil
		})
	}
}
