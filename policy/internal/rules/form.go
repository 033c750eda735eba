package rules

import (
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/shell"
)

// A Form is one shape of command that a rule objects to. All of the conditions
// that it sets must hold.
type Form struct {
	Programs List
	// Commands lists patterns for the leading operands, of which one must match.
	// None of UnlessCommands may.
	Commands       []List
	UnlessCommands []List `toml:"unless_commands"`
	// One option of Any must be given, one of And too, and none of Unless.
	Any, And, Unless List
	// Some operand must match Operand, and none UnlessOperand.
	Operand       List
	UnlessOperand List `toml:"unless_operand"`
	// UnlessFiles exempts a disk tool that is plainly at work on an image file.
	UnlessFiles bool `toml:"unless_files"`

	// Targets selects paths; by default, the operands. One of them must be in
	// the set of paths named by In, or outside that of NotIn. Trees is like In,
	// but everything in a directory counts as the directory.
	Targets Selector
	In      string
	NotIn   string `toml:"not_in"`
	Trees   string
	// Empties means that the targets must take in a mount, or everything in one
	// or in the workspace.
	Empties bool
	// Remote means that the command must run on another machine.
	Remote bool
	// Call is the HTTP request that the command must make.
	Call *Call
	// Inside is as in a rule, for this form alone.
	Inside bool

	// Writes names a set of paths. The form is then about any write to them.
	Writes string
	// Argument makes the form one about programs that the data does not name.
	// One of their arguments must be a URL that matches it.
	Argument List
	// Language makes the form one about statements, whose tokens are its
	// operands.
	Language string

	finding Finding
}

// Match calls found for each rule that objects to a command run at site.
func (s *Set) Match(a *Arguments, site Site, found func(Finding)) {
	for _, form := range a.program.forms {
		if (site.Remote || !form.Remote) && form.matchOptions(a) && s.matchCommand(form, a) && s.matchPaths(form, a, site) &&
			(form.Call == nil || s.matchCall(form.Call, a, site)) {
			found(form.finding)
		}
	}
}

// matchCommand reads the operands a second time if the data does not say which
// options take a value, since one may stand before the subcommand.
func (s *Set) matchCommand(f *Form, a *Arguments) bool {
	if f.matchOperands(a.Operands, a.Operands) {
		return true
	}
	guess := f.Commands != nil && len(a.options) > 0 && a.program.Values == nil && a.program.Flags == nil
	return guess && f.matchOperands(a.Operands, s.verbs.subcommands(a.words))
}

// MatchStranger calls found for each rule that objects to the arguments of a
// program that the data does not name.
func (s *Set) MatchStranger(args []string, found func(Finding)) {
	for _, arg := range args {
		// A compiler's many arguments come through here, and few are addresses.
		if !strings.Contains(arg, "://") {
			continue
		}
		for _, form := range s.strangers {
			if form.Argument.Matches(arg) {
				found(form.finding)
			}
		}
	}
}

// MatchWrite calls found for each rule that objects to writing to a path.
func (s *Set) MatchWrite(path string, found func(Finding)) {
	for _, form := range s.writes {
		if s.paths[form.Writes].Matches(path) {
			found(form.finding)
		}
	}
}

func (f *Form) matchOperands(operands, subcommands []string) bool {
	leads := func(command List) bool { return command.Leads(subcommands) }
	return (f.Commands == nil || slices.ContainsFunc(f.Commands, leads)) &&
		!slices.ContainsFunc(f.UnlessCommands, leads) &&
		(f.Operand == nil || slices.ContainsFunc(operands, f.Operand.Matches)) &&
		(f.UnlessOperand == nil || !slices.ContainsFunc(operands, f.UnlessOperand.Matches))
}

func (f *Form) matchOptions(a *Arguments) bool {
	return (f.Any == nil || a.Has(f.Any)) && (f.And == nil || a.Has(f.And)) && !a.Has(f.Unless)
}

func (s *Set) matchPaths(f *Form, a *Arguments, site Site) bool {
	if f.In == "" && f.NotIn == "" && f.Trees == "" && !f.UnlessFiles && !f.Empties {
		return true
	}
	targets := a.Operands
	if f.Targets != nil {
		targets = a.Select(f.Targets)
	}
	if f.UnlessFiles && len(targets) == 0 {
		return true
	}
	if f.Empties {
		return site.emptiedBy(targets)
	}
	return slices.ContainsFunc(targets, func(target string) bool {
		path := site.resolve(target)
		switch {
		case f.In != "":
			return s.paths[f.In].holds(path)
		case f.Trees != "":
			return s.paths[f.Trees].holds(tree(path))
		case f.NotIn != "":
			return !s.paths[f.NotIn].Matches(path)
		}
		return mayBeDevice(target, path)
	})
}

// mayBeDevice is given a target as it is written and as it is resolved.
func mayBeDevice(target, path string) bool {
	if path == shell.Unknown {
		// In an unknown directory, a name such as disk.img is still a file's.
		return !strings.Contains(target[strings.LastIndexByte(target, '/')+1:], ".")
	}
	return strings.HasPrefix(path, "/dev/")
}
