// Package manual lets tests run the recipes in docs, from the manual's own text.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Root is the folder of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the test does not run in a checkout")
	return ""
}

// Block returns the code block on a page that holds a text. There must be exactly one. The replacements are pairs of
// a placeholder, which the block must hold, and its value.
func Block(t testing.TB, page, text string, replacements ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(Root(t), "docs", page))
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, match := range regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(string(content), -1) {
		if strings.Contains(match[1], text) {
			found = append(found, match[1])
		}
	}
	if len(found) != 1 {
		t.Fatalf("docs/%s has %d code blocks with %q", page, len(found), text)
	}
	for i := 0; i < len(replacements); i += 2 {
		if !strings.Contains(found[0], replacements[i]) {
			t.Fatalf("this block of docs/%s lacks %q:\n%s", page, replacements[i], found[0])
		}
	}
	return strings.NewReplacer(replacements...).Replace(found[0])
}
