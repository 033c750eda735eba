package judge

import (
	"path"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/rules"
	"github.com/berth-ssh/berth/policy/internal/shell"
)

// wrapped follows the commands that a program starts. It returns false if this
// use of the program starts none.
func (j *judge) wrapped(p *rules.Program, c shell.Command) (output string, ok bool) {
	for args := c.Args[1:]; len(p.Runs) > 0; {
		end := -1
		if p.Separator != "" {
			end = slices.Index(args, p.Separator)
		}
		if end < 0 {
			last, started := j.subcommand(p, args, c)
			// One of several subcommands may be work of its own.
			if len(args) < len(c.Args)-1 {
				j.cast(Worker)
			}
			return output + last, ok || started
		}
		if _, started := j.subcommand(p, args[:end], c); started {
			output, ok = unknownLine, true
		}
		args = args[end+1:]
	}
	return "", false
}

func (j *judge) subcommand(p *rules.Program, args []string, c shell.Command) (string, bool) {
	for i := range p.Runs {
		run := &p.Runs[i]
		if j.atGate() && !unseen(run) {
			continue
		}
		if run.As == rules.AsFind {
			return j.find(p, args, c), true
		}
		a := parseFor(p, run, args)
		if a == nil || a.Harmless() || a.Has(run.Unless) {
			continue
		}
		if run.As == rules.AsAlias {
			j.alias(a, run, c)
			continue
		}
		j.cast(role(run))
		if run.SameShell {
			return j.start(run, a, c), true
		}
		return j.walker.Subshell(func() string {
			if run.Elsewhere {
				j.elsewhere++
				defer func() { j.elsewhere-- }()
				j.walker.Chdir(shell.Unknown)
			}
			if remote(run) {
				j.remote++
				defer func() { j.remote-- }()
			}
			for _, dir := range a.Values(run.Chdir) {
				j.walker.Chdir(dir)
			}
			return j.start(run, a, c)
		}), true
	}
	return "", false
}

// remote tells another machine from another terminal of this workspace.
func remote(run *rules.Run) bool { return run.Elsewhere && run.As != rules.AsKeys }

func role(run *rules.Run) Role {
	switch {
	case run.Works || run.Elsewhere:
		return Worker
	case run.Runner || len(run.Commands) > 0:
		return Runner
	}
	return Wrapper
}

// parseFor reads args up to the command that run starts. It returns nil if
// they are for another subcommand.
func parseFor(p *rules.Program, run *rules.Run, args []string) *rules.Arguments {
	if run.Values != nil {
		extended := *p
		extended.Values = slices.Concat(p.Values, run.Values)
		p = &extended
	}
	if run.After != nil {
		start := slices.IndexFunc(args, run.After.Matches)
		if start < 0 {
			return nil
		}
		return p.ParseUpTo(args[start+1:], 0)
	}
	if run.As == rules.AsNothing && len(run.Commands) == 0 {
		return p.ParseUpTo(args, rules.AllOperands)
	}
	if len(run.Commands) == 0 {
		return p.ParseUpTo(args, run.Skip)
	}
	for _, command := range run.Commands {
		if run.As == rules.AsSelf {
			// The options after it are the subcommand's own.
			if a := p.ParseUpTo(args, 0); command.Leads(a.Rest) {
				return a
			}
		} else if a := p.ParseUpTo(args, len(command)+run.Skip); command.Leads(a.Operands) {
			return a
		}
	}
	return nil
}

func (j *judge) start(run *rules.Run, a *rules.Arguments, c shell.Command) string {
	if texts := a.Values(run.Text); len(texts) > 0 {
		return j.scripts(texts...)
	}
	words := a.Rest
	if split := a.Values(run.Split); len(split) > 0 {
		// The value may hold more options, so the program reads it again.
		return j.scripts(shell.Quote(c.Args[0]) + " " + strings.Join(split, " ") + " " + shell.Quote(words...))
	}
	if run.Assignments {
		words = j.assignments(words)
	}
	if run.As == rules.AsSelf && len(words) > 1 && words[1] == "--" {
		words = slices.Concat(words[:1], words[2:])
	}
	if run.Image {
		words = j.entrypoint(run, a)
	}
	as := run.As
	if a.Has(run.ArgvWith) || as == rules.AsEither && len(words) > 1 {
		as = rules.AsArgv
	}
	switch {
	case as == rules.AsXargs:
		return j.xargs(run, a, c)
	case as == rules.AsFound:
		return j.eachFound(words)
	case as == rules.AsParallel:
		return j.parallel(words, c)
	case len(words) == 0 && (run.Shell && installed(c.Args[0]) && !namesScript(run, a) || a.Has(run.ShellWith)):
		return j.readCommands(c.Stdin, nil, c)
	case len(words) == 0, as == rules.AsNothing:
		j.cast(Worker)
		return unknownLine
	case as == rules.AsArgv, as == rules.AsSelf:
		return j.walker.Exec(words)
	case as == rules.AsEach:
		return j.scripts(words...)
	case as == rules.AsKeys:
		return j.scripts(typed(words))
	}
	return j.scripts(strings.Join(words, " "))
}

// namesScript reports whether the shell that su starts is given a file to run.
func namesScript(run *rules.Run, a *rules.Arguments) bool {
	given := len(a.Operands)
	if given > 0 && a.Operands[0] == "-" {
		given--
	}
	return run.Skip > 0 && given > run.Skip
}

// installed tells the system's `script` from a project's ./script.
func installed(program string) bool {
	dir, _ := path.Split(program)
	return dir == "" || strings.HasSuffix(dir, "bin/")
}

func (j *judge) scripts(texts ...string) string {
	var output strings.Builder
	for _, text := range texts {
		output.WriteString(j.walker.Script(text, nil))
	}
	return output.String()
}

// assignments applies the leading NAME=value words, and returns the others.
func (j *judge) assignments(words []string) []string {
	for ; len(words) > 0; words = words[1:] {
		name, value, ok := strings.Cut(words[0], "=")
		if !ok && name != "-" && name != "--" || strings.Contains(name, "/") {
			break
		}
		j.walker.Setenv(name, value)
	}
	return words
}

// typed returns the text that a terminal gets for tmux's key names.
func typed(keys []string) string {
	var text strings.Builder
	for _, key := range keys {
		switch key {
		case "Enter", "ENTER", "C-m", "C-j", "C-c":
			key = "\n"
		case "Space":
			key = " "
		}
		text.WriteString(key)
	}
	return strings.NewReplacer(`\n`, "\n", `\r`, "\n", "^M", "\n").Replace(text.String())
}
