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
	if len(p) < small && w.idle() {
		return w.to.Write(p)
	}
	w.mu.Lock()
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

// Flush returns when nothing waits any more. Any goroutine may call it.
func (w *Writer) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.sending {
		w.changed.Wait()
	}
}

func (w *Writer) idle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.sending && w.err == nil
}

func (w *Writer) send() {
	var err error
	for {
		buffer, length := w.next(err)
		if buffer == nil {
			return
		}
		if err == nil {
			_, err = w.to.Write(buffer[:length])
		}
		Return(buffer)
	}
}

// next notes how the last send went, and takes what waits. If nothing does, the sending is over.
func (w *Writer) next(err error) (buffer *[Size]byte, length int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	buffer, length = w.waiting, w.length
	w.waiting, w.length = nil, 0
	w.sending, w.err = buffer != nil, err
	w.changed.Broadcast()
	return buffer, length
}
