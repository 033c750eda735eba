package redact

import "io"

// A Writer redacts what passes through it. It is not safe for concurrent use.
type Writer struct {
	set     *Set
	w       io.Writer
	held    []byte
	out     []byte
	changed bool
}

// NewWriter returns a Writer to w. Call Flush at the end of the output.
func (s *Set) NewWriter(w io.Writer) *Writer {
	return &Writer{set: s, w: w}
}

// Write passes p on in at most one write, but for any last bytes that could
// begin a secret.
func (w *Writer) Write(p []byte) (int, error) {
	if err := w.pass(p, false); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Flush releases the bytes that are held back.
func (w *Writer) Flush() error { return w.pass(nil, true) }

// Changed reports whether anything has been replaced.
func (w *Writer) Changed() bool { return w.changed }

func (w *Writer) pass(src []byte, final bool) (err error) {
	if len(w.held) > 0 {
		w.held = append(w.held, src...)
		src = w.held
	}
	out, rest, held := w.set.replace(w.out[:0], src, final)
	if len(out) > 0 {
		out = append(out, rest...)
		w.out, w.changed, rest = out, true, out
	}
	if len(rest) > 0 {
		var n int
		if n, err = w.w.Write(rest); err == nil && n < len(rest) {
			err = io.ErrShortWrite
		}
	}
	w.held = append(w.held[:0], src[len(src)-held:]...)
	return err
}
