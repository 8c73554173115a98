package main

import (
	"regexp"
	"strings"
)

var (
	// mention matches a setting as the library's messages write it: `nodes` or `decimal: point`.
	mention   = regexp.MustCompile("`([a-z][a-z0-9-]*)(?:: ([^`]+))?`")
	plainWord = regexp.MustCompile(`^[\w.=+/-]+$`)
)

// withFlags returns a message of the library with each setting that it names written as a flag.
func withFlags(message string) string {
	return mention.ReplaceAllStringFunc(message, func(text string) string {
		parts := mention.FindStringSubmatch(text)
		name, value := parts[1], parts[2]
		if value == "" {
			return "--" + name
		}
		return "--" + name + " " + shellQuote(value)
	})
}

// shellQuote returns a value as a word that a shell takes as text.
func shellQuote(value string) string {
	if plainWord.MatchString(value) {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}
