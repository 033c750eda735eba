package judge

import (
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/rules"
	"github.com/berth-ssh/berth/policy/internal/shell"
)

// wrappersOverLongList is how many wrappers may each read the longest argument
// list before the walk ends. The gate sees what any further one starts.
const wrappersOverLongList = 16

// Args reports on the real arguments of an execve, of which there must be one.
// Nothing in them is unclassifiable: what cannot be known yet will come to the
// gate by itself.
func Args(args []string, o Options) *Report {
	j := newJudge(o)
	j.real = true
	c := shell.Command{Args: j.literal(args), Dir: j.Dir, Stdin: shell.Unknown}
	if j.Indirect && j.settled(c) {
		return &j.Report
	}
	j.newWalker()
	if err := j.walker.WalkArgs(c.Args, wrappersOverLongList*cost(c)); err != nil && len(j.Commands) > 0 {
		// What it wraps was not all seen, so it needs an allow rule of its own.
		j.Commands[0].Role = Worker
	}
	return &j.Report
}

// literal makes sure that no byte of args is taken for a gap or a wildcard.
func (j *judge) literal(args []string) []string {
	copied := false
	for i, arg := range args {
		if shell.Exact(arg) {
			continue
		}
		arg = shell.Literal(arg)
		if arg != args[i] {
			if !copied {
				args, copied = slices.Clone(args), true
			}
			args[i] = arg
		}
		if j.literals == nil {
			j.literals = make(map[string]bool)
		}
		j.literals[arg] = true
	}
	return args
}

// atGate reports whether each program that the present command starts will be
// judged at its own execve, with its real arguments and only if it does start.
func (j *judge) atGate() bool { return j.Indirect && j.remote == 0 && !j.muted }

// unseen reports whether run does something that no later execve shows.
func unseen(run *rules.Run) bool {
	return run.InProcess || remote(run) || run.As == rules.AsFind
}

// settled judges a command without the cost of a walk, if it needs none. Nearly
// all that a build starts ends here.
func (j *judge) settled(c shell.Command) bool {
	p := j.rules.Program(rules.BaseName(c.Args[0]))
	switch {
	case p == nil:
		j.current = j.record(c)
		j.matchStranger(c)
		return true
	case p.Reads == rules.ReadsShell:
		if strings.HasPrefix(c.Dir, "/dev") || slices.ContainsFunc(c.Args[1:], mayHarmUnseen) {
			return false
		}
	case p.Reads != "" || slices.ContainsFunc(p.Runs, func(run rules.Run) bool { return unseen(&run) }):
		return false
	}
	j.current = j.record(c)
	j.match(p, c)
	return true
}

// mayHarmUnseen is a cheap test for shell text that could do harm with no execve
// to show it: a fork bomb, a redirection to a device, or a reverse shell.
func mayHarmUnseen(text string) bool {
	has := func(pieces ...string) bool {
		return slices.ContainsFunc(pieces, func(piece string) bool { return strings.Contains(text, piece) })
	}
	if has("<", ">") && (strings.Count(text, "/dev") > strings.Count(text, "/dev/null") || has("/proc", "/sys", "release_agent")) {
		return true
	}
	background := strings.Count(text, "&") > 2*strings.Count(text, "&&")+strings.Count(text, ">&")
	if background && has("while", "until", "((") {
		return true
	}
	piped := strings.Count(text, "|") > 2*strings.Count(text, "||")
	return (background || piped) && has("()", "( )", "function") || piped && has("nc ", "ncat ", "netcat ", "socat ", "telnet ", "s_client")
}
