package intercept

import (
	"errors"
	"io"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/redact"
)

const (
	// maxForm is the longest spelling of a value: every byte as \u00XX.
	maxForm = 6 * credential.MaxValue
	// chunk is how much is read at once, behind what is held back.
	chunk = 64 << 10
	// quiet is how long the end of a piece waits for the next, if it could be the start of a value.
	quiet = 20 * time.Millisecond
)

var buffers = sync.Pool{New: func() any { return new([maxForm + chunk]byte) }}

// masker passes a stream on with the values masked, wherever the stream is cut.
//
// An event may end in what could begin a value, and must still arrive. So once the stream is quiet, such an end is let go if it
// is too short to matter. It is remembered, and if the rest of the value does follow, that is masked.
type masker struct {
	to  io.Writer
	set func() *redact.Set

	// mu is held while the stream is written to.
	mu sync.Mutex
	// held is the end that could begin a value. The first sent bytes of it have been let go.
	held []byte
	sent int
	err  error
}

func copyMasked(to io.Writer, from io.Reader, set func() *redact.Set) error {
	buffer := buffers.Get().(*[maxForm + chunk]byte)
	defer buffers.Put(buffer)
	m := &masker{to: to, set: set}
	for held := 0; ; {
		var timer *time.Timer
		if held > 0 {
			timer = time.AfterFunc(quiet, m.letGo)
		}
		n, readErr := from.Read(buffer[held : held+chunk])
		if timer != nil {
			timer.Stop()
		}
		var err error
		if held, err = m.pass(buffer[:held+n], readErr); err != nil || errors.Is(readErr, io.EOF) {
			return err
		}
	}
}

// pass takes what was held back and what has been read behind it. It moves what it holds back now to the start of text.
func (m *masker) pass(text []byte, readErr error) (held int, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if readErr != nil && !errors.Is(readErr, io.EOF) {
		m.err = readErr
	}
	held = m.set().Mask(text, readErr != nil)
	ready := len(text) - held
	if m.err == nil && ready > m.sent {
		_, m.err = m.to.Write(text[m.sent:ready])
	}
	m.held, m.sent = text[:copy(text, text[ready:])], max(0, m.sent-ready)
	if m.err != nil {
		m.held = nil // a timer that has fired must not write any more
	}
	return held, m.err
}

func (m *masker) letGo() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.held) > m.sent && m.set().IsSlight(m.held) {
		_, m.err = m.to.Write(m.held[m.sent:])
		m.sent = len(m.held)
	}
}
