package agent

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/berth-ssh/berth/internal/shallow"
)

// maxEvals bounds those within one another. Text that has more fits no shape.
const maxEvals = 3

// parsed is shell text with its syntax tree.
type parsed struct {
	text string
	*syntax.File
	// evals counts those that it stands in.
	evals int
}

func parse(text string) (parsed, bool) {
	file, err := syntax.NewParser().Parse(shallow.Reader(text), "")
	return parsed{text: text, File: file}, err == nil
}

func (p parsed) source(from, to syntax.Pos) string { return p.text[from.Offset():to.Offset()] }

// literal returns a word's value, unless that takes an expansion.
func literal(word *syntax.Word) (string, bool) {
	for node := range syntax.Preorder(word) {
		switch node.(type) {
		case *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			return "", false
		}
	}
	var value strings.Builder
	for _, part := range word.Parts {
		if bare, ok := part.(*syntax.Lit); ok { // in which expand would look up ~USER, and keep the backslashes
			value.WriteString(unescape(bare.Value))
		} else {
			quoted, _ := expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}}) // nothing in it can fail
			value.WriteString(quoted)
		}
	}
	return value.String(), true
}

func unescape(text string) string {
	pieces := strings.Split(text, `\\`)
	for i, piece := range pieces {
		pieces[i] = strings.ReplaceAll(piece, `\`, "")
	}
	return strings.Join(pieces, `\`)
}

// word returns a word's value, or else its text.
func (p parsed) word(word *syntax.Word) string {
	if value, ok := literal(word); ok {
		return value
	}
	return p.source(word.Pos(), word.End())
}

// words returns a simple command's, without a leading `builtin` or `command`. It returns nil for any other node.
func (p parsed) words(node syntax.Node) (words []string) {
	call, ok := node.(*syntax.CallExpr)
	if !ok {
		return nil
	}
	for _, arg := range call.Args {
		words = append(words, p.word(arg))
	}
	if len(words) > 2 && words[0] == "command" && words[1] == "-p" {
		return words[2:]
	}
	if len(words) > 1 && (words[0] == "builtin" || words[0] == "command") && !strings.HasPrefix(words[1], "-") {
		return words[1:]
	}
	return words
}

// each calls visit with every node until it returns false, and reports whether it got to the end.
// In the place of an eval come the nodes of its text, if that can be parsed.
func (p parsed) each(root syntax.Node, visit func(parsed, syntax.Node) bool) bool {
	for node := range syntax.Preorder(root) {
		if inner, ok := p.evaluated(node); ok && !inner.each(inner.File, visit) || !ok && !visit(p, node) {
			return false
		}
	}
	return true
}

func (p parsed) evaluated(node syntax.Node) (inner parsed, ok bool) {
	if words := p.words(node); len(words) > 0 && words[0] == "eval" && p.evals < maxEvals {
		inner, ok = parse(strings.Join(words[1:], " "))
		inner.evals = p.evals + 1
	}
	return inner, ok
}
