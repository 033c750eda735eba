package rules

import (
	"path"
	"slices"
	"strings"
)

// matchWord matches one word against alternatives separated by |, in which *
// is any run of characters.
func matchWord(pattern, word string) bool {
	for more := true; more; {
		var alternative string
		alternative, pattern, more = strings.Cut(pattern, "|")
		// Nearly every try ends at the first byte.
		if alternative != "" && alternative[0] != '*' && (word == "" || word[0] != alternative[0]) {
			continue
		}
		if matchStars(alternative, word) {
			return true
		}
	}
	return false
}

func matchStars(pattern, word string) bool {
	head, pattern, starred := strings.Cut(pattern, "*")
	word, ok := strings.CutPrefix(word, head)
	if !ok || !starred {
		return ok && word == ""
	}
	for {
		piece, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(word, piece)
		}
		_, word, ok = strings.Cut(word, piece)
		if !ok {
			return false
		}
		pattern = rest
	}
}

// Matches reports whether any pattern of the list matches word.
func (l List) Matches(word string) bool {
	return slices.ContainsFunc(l, func(pattern string) bool { return matchWord(pattern, word) })
}

// Leads reports whether words start with the list's patterns, among which **
// passes over any number of words.
func (l List) Leads(words []string) bool {
	floating := false
	for len(l) > 0 {
		if l[0] == "**" {
			floating, l = true, l[1:]
			continue
		}
		run := l
		if i := slices.Index(l, "**"); i >= 0 {
			run = l[:i]
		}
		// The earliest place for a run leaves the most for those after it, so
		// there is never a need to go back.
		for len(words) < len(run) || !slices.EqualFunc(run, words[:len(run)], matchWord) {
			if !floating || len(words) <= len(run) {
				return false
			}
			words = words[1:]
		}
		l, words = l[len(run):], words[len(run):]
	}
	return true
}

// holds reports whether target is one of the paths. Here either side may be
// the pattern: /dev/sd* holds /dev/sda, and /e* may be /etc.
func (l List) holds(target string) bool {
	if l.Matches(target) {
		return true
	}
	// No path in the data is long, and matching a long pattern is slow.
	const longest = 64
	if len(target) > longest || !strings.ContainsAny(target, "*?[") {
		return false
	}
	return slices.ContainsFunc(l, func(member string) bool {
		ok, _ := path.Match(target, member)
		return ok
	})
}

// tree turns a pattern for everything in a directory into the directory.
func tree(target string) string {
	for {
		dir, name := path.Split(target)
		if dir == "" || name == "" || strings.Trim(name, "*") != "" {
			return target
		}
		if dir == "/" {
			return dir
		}
		target = dir[:len(dir)-1]
	}
}
