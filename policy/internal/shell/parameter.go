package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// parameter expands $name and its many forms. There is one result, except for
// a whole array or "$@".
func (w *Walker) parameter(p *syntax.ParamExp, q quoting) []string {
	items := w.selected(p, q)
	if p.Slice != nil {
		w.expression(p.Slice.Offset)
		w.expression(p.Slice.Length)
	}
	if p.Repl != nil {
		w.word(p.Repl.Orig)
		w.word(p.Repl.With)
	}
	if p.Exp == nil && p.Slice == nil && p.Repl == nil && !p.Excl && !p.Length {
		return items
	}
	text := strings.Join(items, " ")
	w.Spend(len(items) + len(text)/bytesPerStep)
	if p.Exp == nil || p.Excl {
		return []string{Derived(text)}
	}
	operand := w.word(p.Exp.Word)
	if result, ok := operate(p.Exp.Op, text, operand); ok {
		if result == text {
			return items
		}
		return []string{result}
	}
	return []string{Derived(text, operand)}
}

func (w *Walker) selected(p *syntax.ParamExp, q quoting) []string {
	if p.Param == nil {
		return []string{Unknown}
	}
	key, index := p.Param.Value, ""
	if word, ok := p.Index.(*syntax.Word); ok {
		index = w.word(word)
	} else if p.Index != nil {
		w.expression(p.Index)
		index = Unknown
	}
	if n, err := strconv.Atoi(key); err == nil {
		key, index = keyArgs, strconv.Itoa(n-1)
	} else if key == "@" || key == "*" {
		key, index = keyArgs, key
	}
	if index == "" {
		return []string{w.get(key)}
	}
	items := w.items(key)
	n, err := strconv.Atoi(index)
	if err == nil && 0 <= n && n < len(items) {
		return items[n : n+1]
	}
	for _, item := range items {
		w.Spend(1 + len(item)/bytesPerStep)
	}
	switch {
	case index == "*" && q != unquoted:
		return []string{strings.Join(items, " ")}
	case index == "*" || index == "@":
		return items
	case err == nil && n >= 0 && !slices.ContainsFunc(items, func(s string) bool { return !Exact(s) }):
		return []string{""}
	}
	return []string{Derived(items...)}
}

// operate works out ${name OP operand} where that is simple.
func operate(op syntax.ParExpOperator, text, operand string) (string, bool) {
	// A bare gap may be empty or unset, so it decides nothing.
	if len(text) == 1 && !Known(text) {
		return "", false
	}
	switch op {
	case syntax.DefaultUnset, syntax.AssignUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnsetOrNull:
		if text == "" {
			return operand, op == syntax.DefaultUnsetOrNull || op == syntax.AssignUnsetOrNull
		}
		return text, true
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return text, text != ""
	case syntax.AlternateUnsetOrNull:
		if text == "" {
			return "", true
		}
		return operand, true
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		return strings.TrimSuffix(text, operand), Exact(operand)
	case syntax.RemSmallPrefix, syntax.RemLargePrefix:
		return strings.TrimPrefix(text, operand), Exact(operand)
	}
	return "", false
}
