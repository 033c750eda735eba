package link

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

const (
	// blockSize is the unit in which bytes are kept until the other end has them.
	blockSize = 32 << 10
	// maxFrame is the most that goes out in one write.
	maxFrame = 8 * blockSize
	// ackAfter is how much may arrive before the other end is told, if nothing else goes its way.
	ackAfter = 256 << 10
	// maxUnacked bounds what an end that acknowledges nothing can make the other keep.
	maxUnacked = 64 << 20
	// A frame is the count of bytes received so far, its own length, and its bytes. With the length goodbye, it ends the link.
	frameHeader = 12
	goodbye     = 1<<32 - 1
	// farewell is how long Close waits for the last bytes to go out.
	farewell = 250 * time.Millisecond
)

var (
	blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

	errOutOfStep = errors.New("the other end claims bytes that it was not sent")
)

// carrier is one connection under a wire. What is written to it goes out at Flush. Close does not wait.
type carrier interface {
	io.ReadWriteCloser
	Flush() error
}

// wire is a stream of bytes that outlasts the connections under it. When one breaks, reads wait and writes are kept.
// The next goes on from where each end had got to, so nothing is lost or repeated.
type wire struct {
	// reading is held during a read of the carrier, and guards unread, the rest of the present frame.
	reading sync.Mutex
	unread  int
	// sending counts the goroutine that writes to the carrier.
	sending sync.WaitGroup

	mu      sync.Mutex
	changed sync.Cond
	carrier carrier
	// broken is closed while there is no carrier.
	broken chan struct{}
	// kept has the bytes from the offset first up to written. The other end has those up to acked.
	kept                  []*[blockSize]byte
	first, acked, written int64
	// received counts the bytes that Read has returned.
	received int64
	// ackDue asks for a frame, even an empty one.
	ackDue          bool
	closing, closed bool
}

func newWire() *wire {
	w := &wire{broken: make(chan struct{})}
	w.changed.L = &w.mu
	close(w.broken)
	return w
}

func (w *wire) change(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
	w.changed.Broadcast()
}

// state returns a channel that is closed once the present carrier has broken, and whether the wire has ended.
func (w *wire) state() (broken <-chan struct{}, closed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.broken, w.closed
}

// drop gives up a carrier, or with nil whichever there is.
func (w *wire) drop(c carrier) {
	w.change(func() {
		if w.carrier != nil && (c == nil || c == w.carrier) {
			w.carrier.Close()
			w.carrier = nil
			close(w.broken)
		}
	})
}

// detach gives up the carrier, and returns how many bytes have arrived. One goroutine at a time may call it and attach.
func (w *wire) detach() (received int64) {
	w.drop(nil)
	w.sending.Wait()
	w.reading.Lock()
	defer w.reading.Unlock()
	w.unread = 0
	w.change(func() { received = w.received })
	return received
}

// attach goes on over a new carrier, whose other end has received so many bytes.
func (w *wire) attach(c carrier, theirs int64) (err error) {
	w.change(func() {
		err = w.acknowledge(theirs)
		if w.closing {
			err = net.ErrClosed
		}
		if err == nil {
			w.carrier, w.broken = c, make(chan struct{})
			w.sending.Go(func() { w.send(c, theirs) })
		}
	})
	return err
}

// acknowledge is called with w.mu held.
func (w *wire) acknowledge(theirs int64) error {
	if theirs < w.acked || theirs > w.written {
		return errOutOfStep
	}
	w.acked = theirs
	return nil
}

func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.written-w.acked > maxUnacked && !w.closing {
		w.changed.Wait()
	}
	if w.closing {
		return 0, net.ErrClosed
	}
	for rest := p; len(rest) > 0; {
		at := w.written % blockSize
		if at == 0 {
			w.kept = append(w.kept, blocks.Get().(*[blockSize]byte))
		}
		n := copy(w.kept[len(w.kept)-1][at:], rest)
		rest, w.written = rest[n:], w.written+int64(n)
	}
	w.changed.Broadcast()
	return len(p), nil
}

