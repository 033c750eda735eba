package session

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/terminal"
)

const (
	// stallPatience is how long output waits for viewers of whom none takes any.
	stallPatience = time.Second
	maxNotices    = 8
)

// Viewer follows a session's kept output. One goroutine uses it, and closes it.
type Viewer struct {
	session *Session
	log     *terminal.Log
	woken   chan struct{}
	notices chan string

	// The mutex of the session's viewers guards these.
	next    int64
	stalled bool
}

// viewers paces a session's output by the fastest of them, so that one who
// keeps up misses nothing, and one who does not holds up no other.
type viewers struct {
	progress chan struct{}

	mu  sync.Mutex
	all []*Viewer
	// private is set while only the client that opened a terminal has looked at it. Output then
	// waits for them however long they take, as it does in OpenSSH.
	private   bool
	abandoned bool
}

func poke(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func (s *Session) view(since int64, private bool) (*Viewer, error) {
	log, err := s.output.Acquire()
	if err != nil {
		return nil, err
	}
	v := &Viewer{session: s, log: log, next: since, woken: make(chan struct{}, 1), notices: make(chan string, maxNotices)}
	s.viewers.change(func() { s.viewers.all, s.viewers.private = append(s.viewers.all, v), private })
	return v, nil
}

// Close ends the viewer's part in the pace.
func (v *Viewer) Close() {
	all := &v.session.viewers
	all.change(func() { all.all = slices.DeleteFunc(all.all, func(other *Viewer) bool { return other == v }) })
	v.session.output.Release()
}

func (vs *viewers) change(change func()) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	change()
	poke(vs.progress)
}

func (vs *viewers) share()   { vs.change(func() { vs.private = false }) }
func (vs *viewers) abandon() { vs.change(func() { vs.abandoned = true }) }

// reached says that the viewer has taken everything before next.
func (v *Viewer) reached(next int64) { v.session.viewers.change(func() { v.next = next }) }

// awaitRoom returns when some viewer has reached position, or none is worth waiting for.
func (vs *viewers) awaitRoom(position int64, done <-chan struct{}) {
	for {
		room, hope, private := vs.survey(position)
		if room || !hope {
			return
		}
		var patience <-chan time.Time
		if !private {
			patience = time.After(stallPatience)
		}
		select {
		case <-vs.progress:
		case <-done:
			return
		case <-patience:
			vs.change(func() {
				for _, v := range vs.all {
					v.stalled = v.next < position
				}
			})
		}
	}
}

// survey reports whether some viewer has reached position, and whether any has not stalled.
func (vs *viewers) survey(position int64) (room, hope, private bool) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	room = vs.abandoned
	for _, v := range vs.all {
		if v.next >= position {
			room, v.stalled = true, false
		}
		hope = hope || !v.stalled
	}
	return room, hope, vs.private
}

func (vs *viewers) wake() {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	for _, v := range vs.all {
		poke(v.woken)
	}
}

// announce gives a line to each viewer but one. Whoever is far behind misses it.
func (vs *viewers) announce(line string, except *Viewer) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	for _, v := range vs.all {
		if v != except && len(v.notices) < maxNotices {
			v.notices <- line
			poke(v.woken)
		}
	}
}

// over reports whether the session has ended and all of its output is in the log.
func (s *Session) over() bool {
	for _, signal := range []chan struct{}{s.done, s.delivered} {
		select {
		case <-signal:
		default:
			return false
		}
	}
	return true
}

// await returns when there may be more to see, or with ctx's cause.
func (v *Viewer) await(ctx context.Context) error {
	s := v.session
	last := s.done
	if _, ended := s.Outcome(); ended {
		last = s.delivered
	}
	select {
	case <-v.woken:
	case <-last:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}
