// Package custom reads and matches the rules that an operator writes or an
// approver has remembered, and makes such rules from commands.
//
// Matching errs towards asking. A rule that permits matches only what it plainly
// says; one that restricts matches however the command is spelled.
package custom

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/judge"
	"github.com/berth-ssh/berth/policy/internal/rules"
	"github.com/berth-ssh/berth/policy/internal/shell"
)

// anyWord is a rule's *.
const anyWord = shell.Unknown

// keywords are the words that start no command, however they are used.
const keywords = `! { } [[ if then elif else fi for while until do done case esac function select coproc
	export declare typeset local readonly let`

// A Rule is a program and its leading arguments.
type Rule struct {
	text    string
	words   []string
	name    string
	program *rules.Program
	args    *rules.Arguments
}

// Parse reads a rule. An error is a clause that says how to mend it.
func Parse(text string) (*Rule, error) {
	words, err := shell.Split(text)
	if err != nil {
		return nil, err
	}
	switch program := words[0]; {
	case program == anyWord:
		return nil, errors.New(`* cannot stand for the program; name one, or set families.unlisted`)
	case strings.Contains(program, "=") && !strings.Contains(program, "/"):
		return nil, errors.New("assignments are removed before rules apply; start with the program")
	case rules.BaseName(program) == "" || program[0] == '-' || strings.ContainsAny(program, " \t\n"):
		return nil, fmt.Errorf("%q is not a program's name; start with one, outside any quotes around the arguments", program)
	case slices.Contains(strings.Fields(keywords), program):
		return nil, fmt.Errorf("%s is shell syntax, which needs no rule; write one rule for each program", program)
	}
	r := &Rule{text: text, words: words, name: rules.BaseName(words[0])}
	r.program = rules.Load().Describe(r.name)
	r.args = r.program.Parse(words[1:])
	return r, nil
}

// String returns the rule as it was written.
func (r *Rule) String() string { return r.text }

// CheckWrapper refuses a rule that starts with a wrapper which is always removed.
// A rule that restricts may still name the wrapper itself, as "sudo" does.
func (r *Rule) CheckWrapper(permits bool) error {
	words := r.Example()
	if len(words) == 1 && (!permits || r.name == "env") {
		return nil
	}
	// The second try finds a wrapper whose command the rule leaves open.
	for _, args := range [...][]string{words, append(slices.Clip(words), "1", "true")} {
		commands := judge.Args(args, judge.Options{}).Commands
		if len(commands) > 0 && commands[0].Role == judge.Wrapper && Installed(words[0]) == r.name {
			return fmt.Errorf("%s is a wrapper, which is removed before rules apply; name the program that it starts", r.name)
		}
	}
	return nil
}

// Example returns the mildest command that the rule matches.
func (r *Rule) Example() []string {
	words := slices.Clone(r.words)
	for i, word := range words {
		if word == anyWord {
			words[i] = "/tmp/any"
		}
	}
	return words
}

// Restricts reports whether an ask or block rule names a command, whatever the
// program's directory and wherever the options stand.
func (r *Rule) Restricts(args []string) bool {
	if set := rules.Load(); set.Usual(rules.BaseName(args[0])) != set.Usual(r.name) {
		return false
	}
	return leads(r.words[1:], args[1:]) || r.program.Parse(args[1:]).Includes(r.args)
}

// Permits reports whether an allow rule covers a command.
func (r *Rule) Permits(c *judge.Command) bool {
	return !c.Altered && r.names(c) && r.Leads(c.Args)
}

// Leads is like Permits, but takes any program of the rule's name for the one meant.
func (r *Rule) Leads(args []string) bool {
	return rules.BaseName(args[0]) == r.name &&
		(leads(r.words[1:], args[1:]) || leads(r.words[1:], r.program.SkipNeutral(args[1:])))
}

// Reaches reports whether the rule, which covers outer, goes on to name the
// command that outer starts, as "ssh build uptime" does.
func (r *Rule) Reaches(outer, inner []string) bool {
	start := len(outer) - len(inner)
	return 0 < start && start < len(r.words) && slices.Equal(outer[start:], inner)
}

func (r *Rule) names(c *judge.Command) bool {
	want, got := r.words[0], c.Args[0]
	if !strings.Contains(want, "/") {
		return want == Installed(got)
	}
	return want == got || strings.Contains(got, "/") && shell.Resolve(rules.Home, want) == shell.Resolve(c.Dir, got)
}

// Installed returns a program's name without its directory, if that is one of
// the system's. Anywhere else, such as in ./go, the name proves nothing.
func Installed(program string) string {
	if path.IsAbs(program) && shell.Known(program) && rules.Load().Listing.System.Matches(path.Clean(program)) {
		return path.Base(program)
	}
	return program
}

func leads(words, args []string) bool {
	if len(args) < len(words) {
		return false
	}
	// An argument that cannot be known may be several, and shift those after it.
	shifted := false
	for i, word := range words {
		if word == anyWord {
			shifted = shifted || !shell.Exact(args[i])
		} else if shifted || word != args[i] {
			return false
		}
	}
	return true
}
