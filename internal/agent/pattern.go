package agent

import (
	"slices"
	"strings"
)

// pattern matches a command's words. Each of its own is a glob, or "..." for any number of words.
type pattern []string

type patterns []pattern

// UnmarshalText reads words that spaces separate.
func (p *pattern) UnmarshalText(text []byte) error {
	*p = strings.Fields(string(text))
	return nil
}

func (all patterns) match(words []string) bool {
	return slices.ContainsFunc(all, func(p pattern) bool { return p.matches(words) })
}

func (p pattern) matches(words []string) bool {
	switch {
	case len(p) == 0:
		return len(words) == 0
	case p[0] != "...":
		return len(words) > 0 && glob(p[0], words[0]) && p[1:].matches(words[1:])
	}
	for skipped := range len(words) + 1 {
		if p[1:].matches(words[len(words)-skipped:]) {
			return true
		}
	}
	return false
}

func anyGlob(globs []string, text string) bool {
	return slices.ContainsFunc(globs, func(g string) bool { return glob(g, text) })
}

// glob takes alternatives that | separates. In each, * is any run of characters, slashes too.
func glob(alternatives, text string) bool {
	for alternative := range strings.SplitSeq(alternatives, "|") {
		head, tail, starred := strings.Cut(alternative, "*")
		rest, ok := strings.CutPrefix(text, head)
		for ok && strings.Contains(tail, "*") {
			head, tail, _ = strings.Cut(tail, "*")
			_, rest, ok = strings.Cut(rest, head)
		}
		if ok && (rest == "" || starred) && strings.HasSuffix(rest, tail) {
			return true
		}
	}
	return false
}
