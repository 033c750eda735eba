package console

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/backend"
)

const (
	ctrlC, ctrlD, ctrlU = 3, 4, 21
	// typeAhead is how many reads are kept for whoever reads next, while only Ctrl-C is looked for.
	typeAhead = 64
	maxTyped  = 64 << 10
)

var errTooLong = errors.New("more than 64 KiB was typed; send it on standard input, without a terminal")

// Interruptible returns a context that a signal ends too, until stop is called or a Target is bound.
// After Ctrl-C or SIGINT its cause is backend.ErrInterrupted. Other keys are kept for Read.
func (c *Console) Interruptible(parent context.Context) (ctx context.Context, stop func()) {
	ctx, interrupt := context.WithCancelCause(parent)
	outer := c.swapInterrupt(interrupt)
	if c.Terminal() != nil {
		c.Keys()
	}
	return ctx, func() {
		c.swapInterrupt(outer)
		interrupt(nil)
	}
}

func (c *Console) swapInterrupt(next context.CancelCauseFunc) (previous context.CancelCauseFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	previous, c.interrupt = c.interrupt, next
	return previous
}

// Keys returns the input as it comes. It is closed at the end.
func (c *Console) Keys() <-chan []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.keys == nil {
		c.keys = make(chan []byte, typeAhead)
		c.Go(c.readKeys)
	}
	return c.keys
}

func (c *Console) readKeys() {
	defer close(c.keys)
	buffer := make([]byte, 1024)
	for {
		n, err := c.In.Read(buffer)
		if keys := buffer[:n]; n > 0 && !c.interrupts(keys) {
			select {
			case c.keys <- bytes.Clone(keys):
			case <-c.Connected.Done():
				return
			}
		}
		if err != nil {
			return
		}
	}
}

func (c *Console) interrupts(keys []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.terminal == nil || c.target != nil || c.interrupt == nil || bytes.IndexByte(keys, ctrlC) < 0 {
		return false
	}
	c.interrupt(backend.ErrInterrupted)
	return true
}

// Read returns the client's input as it is.
func (c *Console) Read(p []byte) (int, error) {
	keys := c.keysIfStarted()
	if keys == nil {
		return c.In.Read(p)
	}
	if len(c.unread) == 0 {
		c.unread = <-keys
		if c.unread == nil {
			return 0, io.EOF
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// Peek returns the input that has come, and leaves it for Read. It returns at the input's end, which whole
// reports, or else once it has more than limit bytes or has waited for patience.
func (c *Console) Peek(ctx context.Context, limit int, patience time.Duration) (input []byte, whole bool) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for keys := c.Keys(); len(c.unread) <= limit; {
		select {
		case more, open := <-keys:
			if !open {
				return c.unread, true
			}
			c.unread = append(c.unread, more...)
		case <-ctx.Done():
			return c.unread, false
		}
	}
	return c.unread, false
}

func (c *Console) keysIfStarted() <-chan []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.keys
}

// Input is the standard input of one of berth's own commands. On a terminal,
// which has no line discipline here, that is what was typed before Ctrl-D.
func (c *Console) Input(ctx context.Context) io.Reader {
	if c.Terminal() == nil {
		return c
	}
	return &typed{read: func() ([]byte, error) { return c.edit(ctx, "\x04", io.Discard) }}
}

type typed struct {
	read func() ([]byte, error)
	text io.Reader
}

func (t *typed) Read(p []byte) (int, error) {
	if t.text == nil {
		text, err := t.read()
		if err != nil {
			return 0, err
		}
		t.text = bytes.NewReader(text)
	}
	return t.text.Read(p)
}

// ReadLine returns what is typed before Enter. It is shown only with echo, and on a terminal.
func (c *Console) ReadLine(ctx context.Context, echo bool) (string, error) {
	shown := io.Discard
	if echo && c.Terminal() != nil {
		shown = c.Err
	}
	line, err := c.edit(ctx, "\r\n", shown)
	if c.Terminal() != nil {
		_, _ = io.WriteString(c.Err, "\r\n")
	}
	return string(line), err
}

// edit collects keys up to one of ends, or the end of input.
func (c *Console) edit(ctx context.Context, ends string, echo io.Writer) (text []byte, err error) {
	erase := func() {
		_, size := utf8.DecodeLastRune(text)
		text = text[:len(text)-size]
		_, _ = io.WriteString(echo, "\b \b")
	}
	for len(text) <= maxTyped {
		var keys []byte
		select {
		case keys = <-c.Keys():
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if keys == nil {
			return text, nil
		}
		for _, key := range keys {
			switch {
			case bytes.IndexByte([]byte(ends), key) >= 0, key == ctrlD:
				return text, nil
			case key == '\b' || key == 0x7f:
				if len(text) > 0 {
					erase()
				}
			case key == ctrlU:
				for len(text) > 0 {
					erase()
				}
			default:
				text = append(text, key)
				if key >= ' ' {
					_, _ = echo.Write([]byte{key})
				}
			}
		}
	}
	return nil, errTooLong
}
