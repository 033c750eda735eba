package journal

import (
	"bytes"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/terminal"
)

// Tail keeps the end of what is written to it. The zero value is ready, and it is safe for concurrent use.
// Write redacted output to it: a secret that has lost its beginning is no longer recognised.
type Tail struct {
	mu     sync.Mutex
	output window
}

// Write never fails.
func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.output.write(p, tailWindow)
	return len(p), nil
}

// String returns the end of the output as plain text, without its last line breaks.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return clipFront(strings.TrimRight(t.output.plain(), "\n"), maxTail)
}

// window is the last bytes of a stream.
type window struct {
	bytes []byte
	cut   bool
}

func (w *window) write(p []byte, size int) {
	if over := len(w.bytes) + len(p) - size; over > 0 {
		w.cut = true
		w.bytes = w.bytes[:copy(w.bytes, w.bytes[min(over, len(w.bytes)):])]
		p = p[max(0, len(p)-size):]
	}
	w.bytes = append(w.bytes, p...)
}

func (w *window) plain() string {
	if !w.cut {
		return string(terminal.Plain(w.bytes))
	}
	// The cut may have fallen inside a character or an escape sequence. The next line is a safe start.
	kept := w.bytes
	kept = kept[bytes.IndexByte(kept[:len(kept)/2], '\n')+1:]
	for len(kept) > 0 && !utf8.RuneStart(kept[0]) {
		kept = kept[1:]
	}
	return ellipsis + string(terminal.Plain(kept))
}
