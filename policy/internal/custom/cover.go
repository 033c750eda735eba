package custom

import (
	"slices"

	"github.com/berth-ssh/berth/policy/internal/judge"
	"github.com/berth-ssh/berth/policy/internal/rules"
)

// Covered reports whether the command at index i needs no rule, or has one.
func Covered(commands []judge.Command, i int, allow []*Rule) bool {
	c := &commands[i]
	if slices.ContainsFunc(allow, func(r *Rule) bool { return r.Permits(c) }) {
		return true
	}
	found := false
	if c.Parent != judge.None {
		parent := &commands[c.Parent]
		found = parent.Role == judge.Runner
		// A script is its interpreter's argument, for which that needs a rule.
		if parent.Role == judge.Interpreter || slices.ContainsFunc(allow, func(r *Rule) bool {
			return r.Permits(parent) && (found && !c.Altered || r.Reaches(parent.Args, c.Args))
		}) {
			return true
		}
	}
	name := Installed(c.Args[0])
	if c.Role == judge.Wrapper || c.Role == judge.Runner {
		return name == rules.BaseName(name) && !c.Altered
	}
	// `npx true` runs a package, and `PATH=. env true` a file.
	if found || c.Altered && c.Parent != judge.None {
		return false
	}
	if name == "exec" && len(c.Args) == 1 {
		return true
	}
	words := append([]string{name}, c.Args[1:min(2, len(c.Args))]...)
	return slices.ContainsFunc(rules.Load().Listing.Harmless, func(l rules.List) bool { return l.Leads(words) })
}
