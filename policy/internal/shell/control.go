package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// branch walks statements that may or may not run.
func (w *Walker) branch(stmts ...*syntax.Stmt) string {
	mark := len(w.changes)
	w.conditions++
	output := w.list(stmts)
	w.conditions--
	w.blur(mark, nil)
	return output
}

func (w *Walker) ifClause(clause *syntax.IfClause) string {
	var output strings.Builder
	for ; clause != nil; clause = clause.Else {
		output.WriteString(w.list(clause.Cond))
		output.WriteString(w.branch(clause.Then...))
	}
	return output.String()
}

func (w *Walker) caseClause(clause *syntax.CaseClause) string {
	var output strings.Builder
	w.word(clause.Word)
	for _, item := range clause.Items {
		for _, pattern := range item.Patterns {
			w.word(pattern)
		}
		output.WriteString(w.branch(item.Stmts...))
	}
	return output.String()
}

func (w *Walker) whileClause(clause *syntax.WhileClause) string {
	output := w.list(clause.Cond)
	if endless(clause) {
		return output + w.forever(clause.Do)
	}
	return output + w.branch(clause.Do...)
}

func endless(clause *syntax.WhileClause) bool {
	if len(clause.Cond) != 1 {
		return false
	}
	cond, ok := clause.Cond[0].Cmd.(*syntax.CallExpr)
	if !ok || len(cond.Args) != 1 {
		return false
	}
	name := cond.Args[0].Lit()
	if clause.Until {
		return name == "false"
	}
	return name == "true" || name == ":"
}

func (w *Walker) forever(body []*syntax.Stmt) string {
	// Any foreground command may be the sleep or wait that paces the loop.
	if len(body) > 0 && !slices.ContainsFunc(body, func(s *syntax.Stmt) bool { return !s.Background }) {
		w.observer.Notice(ForkingLoop)
	}
	mark := len(w.changes)
	defer w.blur(mark, nil)
	return w.list(body)
}

func (w *Walker) forClause(clause *syntax.ForClause) string {
	loop, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		w.expression(clause.Loop)
		if counted, ok := clause.Loop.(*syntax.CStyleLoop); ok && counted.Cond == nil {
			return w.forever(clause.Do)
		}
		return w.branch(clause.Do...)
	}
	items := w.items(keyArgs)
	if loop.InPos.IsValid() {
		items = w.fields(loop.Items)
	}
	if len(items) == 0 {
		items = []string{Unknown}
	}
	var output strings.Builder
	for _, item := range items {
		w.Spend(1 + len(item)/bytesPerStep)
		w.set(loop.Name.Value, item)
		if Exact(item) {
			output.WriteString(w.list(clause.Do))
		} else {
			output.WriteString(w.branch(clause.Do...))
		}
	}
	return output.String()
}
