package shell

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxSplit is the longest text that Split takes. The parser's depth is bounded
// by it.
const maxSplit = 4096

// Split reads text that is one command with nothing to expand. Each unquoted
// word * is returned as [Unknown]. An error is a clause that says how to mend it.
func Split(text string) ([]string, error) {
	if len(text) > maxSplit || !Faithful(text) || strings.ContainsAny(text, "\x00\r") {
		return nil, errors.New("it is too long or holds control characters; name a program and its leading arguments")
	}
	// As arguments of another word, `time` and `export` are no keywords.
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(": "+text), "")
	if err != nil {
		return nil, errors.New("it has an unbalanced quote or a stray shell operator; close the quote, or quote the operator")
	}
	stmt := file.Stmts[0]
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(file.Stmts) > 1 || stmt.Semicolon.IsValid() || len(stmt.Redirs)+len(stmt.Comments)+len(file.Last) > 0 {
		return nil, errors.New("it has a shell operator, redirection or comment; write one rule for each program")
	}
	if len(call.Args) == 1 {
		return nil, errors.New("it is empty; name a program, or remove it")
	}
	w := NewWalker(nil, "/")
	var words []string
	for _, word := range call.Args[1:] {
		if word.Lit() == "*" {
			words = append(words, Unknown)
			continue
		}
		if expands(word) {
			return nil, errors.New("it has an expansion; write the value itself, or * for any one argument")
		}
		var field string
		if err := w.follow(func() string { field = w.fields([]*syntax.Word{word})[0]; return "" }); err != nil || !Known(field) {
			return nil, errors.New("it is too complex; name a program and its leading arguments")
		}
		if _, wild := w.patterns[field]; wild && !Exact(field) {
			return nil, errors.New("a wildcard is only part of a word; use * alone for any one argument, or quote it")
		}
		words = append(words, field)
	}
	return words, nil
}

func expands(word *syntax.Word) bool {
	split := *word
	syntax.SplitBraces(&split)
	for i, part := range split.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if i == 0 && strings.HasPrefix(part.Value, "~") {
				return true
			}
		case *syntax.SglQuoted:
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				if _, ok := inner.(*syntax.Lit); !ok {
					return true
				}
			}
		default:
			return true
		}
	}
	return false
}

// Join returns text that [Split] reads as exactly these words, with quotes only
// where they are needed.
func Join(words []string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"
	written := make([]string, len(words))
	for i, word := range words {
		written[i] = word
		if word == "" || strings.Trim(word, safe) != "" {
			written[i] = Quote(word)
		}
	}
	return strings.Join(written, " ")
}
