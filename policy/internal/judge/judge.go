// Package judge finds what a policy may object to in shell text. It joins
// package shell, which knows the language, to package rules, which knows the
// programs, and follows the programs that start other programs.
package judge

import (
	"errors"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/rules"
	"github.com/berth-ssh/berth/policy/internal/shell"
)

// home is where every session starts.
const home = "/workspace"

// unknownLine is the output of a program about which nothing is known.
const unknownLine = shell.Unknown + "\n"

// Text returns the findings in shell text, each once, in the order met.
func Text(text string) []rules.Finding {
	j := &judge{rules: rules.Load()}
	switch {
	case len(text) > shell.MaxText:
		j.raise(rules.TooLong)
	case strings.Contains(text, "\x00"):
		j.raise(rules.NulByte)
	default:
		j.walker = shell.NewWalker(j, home)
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
	return j.findings
}

// A judge is the shell.Observer of one text.
type judge struct {
	rules    *rules.Set
	walker   *shell.Walker
	findings []rules.Finding
	// elsewhere counts the enclosing commands that run on another machine.
	elsewhere int
}

func (j *judge) raise(id string) { j.found(j.rules.Finding(id)) }

func (j *judge) found(f rules.Finding) {
	if j.elsewhere > 0 && f.Family == rules.Unclassifiable && !f.Final {
		return
	}
	if !slices.ContainsFunc(j.findings, func(seen rules.Finding) bool { return seen.ID == f.ID }) {
		j.findings = append(j.findings, f)
	}
}

func (j *judge) Notice(event shell.Event) {
	switch event {
	case shell.BadSyntax:
		j.raise(rules.BadSyntax)
	case shell.ForkingFunction:
		j.raise(rules.ForkingFunction)
	case shell.ForkingLoop:
		j.raise(rules.ForkingLoop)
	}
}

func (j *judge) Write(path string) { j.rules.MatchWrite(path, j.found) }

func (j *judge) Run(c shell.Command) string {
	j.walker.SpendBytes(len(c.Args[0]) + len(c.Stdin))
	name := c.Args[0][strings.LastIndexByte(c.Args[0], '/')+1:]
	if !shell.Exact(name) {
		if !j.remoteCode(name) {
			j.raise(rules.UnknownProgram)
		}
		return unknownLine
	}
	// Package runners take NAME@VERSION.
	name, _, _ = strings.Cut(name, "@")
	j.spendOn(c)
	p := j.rules.Program(name)
	if p == nil {
		j.rules.MatchStranger(c.Args[1:], j.found)
		return j.filtered(c)
	}
	a := p.Parse(c.Args[1:])
	if len(p.Runs) == 0 && a.Harmless() {
		return unknownLine
	}
	if !a.Harmless() {
		j.rules.Match(a, c.Dir, j.found)
	}
	for _, file := range a.Select(p.Writes) {
		j.Write(shell.Resolve(c.Dir, file))
	}
	if p.Reads != "" {
		return j.interpret(p, a, c)
	}
	if output, ok := j.wrapped(p, c); ok {
		return output
	}
	return j.output(p, a, c)
}

// spendOn charges for reading a command's arguments and matching them.
func (j *judge) spendOn(c shell.Command) {
	for _, arg := range c.Args {
		j.walker.Spend(1 + (len(arg)+len(c.Dir))/32)
		// Each letter of -abc is an option of its own.
		if strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") {
			j.walker.Spend(len(arg))
		}
	}
}

// remoteCode raises a finding if code is nothing but text from the network.
// Code that only mentions such text uses it as data.
func (j *judge) remoteCode(code string) bool {
	switch strings.TrimSpace(code) {
	case shell.Download:
		j.raise(rules.RunsDownload)
	case shell.Socket:
		j.raise(rules.ReverseShell)
	default:
		return false
	}
	return true
}
