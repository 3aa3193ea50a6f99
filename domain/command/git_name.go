package command

import (
	"slices"
	"strings"
)

// NamesGit reports whether git is among the words of a command line. It does not parse the line, so it is fit only
// for choosing advice or the more careful route.
func NamesGit(line string) bool {
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()`'\"", r) })
	return slices.ContainsFunc(words, func(word string) bool { return word == "git" || strings.HasSuffix(word, "/bin/git") })
}
