// Package names checks the names of users and workspaces, patterns over them, and paths.
package names

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxLength = 63
	rule      = "use 1 to 63 letters, digits, - and _, starting with a letter or digit"
)

// Parse returns the name in lower case. Only what it returns may reach a path, a cgroup or a log.
func Parse(text string) (string, error) {
	if !wellFormed(text) {
		return "", fmt.Errorf("%.70q is not a valid name; %s", text, rule)
	}
	return strings.ToLower(text), nil
}

// ParsePattern is Parse for a name in which * stands for any run of characters.
func ParsePattern(text string) (string, error) {
	if !wellFormed(strings.ReplaceAll(text, "*", "x")) {
		return "", fmt.Errorf("%.70q is not a valid name or pattern; %s, with * for any run of them", text, rule)
	}
	return strings.ToLower(text), nil
}

func wellFormed(text string) bool {
	for i, c := range []byte(text) {
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !alphanumeric && (i == 0 || c != '-' && c != '_') {
			return false
		}
	}
	return len(text) > 0 && len(text) <= maxLength
}

// Match reports whether a parsed pattern covers a parsed name.
func Match(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}

// CompareSpecificity orders patterns from the widest to the most specific: a
// plain name comes last, and before it the pattern with the most plain characters.
func CompareSpecificity(a, b string) int {
	starsA, starsB := strings.Count(a, "*"), strings.Count(b, "*")
	return cmp.Or(
		cmp.Compare(min(starsB, 1), min(starsA, 1)),
		cmp.Compare(len(a)-starsA, len(b)-starsB),
		cmp.Compare(starsB, starsA),
		cmp.Compare(a, b),
	)
}

// Nearest returns the choice that text is most likely a misspelling of.
func Nearest(text string, choices []string) string {
	text = strings.ToLower(text[:min(len(text), maxLength)])
	distance := func(choice string) int {
		d := levenshtein.ComputeDistance(text, choice)
		if len(text) > 2 && (strings.Contains(choice, text) || strings.Contains(text, choice)) {
			return min(d, 2)
		}
		return d
	}
	return slices.MinFunc(choices, func(a, b string) int { return cmp.Or(distance(a)-distance(b), cmp.Compare(a, b)) })
}

// Within reports whether file is dir or lies below it, by the text of the paths alone.
func Within(file, dir string) bool {
	relative, err := filepath.Rel(dir, file)
	return err == nil && filepath.IsLocal(relative)
}

// Host is the user who stands for whoever reaches admin.sock, and for berth itself. Nobody else can have this name.
const Host = "@host"

// Sought returns the users whom a filter means, as a person types it: in any letter case, and Host also without its @.
func Sought(text string) []string {
	name := strings.ToLower(strings.TrimSpace(text))
	if "@"+name == Host {
		return []string{name, Host}
	}
	return []string{name}
}
