package shell

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The parser checks much that bash leaves until it is expanded, such as the
// inside of ${...} or of backquotes, and it takes every subscript for
// arithmetic. bash runs such text, so the part is replaced and the rest is read.

// maxRepairs bounds the replacements in one text, each of which parses it again.
const maxRepairs = 32

// errorOffset returns where in text the parser stopped.
func errorOffset(text string, err error) int {
	if e, ok := errors.AsType[syntax.ParseError](err); ok {
		return min(int(e.Pos.Offset()), len(text))
	}
	if e, ok := errors.AsType[syntax.LangError](err); ok {
		return min(int(e.Pos.Offset()), len(text))
	}
	return len(text)
}

// repairs returns the texts that differ from text in one construct around offset.
func repairs(text string, offset int) []string {
	var texts []string
	replace := func(open, end string, with func(inner string) string) {
		start := strings.LastIndex(text[:min(offset+len(open), len(text))], open)
		if start < 0 {
			return
		}
		inner, rest, ok := enclosed(text[start+len(open):], open[len(open)-1], end)
		if ok && len(text)-len(rest) > offset {
			texts = append(texts, text[:start]+with(inner)+rest)
		}
	}
	replace("${", "}", opaque)
	replace("$((", "))", opaque)
	replace("[", "]=", func(inner string) string { return "[0]=" + opaque(inner) })
	replace("`", "`", func(inner string) string { return "$(eval " + Quote(inner) + ")" })
	// An array before a command, whose name is where the parser stops.
	if name, rest, ok := strings.Cut(text[offset:], "=("); ok && syntax.ValidName(name) {
		if inner, rest, ok := enclosed(rest, '(', ")"); ok {
			texts = append(texts, text[:offset]+name+"="+opaque(inner)+rest)
		}
	}
	if start := strings.LastIndex(text[:offset], "let "); start >= 0 && !strings.ContainsAny(text[start:offset], ";\n") {
		texts = append(texts, text[:start]+`\`+text[start:])
	}
	return texts
}

// enclosed cuts text at the end that matches an opening which came before it.
func enclosed(text string, open byte, end string) (inner, rest string, ok bool) {
	for i, depth := 0, 0; i < len(text); i++ {
		switch {
		case depth == 0 && strings.HasPrefix(text[i:], end):
			return text[:i], text[i+len(end):], true
		case text[i] == '\\':
			i++
		case text[i] == end[0]:
			depth--
		case text[i] == open:
			depth++
		}
	}
	return "", "", false
}

// opaque returns an expansion of unknown value that keeps any commands in inner.
func opaque(inner string) string {
	if strings.Contains(inner, "$(") || strings.Contains(inner, "`") {
		return "${_:-" + inner + "}"
	}
	return "${_}"
}

// resume returns what follows the statement in which parsing failed. It returns
// false where that could be the inside of a string or of a here-document.
func resume(text string, err error) (string, bool) {
	offset := errorOffset(text, err)
	n := strings.IndexAny(text[offset:], ";\n")
	if n < 0 || syntax.IsIncomplete(err) {
		return "", false
	}
	before := text[:offset+n]
	if strings.Contains(before, "<<") || strings.Count(before, "'")%2 == 1 || strings.Count(before, `"`)%2 == 1 {
		return "", false
	}
	return text[offset+n+1:], true
}
