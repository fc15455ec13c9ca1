//go:build unix

package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const oldestMajor = 14

// Installation is one set of Postgres server programs.
type Installation struct {
	Dir   string
	Major int
}

// Find returns the installation that a new data folder would use.
func Find(ctx context.Context) (Installation, error) {
	owner, err := accountFor("")
	if err != nil {
		return Installation{}, err
	}
	return find(ctx, owner, 0)
}

// find returns the first installation that the account can run and that has the major version,
// or any supported version if that is zero.
func find(ctx context.Context, owner account, major int) (Installation, error) {
	var unfit []string
	for _, dir := range candidates() {
		if _, err := os.Stat(filepath.Join(dir, "initdb")); err != nil {
			continue
		}
		output, err := owner.command(ctx, filepath.Join(dir, "postgres"), "--version").Output()
		if err != nil {
			unfit = append(unfit, fmt.Sprintf("the one in %s cannot be run by %s", dir, owner.name))
			continue
		}
		found := firstNumber(string(output))
		if found == major || major == 0 && found >= oldestMajor {
			return Installation{dir, found}, nil
		}
		unfit = append(unfit, fmt.Sprintf("%s has version %d", dir, found))
	}
	if err := ctx.Err(); err != nil {
		return Installation{}, err
	}
	others := ""
	if len(unfit) > 0 {
		others = " (" + strings.Join(slices.Compact(unfit), "; ") + ")"
	}
	if major != 0 {
		return Installation{}, fmt.Errorf("it was made by Postgres %d, which is not installed%s: "+
			"install that version, or convert the folder with pg_upgrade", major, others)
	}
	return Installation{}, errors.New("no Postgres server of version " + strconv.Itoa(oldestMajor) + " or later is installed" + others +
		": install the package postgresql (postgresql-server on Fedora), or name a database with --database-url")
}

// candidates lists the folders that may hold a server: PATH, then where packages put it, newest first.
func candidates() []string {
	var dirs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if program, err := filepath.EvalSymlinks(filepath.Join(dir, "postgres")); err == nil && filepath.IsAbs(program) {
			dirs = append(dirs, filepath.Dir(program))
		}
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/libexec/postgresql*", "/usr/lib/postgresql*/bin",
		"/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin", "/usr/local/pgsql/bin",
		"/Applications/Postgres.app/Contents/Versions/*/bin",
	} {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		slices.SortFunc(matches, func(a, b string) int { return firstNumber(b) - firstNumber(a) })
		dirs = append(dirs, matches...)
	}
	if output, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		if dir := strings.TrimSpace(string(output)); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func firstNumber(text string) int {
	number, _ := strconv.Atoi(regexp.MustCompile(`\d+`).FindString(text)) // zero where there is none
	return number
}
