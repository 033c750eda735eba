// Package escape splits what goes to or comes from a terminal into characters and escape sequences.
// It follows ECMA-48 as a UTF-8 xterm does, so C1 controls mean nothing.
package escape

import (
	"bytes"
	"unicode/utf8"
)

// The control characters that bear on sequences.
const (
	BEL = 0x07
	CAN = 0x18
	SUB = 0x1a
	ESC = 0x1b
	DEL = 0x7f
)

// maxSequence bounds a control sequence. A longer one comes out as one that means nothing.
const maxSequence = 256

// A Dialect says what kind of stream is parsed.
type Dialect uint8

const (
	// Output is read as a terminal reads it.
	Output Dialect = iota
	// Log is output that is read as text. A newline ends any sequence, and BEL any string:
	// a stray ESC ] must not hide everything after it.
	Log
	// Keys is what a terminal sends. Any control ends a sequence, so Enter after a lone Escape is still Enter.
	// ESC O takes one more byte, and ESC with any other character but [ and ] is that key with Alt.
	Keys
)

// A Kind says what a Token is.
type Kind uint8

// The kinds of token.
const (
	None        Kind = iota // the input ended inside a character or a sequence
	ASCII                   // a run of printable ASCII
	Unicode                 // one character beyond ASCII, or bytes that are no UTF-8
	Control                 // one C0 control or DEL, which may come from inside a sequence
	Escape                  // ESC, any intermediates and a final byte
	CSI                     // ESC [, any parameters and a final byte
	StringStart             // what opens a control string, such as ESC ]
	StringPart              // some of that string, which may be of any length
	StringEnd               // BEL, or no bytes if something else ends the string, as the ESC of ST does
)

// A Token is one piece of a stream.
type Token struct {
	Kind  Kind
	Bytes []byte // valid until the parser's next call
}

// Final returns the token's last byte, which for a sequence names its function.
func (t Token) Final() byte { return t.Bytes[len(t.Bytes)-1] }

type state uint8

const (
	ground state = iota
	inCharacter
	inEscape
	inCSI
	inOSC    // up to BEL or ST
	inString // DCS, SOS, PM or APC, up to ST
)

// A Parser reads one stream, which may be cut anywhere. The zero value reads Output.
type Parser struct {
	Dialect Dialect
	state   state
	pending []byte // the character or sequence so far
}

// Idle reports whether the parser is outside any character or sequence.
func (p *Parser) Idle() bool { return p.state == ground }

// Pending returns bytes that put another parser where this one is, inside a
// character or a sequence. A control string comes back as one that means nothing.
func (p *Parser) Pending() []byte {
	switch p.state {
	case ground:
		return nil
	case inOSC:
		return []byte("\x1b]99999;")
	case inString:
		return []byte("\x1b^")
	}
	return p.pending
}

// SkipText returns how many bytes at the start of in come before any sequence.
// A caller that wants only sequences need not give those to Next.
func (p *Parser) SkipText(in []byte) int {
	if p.state != ground {
		return 0
	}
	if n := bytes.IndexByte(in, ESC); n >= 0 {
		return n
	}
	return len(in)
}

// Next returns the next token, and how many bytes it took of in, which must not be empty.
// The token is None, too, where a sequence is broken off. The caller goes on until in is used up.
func (p *Parser) Next(in []byte) (token Token, n int) {
	if p.state == ground {
		if in[0] != ESC {
			return p.text(in)
		}
		if n := wholeCSI(in); n > 0 {
			return Token{CSI, in[:n]}, n
		}
		p.state, p.pending, n = inEscape, append(p.pending[:0], ESC), 1
	}
	for n < len(in) && token.Kind == None && p.state != ground {
		var size int
		switch b := in[n]; {
		case p.state == inCharacter:
			token, size = p.character(b)
		case p.state == inOSC || p.state == inString:
			token, size = p.controlString(in[n:])
		case p.interrupts(b):
			p.state = ground
		case p.state == inEscape && p.Dialect == Keys:
			token, size = p.key(b), 1
		case b > DEL:
			p.state = ground
		case b < ' ' || b == DEL:
			token, size = Token{Control, in[n : n+1]}, 1
		case p.state == inEscape:
			token, size = p.escape(b), 1
		default:
			token, size = p.csi(in[n:])
		}
		n += size
	}
	return token, n
}

