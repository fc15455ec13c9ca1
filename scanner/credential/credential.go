// Package credential recognises passwords, tokens and keys that are written out. It tells where
// they are, and never returns one.
package credential

import (
	"slices"
	"strings"
)

// IsSetting reports whether a name is that of a credential and its whole value is one. Switches,
// files, references and what looks like the name of a Secret are none.
func IsSetting(name, value string) bool {
	name = strings.ToLower(name)
	if !namesCredential(name) || isSwitch(value) || isFile(value) || IsReference(value) || isToBeReplaced(value) {
		return false
	}
	switch {
	case strings.HasSuffix(name, "token"):
		return len(value) > 8 || !consistsOf(value, digits)
	case strings.HasSuffix(name, "secret"):
		isName := isLower(value[0]) && consistsOf(value, lowerCase+digits+"./-")
		isHex := len(value) >= 20 && consistsOf(value, digits+"abcdef")
		return !isName || isHex || isQualified(name, "secret", "client", "jwt", "app", "api", "session", "signing", "shared", "cookie", "hmac")
	}
	return true
}

const (
	digits    = "0123456789"
	lowerCase = "abcdefghijklmnopqrstuvwxyz"
	upperCase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// namesCredential is for a name in lower case.
func namesCredential(name string) bool {
	switch {
	case strings.HasSuffix(name, "key"):
		return isQualified(name, "key", "api", "access", "account", "secret", "private", "encryption", "signing", "master", "license")
	case strings.HasSuffix(name, "token"):
		return !isQualified(name, "token", "cluster") || !strings.Contains(name, "initial") // This one is the name of an etcd cluster.
	case strings.HasSuffix(name, "pass"):
		isOtherPass := isQualified(name, "pass", "proxy", "fastcgi", "uwsgi", "grpc", "by", "one", "two", "single", "multi", "first", "second")
		return !isOtherPass && hasSuffix(name, "_pass", ".pass", "-pass", "requirepass", "sshpass")
	}
	return hasSuffix(name, "password", "passwd", "passphrase", "_pwd", ".pwd", "-pwd", "masterauth", "secret")
}

// isQualified reports whether one of some words comes right before the noun that a name ends in.
func isQualified(name, noun string, words ...string) bool {
	return hasSuffix(strings.TrimRight(strings.TrimSuffix(name, noun), "_.-"), words...)
}

func isSwitch(value string) bool {
	isWord := func(word string) bool { return strings.EqualFold(value, word) }
	return len(value) <= 1 && consistsOf(value, digits+"-~|>") ||
		slices.ContainsFunc([]string{"true", "false", "yes", "no", "on", "off", "none", "null", "nil", "enabled", "disabled"}, isWord)
}

// isToBeReplaced is for a marker that a script or a pipeline swaps for the real value. One such as
// "changeme" is not among them, as it tends to stay and to work.
func isToBeReplaced(value string) bool {
	return hasPrefix(strings.ToLower(value), "replace-", "replace_", "replaceme", "placeholder")
}

func isFile(value string) bool {
	return hasPrefix(value, "/", "./", "../", "~/") || hasSuffix(value, ".pem", ".key", ".crt", ".txt", ".json")
}

// IsReference reports whether a value only says where the real one comes from: a variable, a
// template, a secret store or a cipher text.
func IsReference(value string) bool {
	if variable, found := strings.CutPrefix(value, "$"); found && consistsOf(variable, upperCase+digits+"_") {
		return true
	}
	for _, opening := range []string{"$(", "${", "{{", "$__", "%{", "<path:", "<%"} {
		if strings.Contains(value, opening) {
			return true
		}
	}
	if strings.HasPrefix(value, "<") && strings.HasSuffix(value, ">") || hasPrefix(value, "ENC[", "ENC(", "{cipher}", "ref+", "os.environ/") {
		return true
	}
	scheme, _, hasScheme := strings.Cut(value, ":")
	return hasScheme && slices.Contains([]string{"vault", "env", "file", "arn", "op", "sm", "http", "https"}, strings.ToLower(scheme))
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func hasSuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}

func consistsOf(text, characters string) bool { return strings.Trim(text, characters) == "" }

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
