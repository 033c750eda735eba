package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/judge"
	"github.com/berth-ssh/berth/policy/internal/shell"
)

// A request's lists are stored until it is answered. What is beyond these limits
// is asked about again at the gate.
const (
	maxSeen      = 256
	maxSeenBytes = 256 << 10
)

// seen returns [Ruling.Seen]. With own, the first command is the request itself.
func seen(report *judge.Report, own bool) [][]string {
	type key struct {
		place shell.Place
		words string
	}
	var lists [][]string
	met, room := make(map[key]bool), maxSeenBytes
	for i, c := range report.Commands {
		// Neither of these comes to the gate, so its entry could only be spent on
		// some other command.
		if c.Remote || c.Parent != judge.None && report.Commands[c.Parent].Role == judge.Interpreter {
			continue
		}
		if own && i == 0 {
			continue
		}
		k := key{c.Place, strings.Join(c.Args, "\x00")}
		if met[k] || len(k.words) > room || !shell.Faithful(k.words) || strings.Contains(k.words, judge.AnyFile) {
			continue
		}
		met[k], room = true, room-len(k.words)
		list := make([]string, len(c.Args))
		for n, word := range c.Args {
			list[n] = report.Pattern(word)
		}
		lists = append(lists, list)
		if len(lists) == maxSeen {
			break
		}
	}
	return lists
}

// Covers reports whether the arguments of an execve are those of an entry of
// [Ruling.Seen]. Programs are compared by base name, and a wildcard that the
// approver saw covers its expansions.
//
// A tool that starts with "#!/usr/bin/env node" comes to the gate twice in one
// process, the second time as "node /usr/bin/npm publish". An entry covers both.
func Covers(seen, args []string) bool {
	if len(seen) == 0 || len(args) == 0 {
		return false
	}
	if covers(seen, args) {
		return true
	}
	tool := judge.Tool(args)
	return tool != nil && covers(seen, tool)
}

func covers(seen, args []string) bool {
	program := shell.ReadPattern(path.Base(seen[0]))
	if program.Wild() && path.Base(seen[0]) != path.Base(args[0]) || !program.Matches(path.Base(args[0])) {
		return false
	}
	globs := make([]shell.Glob, len(seen)-1)
	for i, word := range seen[1:] {
		globs[i] = shell.ReadPattern(word)
	}
	// Each state is a number of globs that can have become the arguments so far.
	states, next := []int{0}, []int(nil)
	for _, arg := range args[1:] {
		for _, n := range states {
			if n > 0 && globs[n-1].Wild() && globs[n-1].Matches(arg) {
				next = append(next, n)
			}
			if n < len(globs) && globs[n].Matches(arg) {
				next = append(next, n+1)
			}
		}
		states, next = slices.Compact(next), states[:0]
	}
	return slices.Contains(states, len(globs))
}
