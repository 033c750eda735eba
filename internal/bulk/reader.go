package bulk

import "io"

// Reader reads ahead while its source has much to give, and holds no buffer otherwise.
type Reader struct {
	from   io.Reader
	buffer *[Size]byte
	unread []byte
	// busy says that the last read from the source was a large one.
	busy bool
}

// NewReader returns a Reader for one goroutine at a time. from must not return bytes together with an error.
func NewReader(from io.Reader) *Reader { return &Reader{from: from} }

func (r *Reader) Read(p []byte) (n int, err error) {
	if len(r.unread) == 0 {
		if !r.busy {
			Return(r.buffer)
			r.buffer = nil
			n, err = r.from.Read(p)
			r.busy = n >= 2*small // more than any packet of a handshake
			return n, err
		}
		if r.buffer == nil {
			r.buffer = Borrow()
		}
		if n, err = r.from.Read(r.buffer[:]); err != nil {
			return 0, err
		}
		r.unread, r.busy = r.buffer[:n], n >= small
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
