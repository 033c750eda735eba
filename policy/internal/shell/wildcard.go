package shell

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A pattern is a word in which *, ? and [...] are wildcards, a backslash quotes
// the next character, and \xNN is a byte that is not UTF-8. It is always valid
// UTF-8, so it survives JSON.

func isWildcard(c byte) bool { return c == '*' || c == '?' || c == '[' }

func (w *Walker) notePattern(field string, wild []int) {
	if w.patterns == nil {
		w.patterns = make(map[string]string)
	}
	w.patterns[field] = pattern(field, wild)
}

// Pattern returns the pattern for the arguments that a word of the walked text
// becomes. It may be called after the walk.
func (w *Walker) Pattern(word string) string {
	if p, ok := w.patterns[word]; ok {
		return p
	}
	return pattern(word, nil)
}

// pattern quotes all of word but the wildcards at the offsets in wild.
func pattern(word string, wild []int) string {
	var b strings.Builder
	for i := 0; i < len(word); {
		r, size := utf8.DecodeRuneInString(word[i:])
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, word[i])
		case len(wild) > 0 && wild[0] == i:
			wild = wild[1:]
			b.WriteRune(r)
		case r == '\\' || isWildcard(word[i]):
			b.WriteByte('\\')
			fallthrough
		default:
			b.WriteRune(r)
		}
		i += size
	}
	return b.String()
}

// A Glob is a pattern that has been read.
type Glob struct {
	// text is what a shell passes on when nothing matches.
	text string
	// match is the pattern for [path.Match], or empty if it has no wildcard.
	match string
}

// ReadPattern reads what [Walker.Pattern] returned.
func ReadPattern(p string) Glob {
	if !strings.ContainsAny(p, `\*?[`) {
		return Glob{text: p}
	}
	var text, match []byte
	wild := false
	for i := 0; i < len(p); i++ {
		c := p[i]
		switch {
		case c == '\\' && i+1 < len(p):
			i++
			c = p[i]
			if c == 'x' && i+2 < len(p) {
				if n, err := strconv.ParseUint(p[i+1:i+3], 16, 8); err == nil {
					c, i = byte(n), i+2
				}
			}
			match = append(match, '\\', c)
		case c == '!' && i > 0 && p[i-1] == '[':
			match = append(match, '^')
		default:
			wild = wild || isWildcard(c)
			match = append(match, c)
		}
		text = append(text, c)
	}
	if !wild {
		match = nil
	}
	return Glob{string(text), string(match)}
}

// Wild reports whether the glob can become several arguments.
func (g Glob) Wild() bool { return g.match != "" }

// Matches reports whether arg is one of the arguments that the glob can become.
// No wildcard stands for a leading dot, as in a shell, nor for an option's dash.
func (g Glob) Matches(arg string) bool {
	if arg == g.text || !g.Wild() {
		return arg == g.text
	}
	if ok, _ := path.Match(g.match, arg); !ok || arg == "" || arg[0] == '-' && g.text[0] != '-' {
		return false
	}
	if strings.HasSuffix(arg, "/") != strings.HasSuffix(g.text, "/") {
		return false
	}
	for written := g.text; arg != ""; {
		var name, part string
		name, arg, _ = strings.Cut(arg, "/")
		part, written, _ = strings.Cut(written, "/")
		if name != part && (name == "" || name == "." || name == ".." || name[0] == '.' && !strings.HasPrefix(part, ".")) {
			return false
		}
	}
	return true
}
