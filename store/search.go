package store

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
)

// searchPlan says how to find a page of matches. It rests on a sample, and decides only how long that takes.
type searchPlan struct {
	// end is the key of a match that probably lies a little beyond the page, or nil where matches are few.
	// Only those before it need to be read and sorted, however many there are.
	end []string
	// walk is set where reading every finding up to end is quicker than listing all matches from the index for search.
	walk bool
}

func (q *question) planSearch(ctx context.Context, o order, start []string, limit int) (plan searchPlan, err error) {
	// Fingerprints are hashes, so the low ones are a fair sample. Each stands for at least 64 findings.
	const sample = `(SELECT * FROM assay_v1.open_findings WHERE fingerprint < '04' ORDER BY cluster_id, fingerprint LIMIT 1000) sample`
	unsearched := *q
	unsearched.Search = ""
	var s statement
	// Reading a finding costs about ten times as much as listing a match.
	sql := `
		SELECT ` + o.key() + `, 10 * place < count(*) OVER () FROM (
			SELECT ` + strings.Join(o.columns(), ", ") + `, row_number() OVER (` + o.clause() + `) AS place, ` + q.conditions(&s) + ` AS matches
			FROM ` + sample + ` WHERE ` + unsearched.conditions(&s) + ` AND ` + o.after(&s, start) + `) ordered
		WHERE matches ORDER BY place OFFSET ` + s.arg(1+limit/64) + ` LIMIT 1`
	err = q.tx.QueryRow(ctx, sql, s.args...).Scan(&plan.end, &plan.walk)
	if errors.Is(err, pgx.ErrNoRows) {
		return plan, nil
	}
	return plan, err
}

// follow holds Postgres to the plan. It takes matches to be spread evenly, and would walk a whole index for a
// word that only the mildest findings have.
func (q *question) follow(ctx context.Context, plan searchPlan) error {
	_, err := q.tx.Exec(ctx, `SELECT set_config('enable_indexscan', $1, true), set_config('enable_bitmapscan', $2, true)`,
		strconv.FormatBool(plan.walk), strconv.FormatBool(!plan.walk))
	return err
}

// searchConditions has a condition for each word of a search.
func searchConditions(s *statement, search string) []string {
	words := strings.Fields(storableText(search))
	slices.Sort(words)
	return mapped(slices.Compact(words), func(word string) string {
		// docs/fleet.md offers an index on this very expression.
		text := `kind || ' ' || namespace || '/' || name || ' ' || policy || '/' || rule || ' ' || team || ' ' || message`
		// The rest is added only for a word that could match it, as every byte is read in every finding.
		if strings.Contains(word, "/") {
			text += ` || ' ' || kind || '/' || name || ' ' || kind || '/' || namespace || '/' || name || ' ' || kind || '.' || api_group || '/' || name`
		}
		if strings.Contains(word, ":") {
			text += ` || ' ' || policy || '/' || rule || ':' || instance`
		}
		if isFingerprint(strings.ToLower(word)) {
			text += ` || ' ' || fingerprint`
		}
		if utf8.RuneCountInString(word) < len(word) {
			return `(` + text + `) ~ ` + s.arg(inAnyCase(word))
		}
		escaped := strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(strings.ToLower(word))
		return `lower(` + text + `) LIKE ` + s.arg("%"+escaped+"%")
	})
}

// inAnyCase is a regular expression for a word. Postgres itself knows the cases of letters beyond
// ASCII only in locales that a database need not have.
func inAnyCase(word string) string {
	var pattern strings.Builder
	for _, letter := range word {
		pattern.WriteByte('[')
		if letter < utf8.RuneSelf && !unicode.IsLetter(letter) && !unicode.IsDigit(letter) {
			pattern.WriteByte('\\')
		}
		pattern.WriteRune(letter)
		for other := unicode.SimpleFold(letter); other != letter; other = unicode.SimpleFold(other) {
			pattern.WriteRune(other)
		}
		pattern.WriteByte(']')
	}
	return pattern.String()
}
