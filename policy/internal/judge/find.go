package judge

import (
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/rules"
	"github.com/berth-ssh/berth/policy/internal/shell"
)

// AnyFile ends the path that stands for all that a search finds. The rules take
// it for the wildcard that it looks like.
const AnyFile = "/***"

// A search is a find command, whose arguments are an expression rather than
// options.
type search struct {
	starts  []string
	actions [][]string // the commands of -exec and its kin
	deletes bool
	// tests counts all tests; narrowed means that one selects only some files.
	tests    int
	narrowed bool
}

func (j *judge) find(p *rules.Program, args []string, c shell.Command) string {
	s := parseSearch(p, args)
	found := s.found()
	if s.deletes {
		targets := found
		// With no test the start itself goes too, unless it is ".".
		if s.tests == 0 {
			targets = slices.Concat(found, slices.DeleteFunc(s.starts, func(start string) bool { return start == "." || start == "./" }))
		}
		// The rules see the deletion as an option with the paths as operands.
		j.rules.Match(p.Parse(slices.Concat([]string{"-deletes", "--"}, targets)), j.site(c.Dir), j.found)
	}
	if j.atGate() {
		return unknownLine
	}
	for _, action := range s.actions {
		for _, path := range found {
			j.walker.Subshell(func() string { return j.walker.Exec(j.substitute(action, placeholder, path)) })
		}
	}
	if len(s.actions) > 0 || slices.Contains(args, "-printf") {
		return unknownLine
	}
	return strings.Join(found, "\n") + "\n"
}

func parseSearch(p *rules.Program, args []string) search {
	var s search
	for len(args) > 0 && slices.Contains([]string{"-H", "-L", "-P", "-O1", "-O2", "-O3", "--"}, args[0]) {
		args = args[1:]
	}
	for ; len(args) > 0 && args[0] != "(" && args[0] != "!" && !strings.HasPrefix(args[0], "-"); args = args[1:] {
		s.starts = append(s.starts, args[0])
	}
	if len(s.starts) == 0 {
		s.starts = []string{"."}
	}
	// A negated test leaves nearly everything.
	for negated := false; len(args) > 0; {
		word, value := args[0], ""
		args = args[1:]
		switch {
		case word == "-delete":
			s.deletes = true
		case slices.Contains(p.Code, word):
			end := actionEnd(args)
			s.actions, args = append(s.actions, args[:end]), args[min(end+1, len(args)):]
		case slices.Contains(p.Values, word) && len(args) > 0:
			value, args = args[0], args[1:]
			s.tests++
		}
		rareType := word == "-type" && value != "f" && value != "d"
		if (p.Narrows.Matches(word) && value != "*" || rareType) && !negated {
			s.narrowed = true
		}
		negated = word == "!" || word == "-not"
	}
	return s
}

func actionEnd(args []string) int {
	for i, word := range args {
		if word == ";" || word == "+" && i > 0 && args[i-1] == placeholder {
			return i
		}
	}
	return len(args)
}

// found returns a path that stands for the matches below each start.
func (s search) found() []string {
	name := AnyFile
	if s.narrowed {
		name = "/" + shell.Unknown
	}
	paths := make([]string, len(s.starts))
	for i, start := range s.starts {
		paths[i] = start + name
	}
	return paths
}
