package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// None stands in a page's address for the empty namespace or team, since an empty value means
// "any". It is neither a valid namespace nor a valid label value.
const None = "-"

// Printable makes text from a cluster or a file safe for a terminal. It stays on one line, and
// control characters, which could move the cursor or reorder what is shown, become escapes.
func Printable(text string) string {
	if !strings.ContainsFunc(text, unprintable) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		switch {
		case r == utf8.RuneError || !unprintable(r):
			safe.WriteRune(r)
		case unicode.IsSpace(r):
			safe.WriteByte(' ')
		default:
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return safe.String()
}

func unprintable(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return r == utf8.RuneError || r >= 0xfffe && r <= 0xffff || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Number writes a count with thousands separators.
func Number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count writes a number with its noun: "1 policy", "1,200 policies".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "cy"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Age writes a duration in its one most telling unit.
func Age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(0, d/time.Second))
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

// Moment writes a time to the minute, in UTC.
func Moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// Day writes the date of a time in UTC.
func Day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Some names the first few of a list, which may itself be only the start of so many.
func Some(names []string, count int) string {
	const most = 3
	shown := names[:min(len(names), most)]
	if count > len(shown) {
		return strings.Join(shown, ", ") + " and " + Number(count-len(shown)) + " more"
	}
	return strings.Join(shown, ", ")
}
