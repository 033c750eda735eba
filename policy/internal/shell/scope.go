package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// All of a shell's state is in one table, so that a subshell or a branch
// treats all of it alike. These keys cannot be the names of variables.
const (
	keyDir      = "."
	keyArgs     = "@"
	keyFD       = "&" // and the descriptor's number
	keyStdin    = keyFD + "0"
	keyStdout   = keyFD + "1"
	keyFunction = "function " // and its name
	keyAlias    = "alias "    // and its name
)

type value struct {
	items    []string // one, except in an array
	function *function
	defined  bool
	exported bool
	shell    int // the nesting of the shell that set it
}

type function struct {
	body   *syntax.Stmt
	called bool
}

type change struct {
	key string
	old value
}

// A scope keeps a log of its changes rather than being copied for each
// subshell, which would take quadratic time on a long script.
type scope struct {
	values  map[string]value
	changes []change
	shell   int
}

func (s *scope) lookup(key string) value {
	if v := s.values[key]; v.exported || v.shell == s.shell {
		return v
	}
	return value{}
}

// get returns a scalar. What the text never set may be in the environment, so
// it is unknown rather than empty.
func (s *scope) get(key string) string {
	switch v := s.lookup(key); {
	case !v.defined && key == "IFS":
		return " \t\n"
	case key == "$":
		return "2" // any process ID will do
	case !v.defined:
		return Unknown
	case len(v.items) > 0:
		return v.items[0]
	}
	return ""
}

func (s *scope) items(key string) []string {
	if v := s.lookup(key); v.defined {
		return slices.Clip(v.items)
	}
	return []string{Unknown}
}

func (s *scope) put(key string, v value) {
	s.changes = append(s.changes, change{key, s.values[key]})
	s.values[key] = v
}

func (s *scope) set(key string, items ...string) {
	s.put(key, value{items: items, defined: true, exported: s.lookup(key).exported, shell: s.shell})
}

// Setenv sets a variable that later shells inherit.
func (s *scope) Setenv(name, text string) {
	if syntax.ValidName(name) {
		s.export(name, text)
	} else if !Known(name) {
		// It may be any variable, and this is the one that matters.
		s.export("PATH", Unknown)
	}
}

func (s *scope) export(name, text string) {
	s.put(name, value{items: []string{text}, defined: true, exported: true})
}

// Assigned returns the value that the text has given a variable in any enclosing
// shell. One from the environment, such as PATH, is inherited without an export.
func (s *scope) Assigned(name string) (text string, ok bool) {
	v := s.values[name]
	return strings.Join(v.items, " "), v.defined
}

// Chdir changes the working directory.
func (s *scope) Chdir(dir string) {
	if len(dir) <= maxDir {
		dir = Resolve(s.get(keyDir), dir)
	}
	if len(dir) > maxDir {
		dir = Unknown
	}
	s.export(keyDir, dir)
	s.export("PWD", dir)
}

// SetStdin sets what the following commands can read.
func (s *scope) SetStdin(content string) { s.export(keyStdin, content) }

func (s *scope) undo(mark int) {
	for _, c := range slices.Backward(s.changes[mark:]) {
		s.values[c.key] = c.old
	}
	s.changes = s.changes[:mark]
}

// restore puts back saved values and leaves all other changes in place.
func (s *scope) restore(saved []change) {
	for _, c := range slices.Backward(saved) {
		s.put(c.key, c.old)
	}
}

// blur makes unknown whatever has changed since mark, because the code that
// changed it may not have run. The keep function can exempt a change.
func (w *Walker) blur(mark int, keep func(change) bool) {
	changes := w.changes[mark:]
	if len(changes) == 0 {
		return
	}
	w.Spend(len(changes) / 4)
	seen := make(map[string]bool)
	for _, c := range changes {
		if seen[c.key] {
			continue
		}
		seen[c.key] = true
		now := w.values[c.key]
		if !now.defined || now.function != nil || keep != nil && keep(c) {
			continue
		}
		for _, item := range now.items {
			w.SpendBytes(len(item) + bytesPerStep/4)
		}
		if !slices.Equal(now.items, c.old.items) {
			now.items = []string{Derived(now.items...)}
			w.values[c.key] = now
		}
	}
}
