package session

import "io"

// echoSize is more than a key's echo, with its escape sequences.
const echoSize = 256

// Waking a viewer's goroutine is a good part of what a keystroke costs the daemon. So while
// a terminal is private, and its output has to wait for its client anyway, the pump writes
// an echo itself. Should that block when someone else comes, another goroutine pumps on.

// lend lets the pump write to out, until reclaim.
func (v *Viewer) lend(out io.Writer) {
	all := &v.session.viewers
	all.mu.Lock()
	defer all.mu.Unlock()
	v.out = out
}

// reclaim returns how far the viewer has been shown the output.
func (v *Viewer) reclaim() (next int64) {
	v.lend(nil)
	v.writing.Lock()
	defer v.writing.Unlock()
	all := &v.session.viewers
	all.mu.Lock()
	defer all.mu.Unlock()
	return v.next
}

// show gets output, which ends at end, to the viewers. It returns false if resume has taken the caller's place meanwhile.
func (vs *viewers) show(output []byte, end int64, resume func()) (stillPumping bool) {
	vs.mu.Lock()
	if !vs.private || vs.abandoned || len(vs.all) != 1 || len(output) == 0 || len(output) > echoSize ||
		vs.all[0].out == nil || vs.all[0].next != end-int64(len(output)) {
		vs.mu.Unlock()
		vs.wake()
		return true
	}
	v := vs.all[0]
	out, echo := v.out, append([]byte(nil), output...)
	v.writing.Lock() // free, since out is set
	defer v.writing.Unlock()
	vs.resume = resume
	vs.mu.Unlock()

	_, _ = out.Write(echo) // a client that has gone ends its viewer's wait

	vs.mu.Lock()
	defer vs.mu.Unlock()
	v.next = end
	stillPumping, vs.resume = vs.resume != nil, nil
	return stillPumping
}
