package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A quoting is the context in which the parts of a word stand.
type quoting int

const (
	unquoted quoting = iota
	unsplit          // unquoted, where the result is one string: an assignment
	inQuotes
	inHeredoc
)

// A fieldList gathers the arguments that words expand to.
type fieldList struct {
	done    []string
	current []byte
	// open means that there is a current field, even an empty one.
	open bool
	// wild holds the offsets in current of the wildcards that no quote protects.
	wild []int
	// note, if set, is told of each field that has any.
	note func(field string, wild []int)
}

func (f *fieldList) add(text string) {
	f.current = append(f.current, text...)
	f.open = true
}

// addBare adds unquoted text, in which a backslash has no meaning left.
func (f *fieldList) addBare(text string) {
	for i := range len(text) {
		if isWildcard(text[i]) {
			f.wild = append(f.wild, len(f.current)+i)
		}
	}
	f.add(text)
}

// addWritten adds unquoted text as it is written.
func (f *fieldList) addWritten(text string) {
	for {
		bare, rest, _ := strings.Cut(text, `\`)
		if rest == "" {
			f.addBare(text)
			return
		}
		f.addBare(bare)
		if rest[0] != '\n' {
			f.add(rest[:1])
		}
		text = rest[1:]
	}
}

func (f *fieldList) end() {
	if f.open {
		f.done = append(f.done, string(f.current))
	}
	if len(f.wild) > 0 && f.note != nil {
		f.note(f.done[len(f.done)-1], f.wild)
	}
	f.current, f.open, f.wild = f.current[:0], false, f.wild[:0]
}

func (f *fieldList) joined() string {
	f.end()
	return strings.Join(f.done, " ")
}

// fields expands words to arguments. Wildcards stay as they are.
func (w *Walker) fields(words []*syntax.Word) []string {
	f := fieldList{done: make([]string, 0, len(words)), note: w.notePattern}
	for _, word := range words {
		if text, ok := plain(word); ok {
			w.Spend(1 + len(text)/bytesPerStep)
			f.done = append(f.done, text)
			continue
		}
		w.braces(word, func(parts []syntax.WordPart) {
			w.parts(&f, parts, unquoted)
			f.end()
		})
	}
	return f.done
}

// plain returns the text of a word that needs no expansion, as most do not.
func plain(word *syntax.Word) (string, bool) {
	if len(word.Parts) != 1 {
		return "", false
	}
	lit, ok := word.Parts[0].(*syntax.Lit)
	if !ok || strings.ContainsAny(lit.Value, `\{~*?[`) {
		return "", false
	}
	return lit.Value, true
}

// word expands a word, which may be nil, to one string.
func (w *Walker) word(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	var f fieldList
	w.parts(&f, word.Parts, unsplit)
	return f.joined()
}

func (w *Walker) parts(f *fieldList, parts []syntax.WordPart, q quoting) {
	w.enter()
	defer w.leave()
	w.Spend(len(parts) / 2)
	for i, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			w.SpendBytes(len(part.Value))
			text := part.Value
			if i == 0 && q <= unsplit {
				var home string
				home, text = w.tilde(text, len(parts) == 1)
				if home != "" {
					f.add(home)
				}
			}
			if text != "" && q == unquoted {
				f.addWritten(text)
			} else if text != "" {
				f.add(unbackslash(text, q))
			}
		case *syntax.SglQuoted:
			w.SpendBytes(len(part.Value))
			text := part.Value
			if part.Dollar {
				text, _, _ = strings.Cut(unescape(text), "\x00")
			}
			f.add(text)
		case *syntax.DblQuoted:
			if len(part.Parts) == 0 {
				f.add("")
			}
			w.parts(f, part.Parts, inQuotes)
		case *syntax.ParamExp:
			for n, item := range w.parameter(part, q) {
				if n > 0 {
					f.end()
				}
				w.insert(f, item, q)
			}
		case *syntax.CmdSubst:
			output := w.Subshell(func() string { return w.list(part.Stmts) })
			w.insert(f, strings.TrimRight(output, "\n"), q)
		case *syntax.ProcSubst:
			f.add(w.processSubstitution(part))
		case *syntax.ExtGlob:
			f.add("*")
		default:
			w.expression(part)
			f.add(Unknown)
		}
	}
}

// insert adds the result of an expansion, which is split unless it is quoted.
func (w *Walker) insert(f *fieldList, text string, q quoting) {
	w.Spend(1 + len(text)/bytesPerStep)
	if q != unquoted {
		f.add(text)
		return
	}
	separators := w.get("IFS")
	if len(separators) > bytesPerStep || !Known(separators) {
		separators = " \t\n"
	}
	for text != "" {
		w.Spend(1)
		n := strings.IndexAny(text, separators)
		if n < 0 {
			f.addBare(text)
			return
		}
		if n > 0 {
			f.addBare(text[:n])
		}
		f.end()
		text = text[n+1:]
	}
}

// tilde splits a leading ~ or ~name from text and returns its directory.
func (w *Walker) tilde(text string, wholeWord bool) (dir, rest string) {
	name, _, slash := strings.Cut(text, "/")
	if !strings.HasPrefix(name, "~") || !slash && !wholeWord {
		return "", text
	}
	rest = text[len(name):]
	switch name {
	case "~", "~user":
		dir = w.get("HOME")
	case "~+":
		dir = w.get(keyDir)
	case "~root":
		dir = "/root"
	default:
		dir = Unknown
	}
	w.SpendBytes(len(dir))
	return dir, rest
}

// unbackslash removes the backslashes that quote a character in context q.
func unbackslash(text string, q quoting) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	b := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			switch next := text[i+1]; {
			case next == '\n':
				i++
				continue
			case q <= unsplit, next == '$', next == '`', next == '\\', next == '"' && q == inQuotes:
				i++
			}
		}
		b = append(b, text[i])
	}
	return string(b)
}

// expression walks the substitutions inside arithmetic or a test.
func (w *Walker) expression(root syntax.Node) {
	if root == nil {
		return
	}
	height := 0
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil:
			height--
		case *syntax.Word:
			w.word(node)
			return false
		default:
			w.Spend(1)
			height++
			if height > maxExpression {
				panic(giveUp{ErrTooDeep})
			}
		}
		return true
	})
}
