package agent

import (
	"path"
	"slices"
	"strings"
)

// Source is where a shell takes its commands from.
type Source int

// The sources.
const (
	Script Source = iota // also for a program that is no shell
	Text                 // given with -c
	Input
)

func isShell(name string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "fish", "csh", "tcsh", "nu"}, name)
}

// programName takes the directory off a first argument, and the dash that marks a login shell.
func programName(arg string) string { return strings.TrimPrefix(path.Base(arg), "-") }

// ShellReads returns the source of a program's commands, and the index of its first operand. There may be none at that index.
func ShellReads(args []string) (source Source, operand int) {
	if len(args) == 0 || !isShell(programName(args[0])) {
		return Script, len(args)
	}
	for operand = 1; operand < len(args); operand++ {
		switch arg := args[operand]; {
		case arg == "--rcfile", arg == "--init-file":
			operand++
		case strings.HasPrefix(arg, "--"), arg == "-":
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+"):
			return source, operand
		default:
			if strings.Contains(arg, "c") {
				source = Text
			} else if strings.Contains(arg, "s") && source != Text {
				source = Input
			}
			if strings.HasSuffix(arg, "o") || strings.HasSuffix(arg, "O") { // as in -euo pipefail
				operand++
			}
		}
	}
	if source == Script {
		source = Input
	}
	return source, len(args)
}
