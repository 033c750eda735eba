package journal

import (
	"bytes"
	"strconv"
	"strings"
)

const (
	esc = 0x1b
	bel = 0x07

	markerPrefix = "\x1b]133;"
	maxModes     = 32 // the length of a sequence that sets private modes
)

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

// listener takes what a scanner finds, in order.
type listener interface {
	text(p []byte)
	marker(m marker)
	alternateScreen(on bool)
}

// scanner picks the shell's markers and changes of screen out of a terminal's output. Everything else is text.
type scanner struct {
	signature string // what follows the status in a marker of ours; "" if none is
	held      []byte // may be the beginning of something to pick out
	body      []byte // a marker so far, from its kind on
	length    int    // of that marker, of which body may have only the beginning; 0 outside one
}

type finding int

const (
	foundNothing finding = iota
	foundTooLittle
	foundMarker
	foundAlternate
	foundMain
)

func (s *scanner) scan(p []byte, to listener) {
	for len(p) > 0 {
		switch {
		case s.length > 0:
			p = s.inMarker(p, to)
		case len(s.held) > 0:
			p = s.afterHeld(p, to)
		default:
			p = s.inText(p, to)
		}
	}
}

func (s *scanner) inText(p []byte, to listener) []byte {
	for at := 0; ; at++ {
		next := bytes.IndexByte(p[at:], esc)
		if next < 0 {
			to.text(p)
			return nil
		}
		at += next
		if at+2 < len(p) && p[at+1] == '[' && p[at+2] != '?' { // colours, which are most of all sequences
			continue
		}
		if found, size := s.classify(p[at:]); found != foundNothing {
			to.text(p[:at])
			s.act(found, p[at:at+size], to)
			return p[at+size:]
		}
	}
}

func (s *scanner) afterHeld(p []byte, to listener) []byte {
	held := s.held
	joined := append(held, p[:min(len(p), maxModes+len(s.signature))]...) //nolint:gocritic // held keeps its length
	s.held = joined[:0]
	found, size := s.classify(joined)
	if found == foundNothing {
		to.text(held)
		return p
	}
	s.act(found, joined[:size], to)
	return p[size-len(held):]
}

func (s *scanner) act(found finding, sequence []byte, to listener) {
	switch found {
	case foundTooLittle:
		s.held = append(s.held, sequence...)
	case foundMarker:
		s.body, s.length = bytes.Clone(sequence[len(markerPrefix):]), len(sequence)
	default:
		to.alternateScreen(found == foundAlternate)
	}
}

// classify says what p, which starts with ESC, begins with, and how long that is.
func (s *scanner) classify(p []byte) (finding, int) {
	switch {
	case len(p) == 1, len(p) == 2 && p[1] == '[':
		return foundTooLittle, len(p)
	case p[1] == 'c': // a full reset
		return foundMain, 2
	case p[1] == '[' && p[2] == '?':
		return classifyModes(p)
	case p[1] == ']' && s.signature != "":
		return s.classifyMarker(p)
	}
	return foundNothing, 0
}

func classifyModes(p []byte) (finding, int) {
	for i := 3; i < maxModes; i++ {
		switch {
		case i == len(p):
			return foundTooLittle, i
		case isDigit(p[i]) || p[i] == ';':
			continue
		case p[i] == 'h' && namesAlternate(p[3:i]):
			return foundAlternate, i + 1
		case p[i] == 'l' && namesAlternate(p[3:i]):
			return foundMain, i + 1
		}
		break
	}
	return foundNothing, 0
}

func namesAlternate(modes []byte) bool {
	for mode := range bytes.SplitSeq(modes, []byte{';'}) {
		switch string(mode) {
		case "47", "1047", "1049":
			return true
		}
	}
	return false
}

// classifyMarker finds a marker's beginning, up to the end of the signature.
func (s *scanner) classifyMarker(p []byte) (finding, int) {
	at := len(markerPrefix)
	if !agrees(p, markerPrefix) || len(p) > at && p[at] < 'A' || len(p) > at+1 && p[at+1] != ';' {
		return foundNothing, 0
	}
	at = min(at+2, len(p))
	for digits := 0; digits < 3 && at < len(p) && isDigit(p[at]); digits++ {
		at++
	}
	switch {
	case !agrees(p[at:], s.signature):
		return foundNothing, 0
	case len(p) < at+len(s.signature):
		return foundTooLittle, len(p)
	}
	return foundMarker, at + len(s.signature)
}

// agrees reports whether p and text are the same as far as both go.
func agrees(p []byte, text string) bool {
	size := min(len(p), len(text))
	return string(p[:size]) == text[:size]
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func (s *scanner) inMarker(p []byte, to listener) []byte {
	end := 0
	for end < len(p) && p[end] != bel && p[end] != esc && s.length+end < maxMarker {
		end++
	}
	s.length += end
	s.body = append(s.body, p[:max(0, min(end, maxTyped-len(s.body)))]...)
	if end == len(p) {
		return nil
	}
	body := string(s.body)
	s.body, s.length = nil, 0
	if p[end] != bel { // it was interrupted
		return p[end:]
	}
	to.marker(parseMarker(body, s.signature))
	return p[end+1:]
}

func parseMarker(body, signature string) marker {
	m := marker{kind: body[0]}
	status, rest, _ := strings.Cut(body[2:], signature)
	if code, err := strconv.Atoi(status); err == nil {
		m.status = &code
	}
	shell, rest, _ := strings.Cut(rest, ";")
	m.shell = strings.Clone(clip(shell, maxLabel))
	m.directory, m.command, _ = strings.Cut(rest, "\t")
	m.command = strings.ReplaceAll(m.command, "\r", "") // the terminal adds one to each newline
	return m
}
