package credential

import (
	"path"
	"strings"
)

// unnamedArgument is what InCommand calls an argument that is no flag.
const unnamedArgument = "an argument"

// InCommand names the arguments of a command that hold a credential: a flag by its name, and any
// other as "an argument".
func InCommand(arguments []string) (places []string) {
	program := ""
	for i, argument := range arguments {
		next := ""
		if i+1 < len(arguments) && !strings.HasPrefix(arguments[i+1], "-") {
			next = arguments[i+1]
		}
		flag, value, hasValue := strings.Cut(argument, "=")
		switch {
		case takesPassword(path.Base(argument)):
			program = path.Base(argument)
		case hasValue && isFlag(flag):
			if IsSetting(flag, value) || len(InText(value)) > 0 {
				places = append(places, flag)
			}
		case next != "" && takesNextArgument(argument):
			if IsSetting(argument, next) || len(InText(next)) > 0 {
				places = append(places, argument)
			}
		case i > 0 && takesNextArgument(arguments[i-1]) && !strings.HasPrefix(argument, "-"): // It was read as that flag's value.
		case isPasswordOption(program, argument, " "+next) || len(InText(argument)) > 0:
			places = append(places, unnamedArgument)
		}
	}
	return places
}

func isFlag(word string) bool {
	return strings.HasPrefix(word, "-") && consistsOf(word, lowerCase+upperCase+digits+"_.-")
}

// takesNextArgument is false for a flag that reads like a switch. Few flags with one dash count, as
// -pVALUE holds a password itself.
func takesNextArgument(flag string) bool {
	isSwitch := hasPrefix(flag, "--no-", "--ask-", "--prompt-", "--use-", "--with-", "--without-", "--skip-", "--allow-", "--enable-",
		"--disable-", "--generate-", "--show-", "--print-")
	isLong := strings.HasPrefix(flag, "--") && isFlag(flag) && mayNameCredential(flag)
	return isLong && !isSwitch || flag == "-password" || flag == "-token"
}

// takesPassword knows the common programs that take a password in an option of one letter.
func takesPassword(program string) bool {
	switch program {
	case "mysql", "mysqldump", "mysqladmin", "mariadb", "mariadb-dump", "mariadb-admin", "sshpass", "mongo", "mongosh", "mongodump",
		"redis-cli", "valkey-cli", "curl":
		return true
	}
	return false
}

// isPasswordOption is for an option of such a program, and the text that follows it.
func isPasswordOption(program, option, after string) bool {
	value, _ := firstValue(strings.TrimPrefix(after, " "))
	switch {
	case program == "curl" && (option == "-u" || option == "--user"):
		_, value, _ = strings.Cut(value, ":")
	case hasPrefix(program, "mysql", "mariadb") && strings.HasPrefix(option, "-p"): // After a space comes the database.
		value, _ = firstValue(option[len("-p"):] + after)
	case hasPrefix(program, "sshpass", "mongo") && option == "-p", strings.HasSuffix(program, "-cli") && option == "-a":
	default:
		return false
	}
	return !strings.HasPrefix(value, "-") && !isVariable(value) && IsSetting("password", value)
}
