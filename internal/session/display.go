package session

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/keyinput"
)

// noticeTime is how long a notice covers the top of the screen.
const noticeTime = 4 * time.Second

const copyBuffer = 32 << 10 // one SSH packet

var buffers = sync.Pool{New: func() any { return new([copyBuffer]byte) }}

// display draws a terminal for one client.
type display struct {
	*Viewer
	con     *console.Console
	mayLook func() error
	frame   Frame
	// answers is nil for a client that cannot type.
	answers *keyinput.Answers
	// replayed means that the client's screen is all the terminal's, so a repaint takes nothing of theirs away.
	replayed bool
	// covered counts the rows that notices cover, until uncover.
	covered int
	uncover time.Time
}

// show writes the output from next on, until the session is over.
func (d *display) show(ctx context.Context, next int64) error {
	for {
		d.reached(next)
		over := d.session.over()
		if d.mayLook != nil {
			if err := d.mayLook(); err != nil {
				return err
			}
		}
		if _, ended := d.session.Outcome(); ctx.Err() != nil && !ended {
			return context.Cause(ctx)
		}
		n, skipped, err := d.copy(next)
		next += n
		switch {
		case err != nil:
		case skipped:
			from := next
			next, err = d.repaint()
			d.fellBehind(next - from)
		case len(d.notices) > 0 && n < copyBuffer:
			d.notify(<-d.notices)
		case n > 0:
		case over:
			return nil
		case d.covered > 0 && !time.Now().Before(d.uncover):
			next, err = d.repaint()
		default:
			err = d.await(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// copy writes one piece of output, unless what begins at next is no longer kept.
func (d *display) copy(next int64) (written int64, skipped bool, err error) {
	if _, end := d.log.Bounds(); end == next {
		return 0, false, nil
	}
	buffer := buffers.Get().(*[copyBuffer]byte)
	defer buffers.Put(buffer)
	n, from := d.log.Read(buffer[:], next)
	if from > next {
		return 0, true, nil
	}
	if d.answers != nil {
		d.answers.Show(buffer[:n], next, d.session.keyboard.attached.Load() > 1)
	}
	n, err = d.con.Out.Write(buffer[:n])
	return int64(n), false, err
}

func (d *display) repaint() (next int64, err error) {
	screen, next := d.log.Repaint()
	d.covered, d.replayed = 0, true
	_, err = d.con.Out.Write(screen)
	return next, err
}

func (d *display) fellBehind(bytes int64) {
	if d.frame != nil {
		d.frame.Skipped(bytes)
	} else {
		d.notify(fmt.Sprintf("your connection fell behind, so %d bytes of output were skipped", bytes))
	}
}

// notify shows a line of berth's own. Where a repaint can take it away again,
// it covers the top of the screen and leaves the cursor alone.
func (d *display) notify(line string) {
	line = console.Printable(line)
	switch {
	case d.frame != nil:
		d.frame.Notice(line)
	case d.con.Terminal() == nil:
		d.con.Say(line)
	case d.replayed || d.log.FullScreen():
		d.covered, d.uncover = d.covered%maxNotices+1, time.Now().Add(noticeTime)
		time.AfterFunc(noticeTime, func() { poke(d.woken) })
		// On the same stream as the screen, which it must follow. A long line is cut, not wrapped.
		fmt.Fprintf(d.con.Out, "\x1b7\x1b[?7l\x1b[%dH\x1b[0;7mberth: %s\x1b[0m\x1b[K\x1b[?7h\x1b8", d.covered, line)
	default:
		_, _ = io.WriteString(d.con.Out, "\r\n\x1b[2mberth: "+line+"\x1b[22m\r\n")
	}
}
