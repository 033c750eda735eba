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
	// SQL means that $$ quotes a string, except after DO, and that what stands in
	// parentheses is one token. If it follows AS, it is also a statement.
	SQL bool
	// Like names the language whose rules apply to this dialect.
	Like string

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
	forms := l.forms
	if like := s.languages[l.Like]; like != nil {
		forms = like.forms
	}
	l.statements(strings.ToLower(code), func(tokens []string) {
		for _, form := range forms {
			if form.matchOperands(tokens, tokens) {
				found(form.finding)
			}
		}
	})
}

// statements calls yield with the tokens of each statement: words, strings and
// single marks.
func (l *Language) statements(code string, yield func(tokens []string)) {
	var tokens []string
	var open []int // where each open parenthesis is in tokens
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
			tokens, open = tokens[:0], open[:0]
		case l.SQL && c == '(':
			tokens, open = append(tokens, "()"), append(open, len(tokens))
		case c == ')' && len(open) > 0:
			start := open[len(open)-1]
			if start > 0 && tokens[start-1] == "as" {
				yield(tokens[start+1:])
			}
			tokens, open = tokens[:start+1], open[:len(open)-1]
		case l.SQL && c == '$' && len(tokens) > 0 && tokens[0] != "do" && tokens[len(tokens)-1] != "end":
			size = dollarSize(code)
			tokens = append(tokens, stringToken)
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

// dollarSize measures $tag$...$tag$, or returns 1 for any other dollar sign.
func dollarSize(code string) int {
	n := 1
	for n < len(code) && isWordByte(code[n]) {
		n++
	}
	if n == len(code) || code[n] != '$' {
		return 1
	}
	tag := code[:n+1]
	body, _, _ := strings.Cut(code[len(tag):], tag)
	return min(len(body)+2*len(tag), len(code))
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '_' || c >= 0x80
}
