package rules

import (
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/shell"
)

// A Listing is what is needed to apply an operator's rules, and to make a rule
// from a command.
type Listing struct {
	// Harmless lists the commands that need no allow rule.
	Harmless []List
	// System lists the paths that a workspace cannot write to, where a program is
	// what its name says. Sinks lists those to which any command may redirect.
	System, Sinks List
	// Settings lists the variables that change which code a program runs, unless
	// their value is empty or in Inert.
	Settings, Inert List

	// Plain lists the programs whose operands are never subcommands.
	Plain List
	// Evaluators lists the programs whose arguments are code.
	Evaluators List
	// Groups lists the commands that say too little without their next operand.
	Groups []List
	// Starters lists the subcommands among those whose next operand is code.
	Starters List
}

// zero describes a program that the data does not name.
var zero Program

// Describe is like [Set.Program], but never returns nil.
func (s *Set) Describe(name string) *Program {
	if p := s.Program(name); p != nil {
		return p
	}
	return &zero
}

// SkipNeutral returns args without the neutral options that lead them.
func (p *Program) SkipNeutral(args []string) []string {
	for len(args) > 0 {
		name, _, valued := strings.Cut(args[0], "=")
		size := 1
		if !valued && slices.Contains(p.Values, name) {
			size++
		}
		if !slices.Contains(p.Neutral, name) || len(args) < size || !shell.Exact(args[size-1]) {
			break
		}
		args = args[size:]
	}
	return args
}

// Includes reports whether a has all the options of wanted, anywhere, and starts
// with its operands. In wanted, [shell.Unknown] stands for any word.
func (a *Arguments) Includes(wanted *Arguments) bool {
	for _, w := range wanted.options {
		if !slices.ContainsFunc(a.options, func(o option) bool {
			return a.spells(o.name, w.name) && (!w.hasValue || w.value == shell.Unknown || w.value == o.value)
		}) {
			return false
		}
	}
	// The data does not have every option that takes a value, so the operand
	// after an option may be either.
	operands := slices.Concat(a.Operands, a.Rest)
	maybeValue := make([]bool, len(operands)+1)
	for _, o := range a.options {
		maybeValue[o.after] = !o.hasValue && o.name != "--" && !slices.Contains(a.program.Neutral, o.name)
	}
	// reached[n] means that the operands so far can be the first n of words.
	words := slices.Concat(wanted.Operands, wanted.Rest)
	reached := make([]bool, len(words)+1)
	reached[0] = true
	for i := 0; i < len(operands) && !reached[len(words)]; i++ {
		// cargo's +nightly is an option too.
		optional := maybeValue[i] || i == 0 && strings.HasPrefix(operands[0], "+")
		for n := len(words); n >= 0; n-- {
			next := n > 0 && reached[n-1] && (words[n-1] == shell.Unknown || words[n-1] == operands[i])
			reached[n] = next || reached[n] && optional
		}
	}
	return reached[len(words)]
}
