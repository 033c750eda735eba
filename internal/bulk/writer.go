package bulk

import (
	"io"
	"sync"
)

// Writer joins large writes, and sends them while its user prepares the next.
// A small one that finds nothing waiting goes out at once. An error may show only at a later Write.
type Writer struct {
	to io.Writer

	mu      sync.Mutex
	changed sync.Cond
	waiting *[Size]byte
	length  int
	sending bool
	err     error
}

// NewWriter returns a Writer for one goroutine at a time. To end it early, make to fail.
func NewWriter(to io.Writer) *Writer {
	w := &Writer{to: to}
	w.changed.L = &w.mu
	return w
}

func (w *Writer) Write(p []byte) (written int, err error) {
	w.mu.Lock()
	if !w.sending && w.err == nil && len(p) < small {
		w.mu.Unlock()
		return w.to.Write(p)
	}
	defer w.mu.Unlock()
	for written < len(p) && w.err == nil {
		if w.length == Size {
			w.changed.Wait()
			continue
		}
		if w.waiting == nil {
			w.waiting = Borrow()
		}
		n := copy(w.waiting[w.length:], p[written:])
		w.length, written = w.length+n, written+n
		if !w.sending {
			w.sending = true
			go w.send()
		}
	}
	return written, w.err
}

func (w *Writer) send() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.waiting != nil {
		buffer, length, err := w.waiting, w.length, w.err
		w.waiting, w.length = nil, 0
		w.changed.Signal()
		w.mu.Unlock()
		if err == nil {
			_, err = w.to.Write(buffer[:length])
		}
		Return(buffer)
		w.mu.Lock()
		w.err = err
	}
	w.sending = false
	w.changed.Signal()
}
