package journal

import (
	"strconv"
	"strings"

	"github.com/berth-ssh/berth/internal/escape"
	"github.com/berth-ssh/berth/internal/screen"
)

// markerCode begins the OSC string of a marker.
const markerCode = "133;"

// The kinds of marker.
const (
	promptBegins  = 'A'
	commandBegins = 'C'
	commandEnded  = 'D'
)

// marker is what the host image's bashrc.sh prints:
//
//	ESC ] 133 ; KIND ; STATUS ; berth=TOKEN ; PID ; DIRECTORY TAB COMMAND BEL
type marker struct {
	kind      byte
	status    *int   // of the shell's last command; nil at its first prompt
	shell     string // tells shells that run inside one another apart
	directory string // this and command come with commandBegins, if the shell is sure of them
	command   string
}

// scanner finds the shell's markers in a terminal's output.
type scanner struct {
	parser   escape.Parser
	token    string // which a marker of ours carries; "" if none is ours
	inMarker bool   // the parser is in a string that may be one
	body     []byte // that string so far, or its first maxTyped bytes
}

// scan passes output on as text, and acts on each marker and change of screen where it ends.
// A marker's contents are left out of the text, so that no tail shows them.
func (t *Tracker) scan(p []byte) {
	s := &t.scanner
	passed := 0
	passUpTo := func(end int) {
		t.text(p[passed:end])
		passed = end
	}
	for at := s.parser.SkipText(p); at < len(p); at += s.parser.SkipText(p[at:]) {
		token, size := s.parser.Next(p[at:])
		at += size
		switch token.Kind {
		case escape.StringStart:
			s.inMarker = token.Final() == ']' && s.token != ""
		case escape.StringPart:
			if s.collect(token.Bytes) {
				passUpTo(at - size)
				passed = at
			}
		case escape.StringEnd:
			if m, ok := s.finish(token); ok {
				passUpTo(at)
				t.marker(m)
			}
		case escape.Escape, escape.CSI:
			if alternate, ok := screen.Switches(token); ok {
				passUpTo(at)
				t.alternateScreen(alternate, token.Bytes)
			}
		}
	}
	passUpTo(len(p))
}

// collect takes a part of a control string, and reports whether that may still be a marker.
func (s *scanner) collect(part []byte) bool {
	if !s.inMarker {
		return false
	}
	s.body = append(s.body, part[:min(len(part), maxTyped-len(s.body))]...)
	known := min(len(s.body), len(markerCode))
	s.inMarker = string(s.body[:known]) == markerCode[:known]
	return s.inMarker
}

// finish ends a control string, and returns the marker that it was, if any.
func (s *scanner) finish(end escape.Token) (m marker, ok bool) {
	body, whole := s.body, s.inMarker && len(end.Bytes) > 0
	s.body, s.inMarker = nil, false
	if !whole {
		return marker{}, false
	}
	return parseMarker(string(body), s.token)
}

func parseMarker(body, token string) (m marker, ok bool) {
	fields := strings.SplitN(body, ";", 6)
	if len(fields) < 6 || len(fields[1]) != 1 || fields[3] != "berth="+token {
		return marker{}, false
	}
	m = marker{kind: fields[1][0], shell: strings.Clone(clip(fields[4], maxLabel))}
	if status, err := strconv.Atoi(fields[2]); err == nil {
		m.status = &status
	}
	m.directory, m.command, _ = strings.Cut(fields[5], "\t")
	m.command = strings.ReplaceAll(m.command, "\r", "") // the terminal adds one to each newline
	return m, true
}
