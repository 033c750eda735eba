package custom

import (
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/judge"
	"github.com/berth-ssh/berth/policy/internal/rules"
	"github.com/berth-ssh/berth/policy/internal/shell"
)

// maxShape is the most words in a shape. A longer one would never recur.
const maxShape = 16

// Shape returns the shortest rule that covers a command, says what it does, and
// is narrow enough for the caller. It returns nil if there is no safe one.
func Shape(c *judge.Command, narrow func(*Rule) bool) *Rule {
	name := rules.BaseName(c.Args[0])
	p := rules.Load().Describe(name)
	for _, args := range [...][]string{p.SkipNeutral(c.Args[1:]), c.Args[1:]} {
		n, ok := telling(name, args)
		for ; ok && n <= min(len(args), maxShape); n++ {
			words := append([]string{Installed(c.Args[0])}, args[:n]...)
			if slices.ContainsFunc(words, func(word string) bool { return !shell.Exact(word) }) {
				break
			}
			if r, err := Parse(shell.Join(words)); err == nil && r.Permits(c) && narrow(r) {
				return r
			}
		}
	}
	return nil
}

// telling returns how many of a program's arguments say what it will do. It
// returns false if a rule that ends there would allow any code at all.
func telling(name string, args []string) (n int, ok bool) {
	name = rules.Load().Usual(name)
	listing, p := &rules.Load().Listing, rules.Load().Describe(name)
	switch {
	case slices.Contains(listing.Plain, name):
		return 0, true
	case slices.Contains(listing.Evaluators, name):
		return 0, false
	case p.Reads != "" && p.ReadsFor == nil:
		return tellingScript(p, args)
	}
	command := []string{name}
	for {
		group := slices.ContainsFunc(listing.Groups, func(l rules.List) bool { return len(l) == len(command) && l.Leads(command) })
		rest := p.ParseUpTo(args, len(command)-1).Rest
		switch {
		case group && len(rest) == 0:
			// `git --version` and `git remote -v` are whole commands, but `git -p`
			// and `docker run -it` lead to any.
			return len(args), p.Parse(args).Harmless() || n > 0 && n < len(args) && !listing.Starters.Matches(args[n-1])
		case group:
			command, n = append(command, rest[0]), len(args)-len(rest)+1
			if rest[0] == "eval" {
				return 0, false
			}
		case len(command) == 1 && len(rest) > 0 && subcommand(rest[0]):
			return len(args) - len(rest) + 1, true
		default:
			return n, true
		}
	}
}

// tellingScript is telling for an interpreter, which must be given a file or a module.
func tellingScript(p *rules.Program, args []string) (n int, ok bool) {
	a := p.Parse(args)
	if len(args) == 1 && args[0] == "--version" {
		return 1, true
	}
	if a.Has(p.Code) || p.Reads != rules.ReadsScript && p.Reads != rules.ReadsShell || p.Reads == rules.ReadsShell && a.Has(rules.List{"-s"}) {
		return 0, false
	}
	n = len(args) - len(a.Rest)
	if module := a.Values(p.Module); len(module) > 0 {
		if rules.Load().Describe(module[0]).Module != nil {
			return 0, false
		}
		more, ok := telling(module[0], a.Rest)
		return n + more, ok
	}
	return n + 1, len(a.Rest) > 0 && a.Rest[0] != "-" && !strings.HasPrefix(a.Rest[0], "/dev/")
}

// subcommand tells a word such as test or db:migrate from a path or a value.
func subcommand(word string) bool {
	return word != "" && 'a' <= word[0] && word[0] <= 'z' && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:_-") == ""
}
