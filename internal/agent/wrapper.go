package agent

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (w wrapper) mayComeFrom(program string) bool {
	_, listed := known().Programs[program]
	return !listed || slices.Contains(w.Of, program)
}

// explains reports whether a part of the text does nothing but what the wrapper lists.
func (w wrapper) explains(p parsed, part syntax.Node) bool {
	return p.each(part, func(p parsed, node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl, *syntax.ForClause, *syntax.ArithmCmd, *syntax.LetClause:
			return false
		case *syntax.ParamExp:
			return node.Exp == nil || node.Exp.Op != syntax.AssignUnset && node.Exp.Op != syntax.AssignUnsetOrNull
		case *syntax.Assign:
			text := p.source(node.Pos(), node.End())
			return node.Naked && node.Name != nil || !strings.Contains(text, "..") && anyGlob(w.Sets, text)
		}
		return w.permits(p, node)
	})
}

// unwrap returns the text without all that the wrapper explains. As a rule, what is left is the model's command alone.
func (w wrapper) unwrap(p parsed) (text string, ok bool) {
	parts := topLevel(p.Stmts)
	at, command := w.find(p, parts)
	if at < 0 || w.Command != nil && !w.signed(p) {
		return "", false
	}
	var left []string
	for i, part := range parts {
		if i == at {
			left = append(left, command)
		} else if !w.explains(p, part) {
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
			if w.Command == nil && len(node.Stmts) > 0 && w.Sign.matches(p.words(node.Stmts[0].Cmd)) && w.explains(p, node.Stmts[0]) {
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
	if w.Command == nil || len(call.Assigns) > 0 || len(words) != len(w.Command)+1 || !w.Command.matches(words[:len(w.Command)]) {
		return "", false
	}
	return words[len(w.Command)], true
}
