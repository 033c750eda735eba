package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// list, like the other methods that walk statements, returns what they print.
func (w *Walker) list(stmts []*syntax.Stmt) string {
	if len(stmts) == 1 {
		return w.stmt(stmts[0])
	}
	var output strings.Builder
	for _, s := range stmts {
		output.WriteString(w.stmt(s))
	}
	return output.String()
}

func (w *Walker) stmt(s *syntax.Stmt) (output string) {
	if s == nil {
		return ""
	}
	w.enter()
	defer w.leave()
	if s.Background {
		output = w.fork(func() string { return w.redirected(s) })
	} else {
		output = w.redirected(s)
	}
	w.SpendBytes(len(output))
	return output
}

func (w *Walker) fork(run func() string) string {
	w.forks++
	defer func() { w.forks-- }()
	return w.Subshell(run)
}

func (w *Walker) command(cmd syntax.Command) string {
	switch cmd := cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		return w.simple(cmd)
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			return w.pipeline(cmd)
		}
		return w.andOr(cmd)
	case *syntax.Block:
		return w.list(cmd.Stmts)
	case *syntax.Subshell:
		return w.Subshell(func() string { return w.list(cmd.Stmts) })
	case *syntax.IfClause:
		return w.ifClause(cmd)
	case *syntax.CaseClause:
		return w.caseClause(cmd)
	case *syntax.WhileClause:
		return w.whileClause(cmd)
	case *syntax.ForClause:
		return w.forClause(cmd)
	case *syntax.FuncDecl:
		w.define(cmd)
	case *syntax.DeclClause:
		w.declare(cmd)
	case *syntax.TimeClause:
		return w.stmt(cmd.Stmt)
	case *syntax.CoprocClause:
		w.fork(func() string {
			w.SetStdin(Unknown)
			return w.stmt(cmd.Stmt)
		})
	default:
		w.expression(cmd)
	}
	return ""
}

func isPipe(cmd *syntax.BinaryCmd) bool {
	return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll
}

// chain returns the links of a|b|c or a&&b||c from left to right. The parser
// nests them, but their number is not depth.
func chain(last *syntax.BinaryCmd) []*syntax.BinaryCmd {
	links := []*syntax.BinaryCmd{last}
	for {
		left := links[len(links)-1].X
		inner, ok := left.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(inner) != isPipe(last) || len(left.Redirs) > 0 {
			slices.Reverse(links)
			return links
		}
		links = append(links, inner)
	}
}

func (w *Walker) pipeline(cmd *syntax.BinaryCmd) string {
	links := chain(cmd)
	flow := w.fork(func() string { return w.stmt(links[0].X) })
	for _, link := range links {
		flow = w.fork(func() string {
			w.SetStdin(flow)
			return w.stmt(link.Y)
		})
	}
	return flow
}

func (w *Walker) andOr(cmd *syntax.BinaryCmd) string {
	links := chain(cmd)
	var output strings.Builder
	startDir := w.get(keyDir)
	output.WriteString(w.stmt(links[0].X))
	mark := len(w.changes)
	for _, link := range links {
		if link.Op == syntax.AndStmt {
			w.conditions++
			output.WriteString(w.stmt(link.Y))
			w.conditions--
			continue
		}
		// What follows || may run because a cd failed.
		dir := w.get(keyDir)
		if dir != startDir {
			w.Chdir(Unknown)
		}
		output.WriteString(w.branch(link.Y))
		if dir != startDir {
			w.Chdir(dir)
		}
	}
	// Authors expect an && chain to succeed, so later commands are judged in
	// the directory that it enters and with the variables that it introduces.
	w.blur(mark, func(c change) bool { return !c.old.defined || c.key == keyDir || c.key == "PWD" })
	return output.String()
}

// simple walks assignments followed by a command.
func (w *Walker) simple(cmd *syntax.CallExpr) string {
	args := w.fields(cmd.Args)
	if len(args) == 0 {
		for _, a := range cmd.Assigns {
			w.assign(a)
		}
		return ""
	}
	var saved []change
	for _, a := range cmd.Assigns {
		name := a.Name.Value
		saved = append(saved, change{name, w.values[name]})
		w.assign(a)
		w.export(name, w.get(name))
	}
	defer w.restore(saved)
	defer func(outer Place) { w.place = outer }(w.place)
	w.place = Place{cmd}

	w.alias(args)
	if f := w.lookup(keyFunction + args[0]).function; f != nil {
		return w.call(f, args[1:])
	}
	return w.Exec(args)
}

func (w *Walker) assign(a *syntax.Assign) {
	name := a.Name.Value
	switch {
	case a.Array != nil:
		var items []string
		if a.Append {
			items = w.items(name)
			w.Spend(len(items) / 4)
		}
		for _, elem := range a.Array.Elems {
			w.expression(elem.Index)
			if elem.Value != nil {
				items = append(items, w.fields([]*syntax.Word{elem.Value})...)
			}
		}
		w.set(name, items...)
	case a.Index != nil:
		w.expression(a.Index)
		w.set(name, Derived(w.word(a.Value)))
	case a.Append:
		text := w.get(name) + w.word(a.Value)
		w.SpendBytes(len(text))
		w.set(name, text)
	default:
		w.set(name, w.word(a.Value))
	}
}

// declare walks export, local, declare, typeset and readonly.
func (w *Walker) declare(cmd *syntax.DeclClause) {
	exported, prefix := cmd.Variant.Value == "export", ""
	for _, a := range cmd.Args {
		if a.Name == nil {
			text := w.word(a.Value)
			if name, content, ok := strings.Cut(text, "="); ok || !Known(name) {
				w.Setenv(name, content)
			} else if strings.HasPrefix(text, "-") {
				exported = exported || strings.Contains(text, "x")
				if strings.Contains(text, "f") {
					prefix = keyFunction
				}
			}
			continue
		}
		key := prefix + a.Name.Value
		if cmd.Variant.Value == "local" {
			w.keepLocal(key)
		}
		if !a.Naked {
			w.assign(a)
		}
		if exported {
			v := w.lookup(key)
			v.exported = true
			w.put(key, v)
		}
	}
}
