package agent

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// signed reports whether the text has the shape's Sign anywhere.
func (s shape) signed(p parsed) (found bool) {
	p.each(p.File, func(p parsed, node syntax.Node) bool {
		if assignment, ok := node.(*syntax.Assign); ok {
			found = len(s.Sign) == 1 && glob(s.Sign[0], p.source(assignment.Pos(), assignment.End()))
		} else {
			found = s.Sign.matches(p.words(node))
		}
		return !found
	})
	return found
}

// permits reports whether a node, apart from those within it, does only what the shape lists or sets variables.
func (s shape) permits(p parsed, node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Stmt:
		return !node.Background && !node.Coprocess
	case *syntax.Redirect:
		return s.mayRedirect(node.Op, p.word(node.Word))
	}
	words := p.words(node)
	return len(words) == 0 || s.Runs.match(words) || known().Builtins.match(words) ||
		slices.Contains(s.Verbatim, p.source(node.Pos(), node.End()))
}

// isScript reports whether all of the text has the shape. It may set any variable, and call its own functions without arguments.
func (s shape) isScript(p parsed) bool {
	var functions []string
	return s.signed(p) && p.each(p.File, func(p parsed, node syntax.Node) bool {
		if function, ok := node.(*syntax.FuncDecl); ok {
			functions = append(functions, p.source(function.Name.Pos(), function.Name.End()))
		}
		words := p.words(node)
		return len(words) == 1 && slices.Contains(functions, words[0]) || known().Setters.match(words) || s.permits(p, node)
	})
}

func (s shape) mayRedirect(op syntax.RedirOperator, target string) bool {
	switch op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		return true
	case syntax.RdrIn:
		if strings.HasPrefix(target, "<(") { // whose commands are looked at by themselves
			return true
		}
	case syntax.DplIn, syntax.DplOut:
		if strings.Trim(target, "0123456789-") == "" {
			return true
		}
	}
	return target == "/dev/null" || !strings.Contains(target, "..") && anyGlob(s.Writes, target)
}
