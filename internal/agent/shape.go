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

// explains reports whether a part of the text does nothing but what the shape lists. With functions, it may define and call some.
func (s shape) explains(p parsed, part syntax.Node, functions bool) bool {
	var defined []string
	return p.each(part, func(p parsed, node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			defined = append(defined, p.source(node.Name.Pos(), node.Name.End()))
			return functions
		case *syntax.Stmt:
			return !node.Background && !node.Coprocess
		case *syntax.Redirect:
			return s.mayRedirect(node.Op, p.word(node.Word))
		}
		words := p.words(node)
		return len(words) == 0 || slices.Contains(defined, words[0]) || s.Sign.matches(words) || s.Runs.match(words) ||
			!strings.Contains(words[0], "/") && known().Builtins.match(words)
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

// unwrap returns the text without all that the wrapper explains. As a rule, what is left is the model's command alone.
func (w wrapper) unwrap(p parsed) (text string, ok bool) {
	parts := topLevel(p.Stmts)
	at, command := w.find(p, parts)
	if at < 0 || !w.signed(p) && w.Command != nil {
		return "", false
	}
	var left []string
	for i, part := range parts {
		if i == at {
			left = append(left, command)
		} else if !w.explains(p, part, false) {
			var printed strings.Builder
			_ = syntax.NewPrinter().Print(&printed, part) // into memory
			left = append(left, printed.String())
		}
	}
	return strings.Join(left, "\n"), true
}

// topLevel takes lists of && and || apart.
func topLevel(stmts []*syntax.Stmt) (parts []*syntax.Stmt) {
	for _, stmt := range stmts {
		first := len(parts)
		for {
			list, ok := stmt.Cmd.(*syntax.BinaryCmd)
			if !ok || list.Op != syntax.AndStmt && list.Op != syntax.OrStmt || stmt.Background || len(stmt.Redirs) > 0 {
				break
			}
			parts, stmt = append(parts, list.Y), list.X
		}
		parts = append(parts, stmt)
		slices.Reverse(parts[first:])
	}
	return parts
}

// find returns the model's command with the index of its part, or -1.
func (w wrapper) find(p parsed, parts []*syntax.Stmt) (at int, command string) {
	for at, part := range slices.Backward(parts) {
		if part.Background || slices.ContainsFunc(part.Redirs, func(r *syntax.Redirect) bool { return p.word(r.Word) != "/dev/null" || r.Hdoc != nil }) {
			continue
		}
		switch node := part.Cmd.(type) {
		case *syntax.CallExpr:
			if command, ok := w.afterWords(node); ok {
				return at, command
			}
		case *syntax.Subshell:
			if w.Command == nil && len(node.Stmts) > 0 && w.Sign.matches(p.words(node.Stmts[0].Cmd)) && w.explains(p, node.Stmts[0], false) {
				return at, strings.TrimSpace(p.source(node.Stmts[0].End(), node.Rparen))
			}
		}
	}
	return -1, ""
}

// afterWords returns what follows the wrapper's Command in a call, if all of that is literal.
func (w wrapper) afterWords(call *syntax.CallExpr) (command string, ok bool) {
	var words []string
	for _, arg := range call.Args {
		word, ok := literal(arg)
		if !ok {
			return "", false
		}
		words = append(words, word)
	}
	if n := len(words); n > 2 && words[n-2] == "<" && words[n-1] == "/dev/null" { // which eval takes as a redirection
		words = words[:n-2]
	}
	if len(call.Assigns) > 0 || len(words) != len(w.Command)+1 || !w.Command.matches(words[:len(w.Command)]) {
		return "", false
	}
	return words[len(w.Command)], true
}
