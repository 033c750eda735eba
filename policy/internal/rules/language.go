package rules

import (
	"slices"
	"strings"
)

// A Language says just enough about the code that a program takes to tell its
// keywords from its strings and comments.
type Language struct {
	// Comments start a comment that lasts to the end of the line. Directives do
	// so only at the start of a line.
	Comments, Directives List
	// Separators holds the characters that end a statement.
	Separators string
	// Escapes means that a backslash in a string protects the next character.
	Escapes bool

	forms []*Form
}

// stringToken stands for any quoted text, so that words inside it match nothing.
const stringToken = "''"

// MatchCode calls found for each rule that objects to a statement of code.
func (s *Set) MatchCode(language, code string, found func(Finding)) {
	l := s.languages[language]
	if l == nil {
		return
	}
	l.statements(strings.ToLower(code), func(tokens []string) {
		for _, form := range l.forms {
			if form.matchOperands(tokens) {
				found(form.finding)
			}
		}
	})
}

// statements calls yield with the tokens of each statement: words, strings and
// single marks.
func (l *Language) statements(code string, yield func(tokens []string)) {
	var tokens []string
	for lineStart := true; code != ""; {
		c, size := code[0], 1
		starts := func(prefix string) bool { return strings.HasPrefix(code, prefix) }
		switch {
		case isWordByte(c):
			for size < len(code) && isWordByte(code[size]) {
				size++
			}
			tokens = append(tokens, code[:size])
		case strings.IndexByte(l.Separators, c) >= 0:
			yield(tokens)
			tokens = tokens[:0]
		case c <= ' ':
		case slices.ContainsFunc(l.Comments, starts), lineStart && slices.ContainsFunc(l.Directives, starts):
			line, _, _ := strings.Cut(code, "\n")
			size = len(line)
		case starts("/*"):
			comment, _, _ := strings.Cut(code, "*/")
			size = min(len(comment)+len("*/"), len(code))
		case c == '\'' || c == '"' || c == '`':
			size = l.stringSize(code)
			tokens = append(tokens, stringToken)
		default:
			tokens = append(tokens, code[:1])
		}
		lineStart = c == '\n' || lineStart && c <= ' '
		code = code[size:]
	}
	yield(tokens)
}

func (l *Language) stringSize(code string) int {
	for i := 1; i < len(code); i++ {
		if code[i] == code[0] {
			return i + 1
		}
		if code[i] == '\\' && l.Escapes {
			i++
		}
	}
	return len(code)
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '_' || c >= 0x80
}
