// Package shallow stops a shell parser that has recursed too far.
//
// The parser has no limit of its own, and counting brackets beforehand would take a second lexer. But it
// reads a kilobyte at a time from wherever it has got to, so the height of the stack during a read is its true depth.
package shallow

import (
	"errors"
	"io"
	"runtime"
)

// maxFrames leaves room for anything that is nested 128 deep.
const maxFrames = 8192

// ErrTooDeep is the error of a read from too deep within the parser.
var ErrTooDeep = errors.New("nested too deeply")

// Reader returns text for a parser to read.
func Reader(text string) io.Reader { return &reader{rest: text} }

type reader struct {
	rest    string
	started bool
}

func (r *reader) Read(p []byte) (int, error) {
	if r.rest == "" {
		return 0, io.EOF
	}
	var frame [1]uintptr
	if r.started && runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, ErrTooDeep
	}
	r.started = true
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
