package gate

import (
	"path"
	"slices"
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
