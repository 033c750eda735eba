// Package bulk moves streams that are mostly idle and sometimes very fast. It
// waits with a small buffer, and borrows a large one while data keeps coming.
package bulk

import (
	"errors"
	"io"
	"sync"
)

const (
	small = 2 << 10
	// Size is sixteen SSH packets, and a quarter of a channel's window.
	Size = 512 << 10
)

var buffers = sync.Pool{New: func() any { return new([Size]byte) }}

// Borrow returns a buffer for Return.
func Borrow() *[Size]byte { return buffers.Get().(*[Size]byte) }

// Return takes a buffer back. It may be nil.
func Return(buffer *[Size]byte) {
	if buffer != nil {
		buffers.Put(buffer)
	}
}

// Copy is io.Copy.
func Copy(to io.Writer, from io.Reader) error {
	idle := make([]byte, small)
	var large *[Size]byte
	defer func() { Return(large) }()
	for buffer := idle; ; {
		n, err := from.Read(buffer)
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return err
			}
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case n < small:
			Return(large)
			large, buffer = nil, idle
		case large == nil:
			large = Borrow()
			buffer = large[:]
		}
	}
}
