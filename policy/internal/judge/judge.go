// Package judge finds what a policy may object to in shell text or in the
// arguments of an execve. It joins package shell, which knows the language, to
// package rules, which knows the programs, and follows the programs that start
// other programs.
package judge

import (
	"errors"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/rules"
	"github.com/berth-ssh/berth/policy/internal/shell"
)

// unknownLine is the output of a program about which nothing is known.
const unknownLine = shell.Unknown + "\n"

// Options are the circumstances of a request.
type Options struct {
	Dir    string // empty for the workspace's own
	Mounts []string
	List   func(dir string) []string
	// Indirect means that another program started it. It is only for [Args].
	Indirect bool
	// NoInput means that the standard input is empty. It is only for [Text].
	NoInput bool
	// Listed means that allow rules will be applied, which need [Command.Altered].
	Listed bool
}

// Text reports on shell text.
func Text(text string, o Options) *Report {
	o.Indirect = false
	j := newJudge(o)
	switch {
	case len(text) > shell.MaxText:
		j.raise(rules.TooLong)
	case strings.Contains(text, "\x00"):
		j.raise(rules.NulByte)
	default:
		j.newWalker()
		if o.NoInput {
			j.walker.SetStdin("")
		}
		err := j.walker.Walk(text)
		switch {
		case errors.Is(err, shell.ErrTooDeep):
			j.raise(rules.TooDeep)
		case errors.Is(err, shell.ErrTooMuchWork):
			j.raise(rules.TooMuchWork)
		case err != nil:
			j.raise(rules.ParserFailed)
		}
	}
	return &j.Report
}

// A judge is the shell.Observer of one request.
type judge struct {
	Options
	Report
	rules *rules.Set
	// current is the index of the command that is being followed.
	current int
	// elsewhere counts the enclosing commands that run on another machine or in
	// another terminal, and remote only the former.
	elsewhere, remote int
	// real means that the request is an execve. Its words that only look like
	// wildcards are in literals.
	real     bool
	literals map[string]bool
	// muted is set within shell text whose programs will each come to the gate.
	// Only what no execve shows counts there.
	muted bool
}

func newJudge(o Options) *judge {
	if o.Dir == "" {
		o.Dir = rules.Home
	}
	o.Dir = shell.Resolve(rules.Home, shell.Literal(o.Dir))
	return &judge{Options: o, rules: rules.Load(), current: None}
}

func (j *judge) newWalker() {
	j.walker = shell.NewWalker(j, rules.Home)
	if j.Dir != rules.Home {
		j.walker.Chdir(j.Dir)
	}
}

func (j *judge) site(dir string) rules.Site {
	if j.remote > 0 {
		return rules.Site{Dir: dir, Remote: true}
	}
	return rules.Site{Dir: dir, Mounts: j.Mounts, List: j.List, Literal: j.literals}
}

func (j *judge) raise(id string)       { j.found(j.rules.Finding(id)) }
func (j *judge) raiseUnseen(id string) { j.foundUnseen(j.rules.Finding(id)) }

func (j *judge) found(f rules.Finding) {
	if !j.muted {
		j.foundUnseen(f)
	}
}

// foundUnseen takes a finding about something that no execve would show.
func (j *judge) foundUnseen(f rules.Finding) {
	if f.Family == rules.Unclassifiable && (j.real || j.elsewhere > 0 && !f.Final) {
		// A wrapper of something unknown needs an allow rule of its own.
		j.cast(Worker)
		return
	}
	if f.Inside && j.atGate() {
		return
	}
	found := Finding{f, j.current}
	// One command can repeat a finding for each of its words or statements.
	const recent = 8
	if !slices.Contains(j.Findings[max(len(j.Findings)-recent, 0):], found) {
		j.Findings = append(j.Findings, found)
	}
}

func (j *judge) Notice(event shell.Event) {
	switch event {
	case shell.BadSyntax:
		j.raise(rules.BadSyntax)
	case shell.ForkingFunction:
		j.raiseUnseen(rules.ForkingFunction)
	case shell.ForkingLoop:
		j.raiseUnseen(rules.ForkingLoop)
	}
}

