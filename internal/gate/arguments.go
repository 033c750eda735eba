package gate

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Readings returns the argument lists to judge an exec by. A process may give a program any
// name, and some programs act on that name, so where it is not the file's, both count.
// The first has the file's name, and is the one that people are shown.
func Readings(file string, args []string) [][]string {
	if len(args) == 0 {
		return [][]string{{file}}
	}
	if path.Base(args[0]) == path.Base(file) {
		return [][]string{args}
	}
	return [][]string{slices.Concat([]string{file}, args[1:]), args}
}

// Text is the command that a shell would turn into args.
func Text(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		plain := arg != "" && strings.Trim(arg, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=%@:,./") == ""
		if words[i] = arg; !plain {
			words[i], _ = syntax.Quote(arg, syntax.LangBash) // fails only for a NUL byte, which no argument has
		}
	}
	return strings.Join(words, " ")
}