// send writes frames, from an offset on, for as long as c is the carrier.
func (w *wire) send(c carrier, from int64) {
	defer w.drop(c)
	var pieces [][]byte
	for {
		var header [frameHeader]byte
		var length uint32
		var ok bool
		pieces, length, ok = w.nextFrame(c, from, header[:], pieces[:0])
		if !ok {
			return
		}
		for _, piece := range pieces {
			_, _ = c.Write(piece) // Flush fails then too
		}
		if c.Flush() != nil || length == goodbye {
			return
		}
		from += int64(length)
	}
}

// nextFrame waits until there is something to send. Only the sender frees blocks, so those of a frame stay while it is written.
func (w *wire) nextFrame(c carrier, from int64, header []byte, pieces [][]byte) (_ [][]byte, length uint32, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for {
		for ; w.first+blockSize <= min(w.acked, from); w.first += blockSize {
			blocks.Put(w.kept[0])
			w.kept[0], w.kept = nil, w.kept[1:]
		}
		if w.carrier != c {
			return nil, 0, false
		}
		if from < w.written || w.ackDue || w.closing {
			break
		}
		w.changed.Wait()
	}
	to := min(w.written, from+maxFrame)
	length, w.ackDue = uint32(to-from), false
	if length == 0 && w.closing {
		length = goodbye
	}
	binary.BigEndian.PutUint64(header, uint64(w.received))
	binary.BigEndian.PutUint32(header[8:], length)
	pieces = append(pieces, header)
	for from < to {
		piece := w.kept[(from-w.first)/blockSize][from%blockSize:]
		piece = piece[:min(int64(len(piece)), to-from)]
		pieces, from = append(pieces, piece), from+int64(len(piece))
	}
	return pieces, length, true
}

func (w *wire) Read(p []byte) (int, error) {
	for {
		c := w.awaitCarrier()
		if c == nil {
			return 0, io.EOF
		}
		n, err := w.readFrom(c, p)
		if err != nil {
			w.drop(c)
		}
		if n > 0 {
			return n, nil
		}
	}
}

// awaitCarrier returns nil once the wire has ended.
func (w *wire) awaitCarrier() carrier {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.carrier == nil && !w.closed {
		w.changed.Wait()
	}
	return w.carrier
}

func (w *wire) readFrom(c carrier, p []byte) (n int, err error) {
	w.reading.Lock()
	defer w.reading.Unlock()
	if w.presentCarrier() != c { // it was detached meanwhile, and what it still holds has not been counted
		return 0, net.ErrClosed
	}
	if w.unread == 0 {
		return 0, w.readHeader(c)
	}
	n, err = c.Read(p[:min(len(p), w.unread)])
	w.unread -= n
	w.mu.Lock()
	defer w.mu.Unlock()
	if (w.received+int64(n))/ackAfter > w.received/ackAfter {
		w.ackDue = true
		w.changed.Broadcast()
	}
	w.received += int64(n)
	return n, err
}

func (w *wire) presentCarrier() carrier {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.carrier
}

func (w *wire) readHeader(c carrier) (err error) {
	var header [frameHeader]byte
	if _, err := io.ReadFull(c, header[:]); err != nil {
		return err
	}
	length := binary.BigEndian.Uint32(header[8:])
	w.unread = int(length)
	w.change(func() {
		err = w.acknowledge(int64(binary.BigEndian.Uint64(header[:])))
		if length == goodbye {
			err = io.EOF
		}
		if err != nil {
			w.closing, w.closed = true, true
		}
	})
	return err
}

// Close ends the wire, and tells the other end if it can.
func (w *wire) Close() error {
	w.change(func() { w.closing = true })
	broken, _ := w.state()
	select {
	case <-broken:
	case <-time.After(farewell):
	}
	w.change(func() { w.closed = true })
	w.drop(nil)
	return nil
}