func (j *judge) Write(path string) {
	j.Redirects = j.Redirects || !j.rules.Listing.Sinks.Matches(path)
	j.rules.MatchWrite(path, j.foundUnseen)
}

func (j *judge) Builtin(c shell.Command) {
	// What a stream holds has been followed, so sourcing it is as good as eval.
	if len(c.Args) > 1 && (c.Args[0] == "source" || c.Args[0] == ".") {
		if _, ok := j.walker.Stream(c.Args[1]); ok {
			return
		}
	}
	j.record(c)
}

func (j *judge) Run(c shell.Command) string {
	output := j.run(c)
	if output == unknownLine && j.rules.PrintsSetup(c.Args) {
		return shell.Setup + "\n"
	}
	return output
}

func (j *judge) run(c shell.Command) string {
	defer func(parent int) { j.current = parent }(j.current)
	j.current = j.record(c)
	j.walker.SpendBytes(len(c.Args[0]) + len(c.Stdin))
	if name := c.Args[0][strings.LastIndexByte(c.Args[0], '/')+1:]; !shell.Exact(name) {
		if !j.remoteCode(name) && (name != shell.Setup || len(c.Args) > 1) {
			j.raise(rules.UnknownProgram)
		}
		return unknownLine
	}
	j.walker.Spend(cost(c))
	p := j.rules.Program(rules.BaseName(c.Args[0]))
	if p == nil {
		j.matchStranger(c)
		return j.filtered(c)
	}
	a := j.match(p, c)
	if len(p.Runs) == 0 && a.Harmless() {
		return unknownLine
	}
	if p.Reads != "" && p.ReadsFor.Leads(a.Operands) {
		return j.interpret(p, a, c)
	}
	if output, ok := j.wrapped(p, c); ok {
		return output
	}
	return j.output(p, a, c)
}

// matchStranger applies the rules about a program that the data does not describe.
func (j *judge) matchStranger(c shell.Command) {
	j.rules.MatchStranger(c.Args[1:], j.found)
	j.matchTool(nil, c)
	if hosted := j.rules.Tools.Hosted(c.Args); hosted != nil {
		j.matchHosted(hosted, c)
	}
}

func (j *judge) matchTool(p *rules.Program, c shell.Command) {
	read := j.rules.MatchTool(p, c, j.found)
	// At the gate, most commands are settled with no walk, and so with no limit.
	if j.walker != nil {
		j.walker.Spend(read / 8)
	}
}

// match applies the rules about a program's own arguments.
func (j *judge) match(p *rules.Program, c shell.Command) *rules.Arguments {
	a := p.Parse(c.Args[1:])
	if !a.Harmless() {
		j.rules.Match(a, j.site(c.Dir), j.found)
		j.matchTool(p, c)
	} else if len(p.Runs) == 0 {
		return a
	}
	own := a
	if len(p.Writes) > 0 && len(p.Runs) > 0 && p.Runs[0].As != rules.AsNothing {
		// The -o of `time cc -o x` is not time's.
		own = p.ParseUpTo(c.Args[1:], 0)
	}
	for _, file := range own.Select(p.Writes) {
		path := shell.Resolve(c.Dir, file)
		j.rules.MatchWrite(path, j.found)
		j.Redirects = j.Redirects || len(p.Runs) > 0 && !j.rules.Listing.Sinks.Matches(path)
	}
	return a
}

// cost is the steps that it takes to read a command's arguments and match them.
func cost(c shell.Command) (steps int) {
	for _, arg := range c.Args {
		steps += 1 + (len(arg)+len(c.Dir))/32
		// Each letter of -abc is an option of its own.
		if strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") {
			steps += len(arg)
		}
	}
	return steps
}

// remoteCode raises a finding if code is nothing but text from the network.
// Code that only mentions such text uses it as data.
func (j *judge) remoteCode(code string) bool {
	switch strings.TrimSpace(code) {
	case shell.Download:
		j.raise(rules.RunsDownload)
	case shell.Socket:
		j.raiseUnseen(rules.ReverseShell)
	default:
		return false
	}
	return true
}
