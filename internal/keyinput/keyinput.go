// Package keyinput sorts what a client's terminal sends. Besides keys for the program, that can be
// berth's own detach key, or the answer to a question that another client's terminal has answered already.
package keyinput

import (
	"bytes"
	"time"

	"github.com/berth-ssh/berth/internal/escape"
)

const (
	// A sequence that is cut off waits for its rest. Its first two bytes may also be a whole key,
	// Escape or Alt with another, so those wait no longer than a person would notice.
	keyPatience      = 25 * time.Millisecond
	sequencePatience = 500 * time.Millisecond
	// maxHeld bounds a sequence that waits. An answer with the clipboard can be long.
	maxHeld = 1 << 20
)

// Filter is for one client. One goroutine at a time gives it input.
type Filter struct {
	// Detaches says that Ctrl-\ is berth's key, and not the program's.
	Detaches bool
	Answers  *Answers

	held []byte
}

// Take returns the part of the input that is for the program, up to the detach key if there is one.
func (f *Filter) Take(input []byte) (keys []byte, detach bool) {
	if f.held != nil {
		input, f.held = append(f.held, input...), nil
	}
	expecting := f.Answers.expecting()
	if !f.Detaches && !expecting {
		return input, false
	}
	for len(input) > 0 {
		n, whole := next(input, expecting)
		piece := input[:n]
		switch {
		case !whole && n <= maxHeld:
			f.held = bytes.Clone(piece)
		case f.Detaches && isDetachKey(piece):
			return keys, true
		case !whole || !f.Answers.repeats(piece):
			keys = append(keys, piece...)
		}
		input = input[n:]
	}
	return keys, false
}

// Holding returns how long to wait for more input before a Flush, or 0 if nothing is held back.
func (f *Filter) Holding() time.Duration {
	switch n := len(f.held); {
	case n == 0:
		return 0
	case n <= 2:
		return keyPatience
	}
	return sequencePatience
}

// Flush gives up on the rest of a sequence, and returns its start.
func (f *Filter) Flush() (keys []byte) {
	keys, f.held = f.held, nil
	return keys
}

// next measures the first piece of input: a sequence, or else one byte. Only answers come as control strings.
func next(input []byte, withStrings bool) (n int, whole bool) {
	switch {
	case input[0] != escape.ESC:
		return 1, true
	case len(input) == 1:
		return 1, false
	case input[1] == '[':
		for n = 2; n < len(input) && input[n] >= ' ' && input[n] < '@'; {
			n++
		}
		if n < len(input) && input[n] >= '@' {
			return n + 1, true
		}
		return n, n < len(input)
	case withStrings && bytes.IndexByte([]byte("]P_"), input[1]) >= 0:
		return stringLength(input)
	}
	return 1, true
}

// stringLength finds the BEL or ST that ends a control string. Any other control shows that it was typed keys.
func stringLength(input []byte) (n int, whole bool) {
	for n = 2; n < len(input) && input[n] >= ' '; {
		n++
	}
	switch rest := input[n:]; {
	case len(rest) == 0 || string(rest) == "\x1b":
		return len(input), false
	case rest[0] == escape.BEL:
		return n + 1, true
	case bytes.HasPrefix(rest, []byte("\x1b\\")):
		return n + 2, true
	}
	return 1, true
}
