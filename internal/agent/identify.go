package agent

import (
	"path"
	"slices"
	"strings"
)

// Identify returns the name of the agent's program that these arguments start, or "". That may be the program itself, or the
// script or module that an interpreter is given. file is where the program really is, and resolve tells that of a script.
func Identify(file string, args []string, resolve func(string) string, isAgent func(name string) bool) string {
	if len(args) == 0 {
		return nameAt(file, isAgent)
	}
	paths := []string{programName(args[0]), args[0], file}
	if script := scriptOf(args); script != "" {
		paths = append(paths, script, resolve(script))
	}
	for _, path := range slices.Compact(paths) {
		if name := nameAt(path, isAgent); name != "" {
			return name
		}
	}
	return ""
}

func nameAt(file string, isAgent func(name string) bool) string {
	if name := path.Base(file); isAgent(name) {
		return name
	}
	for name, p := range known().Programs {
		if anyGlob(p.Places, file) && isAgent(name) {
			return name
		}
	}
	return ""
}

// scriptOf returns the script or module that an interpreter is given, or "".
func scriptOf(args []string) string {
	interpreters := []string{"node", "nodejs", "bun", "deno", "python", "ruby", "perl"}
	name := programName(args[0])
	if reads, _ := ShellReads(args); !slices.Contains(interpreters, strings.TrimRight(name, "0123456789.")) && (!isShell(name) || reads != Script) {
		return ""
	}
	for _, arg := range args[1:] {
		if !strings.HasPrefix(arg, "-") && arg != "run" {
			return arg
		}
	}
	return ""
}
