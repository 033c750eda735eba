package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// builtin walks the builtins that run text, print known text or change the
// shell's state. It returns false for any other command.
func (w *Walker) builtin(command []string) (output string, ok bool) {
	args := command[1:]
	switch command[0] {
	case "echo", "/bin/echo", "/usr/bin/echo":
		return echo(args), true
	case "printf", "/bin/printf", "/usr/bin/printf":
		return w.printf(args), true
	case "pwd":
		return w.get(keyDir) + "\n", true
	case "eval":
		return w.eval(strings.Join(afterDashes(args), " ")), true
	case "source", ".":
		return w.source(afterDashes(args)), true
	case "trap":
		w.trap(afterDashes(args))
	case "alias":
		for _, arg := range args {
			if name, text, ok := strings.Cut(arg, "="); ok {
				w.set(keyAlias+name, text)
			}
		}
	case "cd", "pushd":
		w.cd(args)
	case "popd":
		w.Chdir(Unknown)
	case "read", "mapfile", "readarray", "getopts":
		w.read(args)
	case "unset":
		w.unset(args)
	case "set":
		w.setArgs(args)
	case "shift":
		w.shift(args)
	case "return", "exit":
		for _, c := range w.calls {
			c.mayReturn = true
		}
	case ":", "true", "false", "test", "[":
	default:
		return "", false
	}
	return "", true
}

func afterDashes(args []string) []string {
	if len(args) > 0 && args[0] == "--" {
		return args[1:]
	}
	return args
}

func (w *Walker) setVariable(name, text string) {
	if syntax.ValidName(name) {
		w.set(name, text)
	}
}

func (w *Walker) source(args []string) string {
	if len(args) > 0 {
		if text, ok := w.Stream(args[0]); ok {
			// The stream is used up, so a script cannot read itself again.
			saved := []change{{keyStdin, w.values[keyStdin]}}
			defer w.restore(saved)
			if text == w.get(keyStdin) {
				w.SetStdin("")
			}
			return w.eval(text)
		}
	}
	return Unknown + "\n"
}

// trap puts the action off until the shell ends, when the functions and
// variables that it uses have been set.
func (w *Walker) trap(args []string) {
	if len(args) < 2 || strings.HasPrefix(args[0], "-") {
		return
	}
	// It goes first, so that a function which it calls counts as called.
	w.Spend(len(w.atExit) / 8)
	place := w.place
	w.atExit = slices.Insert(w.atExit, 0, func() {
		defer func(outer Place) { w.place = outer }(w.place)
		w.place = place
		w.enter()
		defer w.leave()
		w.Subshell(func() string { return w.eval(args[0]) })
	})
}

func (w *Walker) cd(args []string) {
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		args = args[1:]
	}
	previous := w.get(keyDir)
	switch {
	case len(args) == 0:
		w.Chdir(w.get("HOME"))
	case args[0] == "-":
		w.Chdir(w.get("OLDPWD"))
	default:
		w.Chdir(args[0])
	}
	w.set("OLDPWD", previous)
}

// read takes any argument that could be a name for one, which at worst forgets
// a variable.
func (w *Walker) read(args []string) {
	input := w.get(keyStdin)
	if i := slices.Index(args, "-u"); i >= 0 && i+1 < len(args) {
		input = w.get(keyFD + args[i+1])
	}
	w.SpendBytes(len(input))
	line := Derived(input)
	w.set("REPLY", line)
	for _, name := range args {
		w.setVariable(name, line)
	}
}

func (w *Walker) unset(names []string) {
	for _, name := range names {
		if syntax.ValidName(name) {
			w.put(name, value{})
		}
		w.put(keyFunction+name, value{})
	}
}

func (w *Walker) setArgs(args []string) {
	if i := slices.Index(args, "--"); i >= 0 {
		w.set(keyArgs, args[i+1:]...)
	} else if len(args) > 0 && !strings.HasPrefix(args[0], "-") && !strings.HasPrefix(args[0], "+") {
		w.set(keyArgs, args...)
	}
}

func (w *Walker) shift(args []string) {
	n, items := 1, w.items(keyArgs)
	if len(args) > 0 {
		n, _ = strconv.Atoi(args[0])
	}
	// A last item with a gap may stand for any number of arguments.
	if n <= 0 || n > len(items) || n == len(items) && !Exact(items[n-1]) {
		w.set(keyArgs, Unknown)
		return
	}
	w.set(keyArgs, items[n:]...)
}
