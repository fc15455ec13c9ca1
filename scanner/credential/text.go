package credential

import (
	"slices"
	"strings"
)

// What InText calls the credentials that have no name of their own.
const (
	inURL      = "a URL's password"
	inCommand  = "a command's password"
	privateKey = "a private key"
	token      = "an access token"
)

// longestValue bounds how far a value is read, so that the search stays linear in the text.
const longestValue = 256

// InText names, sorted, the credentials inside a longer text, such as a connection string, a list
// of options, a shell command or a configuration file.
func InText(text string) []string {
	var found []string
	if holdsPrivateKey(text) {
		found = append(found, privateKey)
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if hasPrefix(line, "#", "// ", ";") { // Default configurations are full of examples in comments.
			continue
		}
		found = append(found, inLine(line)...)
		if holdsURLPassword(line) {
			found = append(found, inURL)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// withheld looks like a credential under any name.
const withheld = "Withheld-0000000000000000000000"

// Redact gives a short text in which InText finds the same names, and which holds none of the values.
func Redact(names []string) string {
	var redacted strings.Builder
	for _, name := range names {
		switch name {
		case inURL:
			redacted.WriteString("scheme://user:" + withheld + "@host\n")
		case inCommand:
			redacted.WriteString("sshpass -p " + withheld + "\n")
		case privateKey:
			redacted.WriteString("-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("A", shortestKey) + "\n")
		case token:
			redacted.WriteString("Bearer " + withheld + "\n")
		default:
			redacted.WriteString(`"` + name + `": "` + withheld + "\"\n")
		}
	}
	return redacted.String()
}

// inLine goes through the words of a line, and looks at what follows each.
func inLine(line string) (found []string) {
	program := ""
	for start := 0; start < len(line); {
		end := start
		for end < len(line) && isWordByte(line[end]) {
			end++
		}
		if end == start {
			start++
			continue
		}
		word := line[start:end]
		after := line[end:min(len(line), end+longestValue)]
		switch {
		case isToken(word, after):
			found = append(found, token)
		case takesPassword(word):
			program = word
		case program != "" && word[0] == '-' && isPasswordOption(program, word, after):
			found = append(found, inCommand)
		case mayNameCredential(word) && isAssigned(line[:start], word, after):
			found = append(found, word)
		}
		start = end
	}
	return found
}

func isWordByte(c byte) bool {
	return isLower(c|0x20) || '0' <= c && c <= '9' || c == '_' || c == '.' || c == '-'
}

// mayNameCredential is a quick test that spares most words the full one.
func mayNameCredential(word string) bool {
	const longestName = 100
	if len(word) < 3 || len(word) > longestName {
		return false
	}
	end := word[len(word)-3:]
	switch string([]byte{end[0] | 0x20, end[1] | 0x20, end[2] | 0x20}) {
	case "ord", "swd", "pwd", "ass", "ase", "ken", "key", "ret", "uth":
		return true
	}
	return false
}

// isAssigned reports whether a word is a credential's name, and is given a value that is one.
func isAssigned(before, name, after string) bool {
	isQuoted := hasPrefix(after, `"`, `'`, `\"`) && hasSuffix(before, `"`, `'`)
	if isQuoted {
		after = strings.TrimPrefix(after, `\`)[1:]
	}
	startsLine := len(before) <= len("export ") && slices.Contains([]string{"", "- ", "export "}, before)
	rest := strings.TrimLeft(after, " \t")
	value := ""
	switch {
	case hasPrefix(rest, "==", "=~", "=>", ":="), hasSuffix(before, "$", "${"):
	case strings.HasPrefix(after, "=") && !strings.HasPrefix(after, "= "):
		value, _ = firstValue(after[1:])
	case strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, ":") && (isQuoted || startsLine && strings.HasPrefix(rest, ": ")):
		value = onlyValue(strings.TrimLeft(rest[1:], " \t"), isQuoted)
	case strings.HasSuffix(before, "<") && strings.HasPrefix(after, ">"):
		if inner, _, closed := strings.Cut(after[1:], "</"); closed {
			value = strings.TrimSpace(inner)
		}
	case rest != after && !strings.HasPrefix(rest, "-") && (takesNextArgument(name) || startsLine && hasSuffix(name, "requirepass", "masterauth")):
		value, _ = firstValue(rest)
	}
	if strings.EqualFold(name, "pwd") { // As a variable of its own, it would be the working directory.
		name = "password"
	}
	return !isVariable(value) && !namesKeyOfSecret(name, value) && IsSetting(name, value)
}

// firstValue reads a quoted text or a single word, and returns what follows too. The value is
// empty where the word is a call or an index in a program.
func firstValue(text string) (value, rest string) {
	for _, quote := range []string{`"`, `'`, `\"`} {
		if inner, isQuoted := strings.CutPrefix(text, quote); isQuoted {
			value, rest, _ = strings.Cut(inner, quote)
			if strings.HasPrefix(value, " ") { // The quote ended a text, as in "password=" + variable.
				return "", rest
			}
			return value, rest
		}
	}
	end := strings.IndexAny(text, " \t;&,\"'\\)")
	if end < 0 {
		end = len(text)
	}
	if strings.ContainsAny(text[:end], "([{`") {
		return "", text[end:]
	}
	return text[:end], text[end:]
}

// onlyValue is for a separator with room around it, which sentences and programs have too. A value
// without quotes has to end the line there, and must not be the name of another setting.
func onlyValue(text string, needsQuotes bool) string {
	value, rest := firstValue(text)
	if hasPrefix(text, `"`, `'`, `\"`) {
		return value
	}
	rest = strings.TrimLeft(rest, " \t")
	isName := strings.ContainsAny(value, "._") && consistsOf(value, lowerCase+upperCase+"._") && namesCredential(strings.ToLower(value))
	if needsQuotes || isName || rest != "" && rest[0] != '#' {
		return ""
	}
	return value
}

// isVariable reports whether a shell, a format or YAML itself would put something else in a value's place.
func isVariable(value string) bool {
	isHash := strings.Count(value, "$") >= 3
	return hasPrefix(value, "$", "%", "*", "!", "|", ">", "<", "@", "?", "#", "__") && !isHash || strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}")
}

// namesKeyOfSecret is for settings such as "secretKey: admin-password".
func namesKeyOfSecret(name, value string) bool {
	return strings.HasSuffix(strings.ToLower(name), "secretkey") && mayNameCredential(value) && !strings.ContainsAny(value, digits)
}

// holdsURLPassword finds scheme://user:password@host, and user:password@tcp(host) as Go's MySQL driver has it.
func holdsURLPassword(line string) bool {
	for {
		before, after, found := strings.Cut(line, "@")
		if !found {
			return false
		}
		start := strings.LastIndexAny(before, "/ \t\"'") + 1
		_, password, _ := strings.Cut(before[start:], ":")
		isAddress := strings.HasSuffix(before[:start], "://") || strings.HasPrefix(after, "tcp(")
		if isAddress && password != "" && !hasPrefix(password, "$", "%", "{", "<", "*") && !IsReference(password) {
			return true
		}
		line = after
	}
}

// shortestKey is how many characters have to follow the header of a private key, which programs
// and schemas also mention by itself.
const shortestKey = 40

func holdsPrivateKey(text string) bool {
	for {
		_, after, found := strings.Cut(text, "PRIVATE KEY-----")
		if !found {
			return false
		}
		body := strings.TrimLeft(strings.TrimPrefix(after, `\n`), " \t\r\n")
		if len(body) >= shortestKey && consistsOf(body[:shortestKey], lowerCase+upperCase+digits+"+/") {
			return true
		}
		text = after
	}
}

// isToken knows a bearer token, and those whose issuers give them a prefix so that they can be found.
func isToken(word, after string) bool {
	const shortest = 24
	if word == "Bearer" {
		value, _ := firstValue(strings.TrimPrefix(after, " "))
		return len(value) >= shortest && !isVariable(value) && !IsReference(value) && strings.ContainsAny(value, digits)
	}
	return len(word) >= shortest && hasPrefix(word, "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "sk_live_", "hvs.") &&
		strings.ContainsAny(word, digits)
}
