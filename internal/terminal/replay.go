package terminal

import (
	"bytes"
	"strings"

	"github.com/berth-ssh/berth/internal/screen"
)

// maxHistory bounds the scrollback in one replay. Few terminals keep as much.
const maxHistory = 32 << 20

// model returns the screen as it is now, and the header and sizes of that moment.
func (l *Log) model() (*screen.Screen, header, []resize) {
	s := l.currentSnapshot()
	head, sizes := s.head, s.sizes
	return s.model(), head, sizes
}

// Screen returns the rendered screen as text, without trailing blanks, and the
// sequence number of the first byte that it does not reflect.
func (l *Log) Screen() (text string, next int64) {
	model, head, _ := l.model()
	return model.Text(), head.end
}

// Replay returns what an attaching client is sent: the kept scrollback as
// coloured text, then what restores the screen and its modes. What the client
// showed before is scrolled out of sight. Nothing in it makes a terminal answer.
// The output from next on continues it, and dropped bytes are no longer kept.
func (l *Log) Replay() (data []byte, next, dropped int64) {
	model, head, sizes := l.model()
	data = []byte("\x1b[0m")
	dropped, _ = head.stretch(0)
	rows := defaultRows
	if len(sizes) > 0 {
		var history *screen.History
		history, dropped = l.history(head, sizes)
		// If the switch to the alternate screen was dropped, all that is kept
		// was drawn there, and none of it is scrollback.
		if !model.Alternate() || history.Switched() {
			data = append(data, history.Bytes()...)
		}
		rows = sizes[len(sizes)-1].size.Rows
	}
	// This brings the empty line that the cursor is on to the top.
	data = append(data, "\r"+strings.Repeat("\n", rows-1)...)
	data, next = l.paint(data, model, head.end)
	return data, next, dropped
}

// history runs the kept output up to head.end through a screen of its own, for
// the lines that scroll off. It also counts the bytes that were not there.
func (l *Log) history(head header, sizes []resize) (history *screen.History, dropped int64) {
	model := screen.New(sizes[0].size.Rows, sizes[0].size.Cols)
	// A few bytes can draw a long line, so the result needs a bound of its own.
	history = model.KeepHistory(int(min(4*head.capacity+maxBacklog, maxHistory)))
	buffer := make([]byte, min(head.end, maxLockedRead))
	for at := int64(0); ; {
		for len(sizes) > 0 && sizes[0].seq <= at {
			model.Resize(sizes[0].size.Rows, sizes[0].size.Cols)
			sizes = sizes[1:]
		}
		if at == head.end {
			return history, dropped
		}
		stop := head.end
		if len(sizes) > 0 {
			stop = sizes[0].seq
		}
		n, from := l.Read(buffer, at)
		from = min(from, stop)
		kept := buffer[:min(int64(n), stop-from)]
		dropped += from - at
		torn := from > at
		at = from + int64(len(kept))
		if torn {
			kept = afterTear(kept)
		}
		model.Feed(kept)
	}
}

// afterTear drops the start of p, which may be the rest of a character or a
// sequence, up to a nearby place where that is certain to have ended.
func afterTear(p []byte) []byte {
	const nearby = 256
	if i := bytes.IndexAny(p[:min(len(p), nearby)], "\n\x1b"); i >= 0 {
		return bytes.TrimPrefix(p[i:], []byte("\n"))
	}
	return p[continuation(p):]
}

// Repaint is Replay without the scrollback, for a viewer that skips ahead from
// anywhere in the output.
func (l *Log) Repaint() (data []byte, next int64) {
	model, head, _ := l.model()
	return l.paint([]byte(screen.Interrupt), model, head.end)
}

func (l *Log) paint(data []byte, model *screen.Screen, end int64) (_ []byte, next int64) {
	data = model.Paint(screen.Wipe(data))
	// An unfinished sequence is best left for the live output to bring whole.
	pending := model.Pending()
	kept, start := make([]byte, len(pending)), end-int64(len(pending))
	if n, from := l.Read(kept, start); from == start && bytes.Equal(kept[:n], pending) {
		return data, start
	}
	return append(data, pending...), end
}

// Leave returns what undoes the modes now in force, for a client that detaches.
// It is empty if there are none.
func (l *Log) Leave() []byte {
	model, _, _ := l.model()
	return model.Leave()
}

// FullScreen reports whether a program has switched to the alternate screen.
func (l *Log) FullScreen() bool {
	model, _, _ := l.model()
	return model.Alternate()
}
