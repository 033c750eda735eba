package judge

import (
	"path"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/rules"
	"github.com/berth-ssh/berth/policy/internal/shell"
)

// interpret judges the code that a shell, an interpreter or a database client
// is given. A script in a file cannot be seen, and passes.
func (j *judge) interpret(p *rules.Program, a *rules.Arguments, c shell.Command) string {
	if p.Reads == rules.ReadsShell {
		return j.shell(p, a, c)
	}
	if module := a.Values(p.Module); len(module) > 0 {
		if !shell.Exact(module[0]) {
			return j.filtered(c)
		}
		j.cast(Interpreter)
		return j.module(module[0], a.Rest, c)
	}
	if tool := toolOf(j.rules, p, a); tool != nil {
		j.cast(Interpreter)
		return j.walker.Exec(tool)
	}
	for _, code := range j.code(p, a, c) {
		if p.Reads == rules.ReadsScript {
			j.remoteCode(code)
		}
		j.walker.Spend(len(code) / 2)
		j.rules.MatchCode(p.Language, code, func(f rules.Finding) {
			f.Inside = f.Inside || p.Local
			j.found(f)
		})
	}
	return j.filtered(c)
}

// module follows python -m.
func (j *judge) module(name string, args []string, c shell.Command) string {
	// With a directory, a module named eval is not the shell's.
	c.Args = slices.Concat([]string{"/usr/bin/" + name}, args)
	if j.rules.Tools.Modules.Has(name) {
		return j.walker.Exec(c.Args)
	}
	// An operator's rule may still name it.
	j.record(c)
	j.matchScript(c.Args, c)
	return j.filtered(c)
}

// matchScript judges a script or a module as one of the project's own programs.
func (j *judge) matchScript(args []string, c shell.Command) {
	j.matchStranger(shell.Command{Args: slices.Concat([]string{"./" + path.Base(args[0])}, args[1:]), Stdin: c.Stdin})
}

// matchHosted judges the script or module of a debugger or profiler, which no execve shows.
func (j *judge) matchHosted(args []string, c shell.Command) {
	name := path.Base(args[0])
	c.Args = slices.Concat([]string{"./" + name}, args[1:])
	if p := j.rules.Program(name); p != nil && (j.rules.Script(name) || j.rules.Tools.Modules.Has(name)) {
		j.match(p, c)
	} else {
		j.matchTool(nil, c)
	}
}

// toolOf returns the command of an interpreter whose script is an installed
// tool, or one that the rules know by its file's name. A project's own
// reboot.py or tests/mount is neither.
func toolOf(set *rules.Set, p *rules.Program, a *rules.Arguments) []string {
	if p.Reads != rules.ReadsScript || len(a.Rest) == 0 || a.Has(p.Code) || a.Has(p.Module) {
		return nil
	}
	dir, name := path.Split(a.Rest[0])
	if shell.Exact(name) && (strings.HasSuffix(dir, "bin/") || set.Script(name)) {
		return a.Rest
	}
	return nil
}

// Tool returns args without the interpreter that a tool's #! line puts before
// them, or nil if they have no such form.
func Tool(args []string) []string {
	set := rules.Load()
	p := set.Program(rules.BaseName(args[0]))
	if p == nil || p.Reads != rules.ReadsScript {
		return nil
	}
	// Such a line has room for one option.
	if tool := toolOf(set, p, p.Parse(args[1:])); len(args)-len(tool) <= 2 {
		return tool
	}
	return nil
}

func (j *judge) code(p *rules.Program, a *rules.Arguments, c shell.Command) []string {
	if code := a.Values(p.Code); len(code) > 0 {
		return code
	}
	switch {
	case p.Reads == rules.ReadsScript && len(a.Rest) > 0 && !strings.HasPrefix(a.Rest[0], "-"):
		j.matchScript(a.Rest, c)
		content, _ := j.walker.Stream(a.Rest[0])
		return []string{content}
	case p.Reads == rules.ReadsOperands && len(a.Operands) > 1:
		return a.Operands[1:]
	case p.Reads == rules.ReadsWords && len(a.Operands) > 0:
		return []string{strings.ReplaceAll(strings.Join(a.Operands, " "), "\n", " ")}
	}
	return []string{c.Stdin}
}

func (j *judge) shell(p *rules.Program, a *rules.Arguments, c shell.Command) string {
	words := a.Rest
	if len(words) > 0 && words[0] == "-" {
		words = words[1:]
	}
	if c.Connected && a.Has(rules.List{"-i"}) {
		j.raiseUnseen(rules.ReverseShell)
	}
	if j.atGate() {
		j.muted = true
		defer func() { j.muted = false }()
	}
	switch {
	case a.Has(p.Code) && len(words) == 0:
		return ""
	case a.Has(p.Code):
		j.cast(Wrapper)
		// The word after the text is $0.
		return j.walker.Script(words[0], words[min(2, len(words)):])
	case len(words) == 0 || a.Has(rules.List{"-s"}):
		j.cast(Wrapper)
		return j.readCommands(c.Stdin, words, c)
	}
	if text, ok := j.walker.Stream(words[0]); ok {
		j.cast(Wrapper)
		return j.readCommands(text, words[1:], c)
	}
	return j.filtered(c)
}

// readCommands follows a shell that reads text from a stream.
func (j *judge) readCommands(text string, args []string, c shell.Command) string {
	if strings.TrimSpace(text) == shell.Unknown {
		j.cast(Worker)
		j.raise(rules.UnknownInput)
		return shell.Dialogue + "\n"
	}
	return j.walker.Subshell(func() string {
		// The stream is used up, so a script cannot read itself again.
		if text == c.Stdin {
			j.walker.SetStdin("")
		}
		return j.walker.Script(text, args)
	})
}
