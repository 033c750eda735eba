package rules

import (
	"slices"
	"strings"
)

// AllOperands makes [Program.ParseUpTo] read options to the end.
const AllOperands = -1

// Arguments are a command's words after the program, sorted by their role.
type Arguments struct {
	Operands []string
	// Rest holds the words that were not read, from the first operand too many.
	Rest []string

	program *Program
	options []option
	words   []string
}

type option struct {
	name, value string
	hasValue    bool
	// after counts the operands before it.
	after int
	// followed means that the next word is no option, so it may be a value.
	followed bool
}

// Parse reads args as the program would.
func (p *Program) Parse(args []string) *Arguments {
	if p.Operands != nil {
		return p.ParseUpTo(args, *p.Operands)
	}
	return p.ParseUpTo(args, AllOperands)
}

// ParseUpTo is like Parse, but stops before one more operand than limit.
func (p *Program) ParseUpTo(args []string, limit int) *Arguments {
	a := &Arguments{program: p, words: args}
	for ended := false; len(args) > 0; {
		word := args[0]
		switch {
		case word == "--" && !ended:
			// It is kept as an option, since git tells paths from branches by it.
			if len(args) > 1 {
				a.options = append(a.options, option{name: word, after: len(a.Operands)})
			}
			ended, args = true, args[1:]
		case !ended && len(word) > 1 && (word[0] == '-' || word[0] == '+' && p.Plus):
			args = a.readOption(word, args[1:])
			ended = slices.Contains(p.Last, a.options[len(a.options)-1].name)
		case len(a.Operands) == limit:
			a.Rest = args
			return a
		default:
			a.Operands, args = append(a.Operands, word), args[1:]
		}
	}
	return a
}

// readOption adds the options in word, and returns rest less any value.
func (a *Arguments) readOption(word string, rest []string) []string {
	p := a.program
	o := option{after: len(a.Operands)}
	if long := strings.HasPrefix(word, "--"); long || p.SingleDash {
		if long && p.SingleDash {
			word = word[1:]
		}
		o.name, o.value, o.hasValue = strings.Cut(word, "=")
	} else {
		for i := 1; ; i++ {
			o.name = word[:1] + word[i:i+1]
			if i == len(word)-1 {
				break
			}
			if a.valued(o.name) || slices.Contains(p.Attached, o.name) {
				o.value, o.hasValue = word[i+1:], true
				break
			}
			a.options = append(a.options, o)
		}
	}
	o.followed = len(rest) > 0 && !strings.HasPrefix(rest[0], "-")
	if !o.hasValue && len(rest) > 0 && a.takes(o) {
		o.value, o.hasValue, rest = rest[0], true, rest[1:]
	}
	a.options = append(a.options, o)
	return rest
}

// takes reports whether the next word is the option's value.
func (a *Arguments) takes(o option) bool {
	flags := a.program.Flags
	return a.valued(o.name) || flags != nil && o.followed && strings.HasPrefix(o.name, "--") && o.name != "--help" && !flags.Matches(o.name)
}

// valued reports whether the data gives the option a value, after the operands so far.
func (a *Arguments) valued(option string) bool {
	return slices.Contains(a.program.Values, option) && !slices.ContainsFunc(a.program.Switches, func(s Switch) bool {
		return slices.Contains(s.Options, option) && slices.ContainsFunc(s.Commands, func(command List) bool { return command.Leads(a.Operands) })
	})
}

// Has reports whether any of the options is given. An item --name=PATTERN also
// asks for a value, in any letter case. Otherwise an option that is switched
// off, as by --dry-run=none, does not count.
func (a *Arguments) Has(options List) bool {
	if len(a.options) == 0 {
		return false
	}
	return slices.ContainsFunc(options, a.has)
}

func (a *Arguments) has(wanted string) bool {
	name, pattern, valued := strings.Cut(wanted, "=")
	for _, o := range a.options {
		switch {
		case !a.spells(o.name, name):
		case valued && matchWord(pattern, strings.ToLower(o.value)):
			return true
		case !valued && o.value != "false" && o.value != "none":
			return true
		}
	}
	return false
}

func (a *Arguments) spells(given, name string) bool {
	return given == name || a.program.Abbreviations && len(given) > len("--") && strings.HasPrefix(name, given)
}

// Values returns the value of each use of the options.
func (a *Arguments) Values(options List) []string {
	var values []string
	for _, o := range a.options {
		if slices.Contains(options, o.name) {
			values = append(values, o.value)
		}
	}
	return values
}

// Harmless reports whether the program will only describe or rehearse.
func (a *Arguments) Harmless() bool {
	for _, o := range a.options {
		name := o.name
		if a.program.SingleDash {
			name = "-" + name
		}
		if !o.hasValue && (name == "--help" || name == "--version" && !o.followed) {
			return true
		}
	}
	return a.shortHelp() || a.Has(a.program.Harmless)
}

// shortHelp looks at whole words and at their place, because the same letters
// mean other things in `nmap -sV`, `nikto -h HOST` and `chisel client -v`.
func (a *Arguments) shortHelp() bool {
	if a.program.NoShortHelp || len(a.options) == 0 || len(a.Rest) > 0 {
		return false
	}
	last := a.options[len(a.options)-1]
	if last.hasValue || last.name != a.words[len(a.words)-1] {
		return false
	}
	// To an interpreter, -v means verbose.
	return last.name == "-h" || len(a.words) == 1 && (last.name == "-V" || last.name == "-v" && a.program.Reads == "")
}

// A Selector picks the arguments that name paths. Its items are "operands",
// "last" (the last operand), "sources" (the others), an option, or the prefix
// of an operand, such as "of=".
type Selector = List

// Select returns the arguments that the selector picks.
func (a *Arguments) Select(selector Selector) []string {
	var picked []string
	last := max(len(a.Operands)-1, 0)
	for _, item := range selector {
		switch {
		case item == "operands":
			picked = append(picked, a.Operands...)
		case item == "last":
			picked = append(picked, a.Operands[last:]...)
		case item == "sources":
			picked = append(picked, a.Operands[:last]...)
		case item[0] == '-':
			picked = append(picked, a.Values(List{item})...)
		default:
			for _, operand := range a.Operands {
				if value, ok := strings.CutPrefix(operand, item); ok {
					picked = append(picked, value)
				}
			}
		}
	}
	return picked
}