// wholeCSI returns the length of the control sequence that in starts with, if it is there in one piece, or else 0.
// Nearly all are, and copying them would slow coloured output down.
func wholeCSI(in []byte) int {
	if len(in) < 3 || in[1] != '[' {
		return 0
	}
	n := 2
	for n < len(in) && isParameter(in[n]) {
		n++
	}
	if n == len(in) || n > maxSequence || !isFinal(in[n]) {
		return 0
	}
	return n + 1
}

// isParameter includes the intermediates.
func isParameter(b byte) bool { return b >= ' ' && b < '@' }

func isFinal(b byte) bool { return b >= '@' && b < DEL }

// interrupts reports whether b ends a sequence or a string without being a part of it.
func (p *Parser) interrupts(b byte) bool {
	return b < ' ' && (b == ESC || b == CAN || b == SUB || p.Dialect == Keys || p.Dialect == Log && b == '\n')
}

// finish returns the character or sequence that has been collected.
func (p *Parser) finish(kind Kind) Token {
	p.state = ground
	return Token{kind, p.pending}
}

func (p *Parser) text(in []byte) (Token, int) {
	n := 0
	for n < len(in) && in[n] >= ' ' && in[n] < DEL {
		n++
	}
	switch {
	case n > 0:
		return Token{ASCII, in[:n]}, n
	case in[0] <= DEL:
		return Token{Control, in[:1]}, 1
	case utf8.FullRune(in):
		_, n = utf8.DecodeRune(in)
		return Token{Unicode, in[:n]}, n
	}
	p.state, p.pending = inCharacter, append(p.pending[:0], in...)
	return Token{}, len(in)
}

func (p *Parser) character(b byte) (Token, int) {
	p.pending = append(p.pending, b)
	if !utf8.FullRune(p.pending) {
		return Token{}, 1
	}
	if utf8.Valid(p.pending) {
		return p.finish(Unicode), 1
	}
	p.pending = p.pending[:len(p.pending)-1] // b begins something else
	return p.finish(Unicode), 0
}

func (p *Parser) escape(b byte) Token {
	if b < '0' && len(p.pending) == 3 { // none with even two intermediates is known
		return Token{}
	}
	bare := len(p.pending) == 1
	p.pending = append(p.pending, b)
	switch {
	case b < '0':
		return Token{}
	case bare && b == '[':
		p.state = inCSI
		return Token{}
	case bare && b == ']':
		p.state = inOSC
		return Token{StringStart, p.pending}
	case bare && (b == 'P' || b == 'X' || b == '^' || b == '_' || b == 'k'): // k is the window title of screen and tmux
		p.state = inString
		return Token{StringStart, p.pending}
	}
	return p.finish(Escape)
}

// key is escape for Keys.
func (p *Parser) key(b byte) Token {
	if len(p.pending) == 1 && (b == '[' || b == ']') {
		return p.escape(b)
	}
	p.pending = append(p.pending, b)
	if string(p.pending) == "\x1bO" {
		return Token{}
	}
	return p.finish(Escape)
}

func (p *Parser) csi(in []byte) (Token, int) {
	n := 0
	for ; n < len(in) && isParameter(in[n]); n++ {
		p.pending = append(p.pending, in[n])
		if len(p.pending) > maxSequence {
			// A parameter after an intermediate makes any terminal ignore the rest.
			p.pending = append(p.pending[:2], " 0"...)
		}
	}
	if n == len(in) || !isFinal(in[n]) {
		return Token{}, n
	}
	p.pending = append(p.pending, in[n])
	return p.finish(CSI), n + 1
}

func (p *Parser) controlString(in []byte) (Token, int) {
	endsAtBEL := p.state == inOSC || p.Dialect == Log
	n := 0
	for n < len(in) && !p.interrupts(in[n]) && (in[n] != BEL || !endsAtBEL) {
		n++
	}
	if n > 0 {
		return Token{StringPart, in[:n]}, n
	}
	p.state = ground
	if in[0] == BEL {
		return Token{StringEnd, in[:1]}, 1
	}
	return Token{Kind: StringEnd}, 0
}
