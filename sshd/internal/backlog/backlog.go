// Package backlog bounds the input that one connection can make the daemon hold.
//
// x/crypto queues each packet of a channel that nobody reads, up to a window of
// 2 MiB of payload. Tiny packets cost some fifty times their payload, and the
// queue cannot be inspected. So a Budget counts the bytes that came off the wire
// and were not seen to be consumed. When they pass the limit, it sweeps every
// queue into a compact buffer, where the true amount can be counted.
package backlog

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
)

// window is the most payload that x/crypto queues for one channel.
const window = 2 << 20

// Budget is one connection's allowance.
type Budget struct {
	limit    int64
	exceeded func()
	// unexplained is wire bytes less consumed bytes since the last sweep.
	unexplained atomic.Int64
	held        atomic.Int64

	mu     sync.Mutex
	inputs map[*Input]bool
}

// New returns a budget that calls exceeded when more than limit bytes are held.
func New(limit int64, exceeded func()) *Budget {
	return &Budget{limit: limit, exceeded: exceeded, inputs: map[*Input]bool{}}
}

// Received counts bytes from the socket.
func (b *Budget) Received(n int) {
	if b.unexplained.Add(int64(n)) <= b.limit {
		return
	}
	b.unexplained.Store(0)
	b.mu.Lock()
	defer b.mu.Unlock()
	for in := range b.inputs {
		in.sweep()
	}
}

// consumed also allows for the framing around n bytes, so that bulk uploads cause no sweep.
func (b *Budget) consumed(n int) {
	if left := b.unexplained.Add(-int64(n + n/64)); left < 0 {
		b.unexplained.Add(-left)
	}
}

// Input is a channel's input, read by one goroutine.
type Input struct {
	budget  *Budget
	channel ssh.Channel

	mu      sync.Mutex
	changed sync.Cond
	swept   bytes.Buffer
	// reading is set while Read or a sweep is inside the channel's Read.
	reading    bool
	discarding bool
	closed     bool
}

// Input puts a channel under the budget. Close it when the channel has closed.
func (b *Budget) Input(channel ssh.Channel) *Input {
	in := &Input{budget: b, channel: channel}
	in.changed.L = &in.mu
	b.mu.Lock()
	defer b.mu.Unlock()
	b.inputs[in] = true
	return in
}

func (in *Input) Read(p []byte) (int, error) {
	n, direct, err := in.readSwept(p)
	if !direct {
		return n, err
	}
	n, err = in.channel.Read(p)
	in.budget.consumed(n)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.reading = false
	return n, err
}

// readSwept reads what a sweep has collected. If there is nothing, it sets reading, and the caller reads the channel directly.
func (in *Input) readSwept(p []byte) (n int, direct bool, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.reading && in.swept.Len() == 0 {
		in.changed.Wait()
	}
	if in.closed {
		return 0, false, io.EOF
	}
	if in.swept.Len() > 0 {
		n, _ = in.swept.Read(p)
		in.budget.held.Add(-int64(n))
		if in.swept.Len() == 0 {
			in.swept = bytes.Buffer{}
		}
		return n, false, nil
	}
	in.reading = true
	return 0, true, nil
}

// sweep empties the channel's queues. Its goroutines end with the next data, or with the channel.
func (in *Input) sweep() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.discarding { // a client has no business sending on the stderr stream
		in.discarding = true
		go func() {
			_, _ = io.Copy(io.Discard, in.channel.Stderr())
			in.mu.Lock()
			defer in.mu.Unlock()
			in.discarding = false
		}()
	}
	if !in.reading { // else the queue is empty
		in.reading = true
		go in.collect()
	}
}

func (in *Input) collect() {
	queued := make([]byte, window)
	n, _ := in.channel.Read(queued) // an end of input shows again at the next Read
	if over := in.keep(queued[:n]); over {
		in.budget.exceeded()
	}
}

// keep ends a sweep, and reports whether its data have passed the limit.
func (in *Input) keep(data []byte) (over bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.closed {
		in.swept.Write(data)
		over = in.budget.held.Add(int64(len(data))) > in.budget.limit
	}
	in.reading = false
	in.changed.Broadcast()
	return over
}

func (b *Budget) forget(in *Input) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.inputs, in)
}

// Close gives back what the input holds.
func (in *Input) Close() {
	in.budget.forget(in)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	in.budget.held.Add(-int64(in.swept.Len()))
	in.swept = bytes.Buffer{}
}
