// Package flush writes something that many goroutines change, without a lock held across the write.
package flush

import (
	"context"
	"sync"
)

// Writer runs its write function once at a time. Callers who come during one write share the next.
type Writer struct {
	write func() error

	mu      sync.Mutex
	running bool
	// next is the round that callers join. It has not begun.
	next *round
}

type round struct {
	done chan struct{}
	err  error
}

// NewWriter takes a function that looks up the present state, and writes that.
func NewWriter(write func() error) *Writer { return &Writer{write: write} }

// Flush returns the result of a write that began after the call, and so has the caller's change.
func (w *Writer) Flush() error {
	r := w.join()
	<-r.done
	return r.err
}

// FlushContext is Flush, which stops waiting when ctx ends. The write goes on.
func (w *Writer) FlushContext(ctx context.Context) error {
	r := w.join()
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Request is Flush for a change that may be lost. It does not wait.
func (w *Writer) Request() { w.join() }

func (w *Writer) join() *round {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.next == nil {
		w.next = &round{done: make(chan struct{})}
	}
	if !w.running {
		w.running = true
		go w.drain() // it ends with the last write
	}
	return w.next
}

func (w *Writer) drain() {
	for r := w.take(); r != nil; r = w.take() {
		r.err = w.write()
		close(r.done)
	}
}

func (w *Writer) take() *round {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := w.next
	w.next, w.running = nil, r != nil
	return r
}
