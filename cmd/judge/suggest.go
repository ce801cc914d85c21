package main

import (
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"flashjudge/checker"
	"flashjudge/dataset"
)

// givenFlags writes those of the named flags that were given, each after a space, for a command that the judge suggests.
func givenFlags(fs *pflag.FlagSet, names ...string) (text string) {
	for _, name := range names {
		if !fs.Changed(name) {
			continue
		}
		flag := fs.Lookup(name)
		value := flag.Value.String()
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			value = strings.Join(list.GetSlice(), ",")
		}
		if name == "data" && value != "mysql" && dataset.IsMySQL(value) { // it may have a password
			value = "URL"
		}
		if flag.Value.Type() != "bool" {
			text += " --" + name + " " + shellWord(value)
		} else if value == "true" {
			text += " --" + name
		}
	}
	return text
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text only if a shell needs that.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return checker.Quote(text)
}
