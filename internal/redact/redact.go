// Package redact replaces the values of secrets in a stream with [redacted:NAME],
// however the stream is cut into pieces, and whatever a shell does to their whitespace.
//
// It guards against accidents. A program that encodes a secret, or prints it
// with something in between, gets it past.
package redact

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// MinLength is the length of the shortest value that can be redacted without
// also damaging ordinary output. The configuration refuses shorter secrets.
const MinLength = 8

// A Set is the secrets of one workspace. It is safe for concurrent use.
// A nil *Set redacts nothing.
type Set struct {
	source  Source
	secrets []secret
	longest int
	filter  filter

	terminalOnce sync.Once
	terminal     *Set
}

// New returns the set of the given values, keyed by name, or nil if there are
// none. A value with several names is reported under the first in sort order.
func New(secrets map[string]string) *Set {
	s := &Set{source: Source{Secrets: secrets}}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		for _, form := range forms(secrets[name]) {
			s.add(form, Label(name))
		}
	}
	if len(s.secrets) == 0 {
		return nil
	}
	return s
}

// forms returns the ways in which a shell prints a value. The whitespace around it is left out of all of
// them, since $T and $(...) drop some or all of that. Within it, an unquoted $T is split into words,
// which `echo` joins with a space, a loop with a newline, and `printf %s` with nothing.
func forms(value string) []string {
	value = strings.TrimSpace(value)
	all := []string{value}
	words := strings.FieldsFunc(value, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' })
	for _, separator := range []string{" ", "\n", ""} {
		if joined := strings.Join(words, separator); len(joined) >= MinLength {
			all = append(all, joined)
		}
	}
	return all
}

func (s *Set) add(value, label string) {
	if value == "" || slices.ContainsFunc(s.secrets, func(c secret) bool { return c.value == value }) {
		return
	}
	s.secrets = append(s.secrets, secret{value: value, label: label, overlap: overlaps(value)})
	s.longest = max(s.longest, len(value))
	s.filter.add(value)
}

// ForTerminal returns a set that also matches each value as a PTY prints it,
// with \r\n for \n. Every call returns the same set.
func (s *Set) ForTerminal() *Set {
	if s == nil {
		return nil
	}
	s.terminalOnce.Do(func() {
		t := &Set{secrets: slices.Clone(s.secrets), longest: s.longest, filter: s.filter}
		for _, c := range s.secrets {
			t.add(strings.ReplaceAll(c.value, "\n", "\r\n"), c.label)
		}
		t.terminalOnce.Do(func() { t.terminal = t })
		s.terminal = t
	})
	return s.terminal
}

// Longest returns the length of the longest value. Append holds back less.
func (s *Set) Longest() int {
	if s == nil {
		return 0
	}
	return s.longest
}

// Append adds src to dst with each value replaced, taking the leftmost and
// then the longest. Unless final, it leaves out the last held bytes of src,
// which could begin or lengthen a secret; the caller passes them again in front
// of the next bytes. The result depends on nothing but the arguments.
func (s *Set) Append(dst, src []byte, final bool) (out []byte, held int, changed bool) {
	out, rest, held := s.replace(dst, src, final)
	return append(out, rest...), held, len(out) > len(dst)
}

// replace is Append, except that it does not copy what follows the last
// replacement but returns it as rest, a part of src.
func (s *Set) replace(dst, src []byte, final bool) (out, rest []byte, held int) {
	if s == nil {
		return dst, src, 0
	}
	// Room for the usual number of secrets, so that a keystroke allocates nothing.
	var room [32]span
	known := room[:]
	if len(s.secrets) > len(room) {
		known = make([]span, len(s.secrets))
	}
	done := 0
	for at := s.filter.next(src, 0); at < len(src); at = s.filter.next(src, at) {
		found, open := s.matchAt(src, at, known)
		switch {
		case open && !final:
			return dst, src[done:at], len(src) - at
		case found == nil:
			at++
		default:
			dst = append(append(dst, src[done:at]...), found.label...)
			at += len(found.value)
			done = at
		}
	}
	return dst, src[done:], 0
}

// String returns text with each value replaced.
func (s *Set) String(text string) string {
	if s == nil {
		return text
	}
	out, rest, _ := s.replace(nil, []byte(text), true)
	if len(out) == 0 {
		return text
	}
	return string(append(out, rest...))
}

// Source is what New or Masking was given, so that another process can make the same set.
type Source struct {
	Secrets map[string]string
	Masked  []string
}

// Source is empty for a nil set. The caller must not change it.
func (s *Set) Source() Source {
	if s == nil {
		return Source{}
	}
	return s.source
}
