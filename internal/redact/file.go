package redact

import (
	"errors"
	"io"
	"strings"
)

// Label is what stands in place of the secret of that name.
func Label(name string) string { return "[redacted:" + name + "]" }

// minLine is the length from which a line of a value is taken to be secret by itself.
const minLine = 16

// ForFile returns a set that also matches each value with \r\n for \n, and that gives each line of a value
// a label of its own, so that the lines after it keep their numbers. It matches long lines alone too, since files indent them.
func (s *Set) ForFile() *Set {
	if s == nil {
		return nil
	}
	f := new(Set)
	for _, c := range s.ForTerminal().secrets {
		ending := "\n"
		if strings.Contains(c.value, "\r\n") {
			ending = "\r\n"
		}
		f.add(c.value, c.label+strings.Repeat(ending+c.label, strings.Count(c.value, "\n")))
	}
	for _, c := range s.secrets {
		for line := range strings.Lines(c.value) {
			if line = strings.TrimSpace(line); len(line) >= minLine && !strings.HasPrefix(line, "-----") { // PEM's frame is public
				f.add(line, c.label)
			}
		}
	}
	return f
}

// A Place is where a text has a value: the bytes from From up to To, which Label replaces.
type Place struct {
	From, To int
	Label    string
}

// Find returns what String would replace, in order.
func (s *Set) Find(text []byte) (places []Place) {
	if s == nil {
		return nil
	}
	known := make([]span, len(s.secrets))
	for at := s.filter.next(text, 0); at < len(text); at = s.filter.next(text, at) {
		found, _ := s.matchAt(text, at, known)
		if found == nil {
			at++
			continue
		}
		places = append(places, Place{at, at + len(found.value), found.label})
		at += len(found.value)
	}
	return places
}

// NewReader returns what r gives, redacted.
func (s *Set) NewReader(r io.Reader) io.Reader {
	if s == nil {
		return r
	}
	return &reader{set: s, from: r}
}

type reader struct {
	set         *Set
	from        io.Reader
	held, ready []byte
	err         error
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil && len(p) > 0 {
		var n, held int
		n, r.err = r.from.Read(p)
		r.held = append(r.held, p[:n]...)
		r.ready, held, _ = r.set.Append(nil, r.held, errors.Is(r.err, io.EOF))
		r.held = append(r.held[:0], r.held[len(r.held)-held:]...)
	}
	if len(r.ready) == 0 {
		return 0, r.err
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}
