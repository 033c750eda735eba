package session

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// graceSamples is how often a parked shell is asked for a foreground job during its grace. Nothing announces a job's end.
const graceSamples = 16

// Limits bound a terminal's life. A zero Idle or Lifetime means no limit.
type Limits struct{ Grace, Idle, Lifetime time.Duration }

// clock ends a session when its time is up.
type clock struct {
	limits func() Limits
	// active is the time of the last input or output.
	active atomic.Pointer[time.Time]

	mu      sync.Mutex
	timer   *time.Timer
	running bool
	clients int
	// parked is when the grace began. The time with a foreground job is added to it.
	parked, sampled time.Time
}

func (c *clock) touch(at time.Time) { c.active.Store(&at) }

func (s *Session) startClock() {
	c := &s.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running, c.sampled = true, time.Now()
	if s.Parks && c.clients == 0 && s.firstViewer == nil && c.parked.IsZero() {
		c.parked = c.sampled
	}
}

func (c *clock) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = false
	if c.timer != nil {
		c.timer.Stop()
	}
}

// attached counts a client until the function that it returns is called.
func (s *Session) attached() func() {
	count := func(change int) {
		changed := s.countClients(change)
		if _, ended := s.Outcome(); changed && !ended {
			s.hooks.Parking()
			s.Review()
		}
	}
	count(1)
	return func() { count(-1) }
}

// countClients reports whether the change has parked the terminal, or ended its parking.
func (s *Session) countClients(change int) (changed bool) {
	c := &s.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	was := c.parked
	c.clients += change
	c.parked = time.Time{}
	if c.clients == 0 && s.Parks {
		c.parked, c.sampled = time.Now(), time.Now()
	}
	return was != c.parked
}

// Presence returns how many clients are attached, and if none is, since when a shell has been parked.
func (s *Session) Presence() (clients int, parked time.Time) {
	s.clock.mu.Lock()
	defer s.clock.mu.Unlock()
	return s.clock.clients, s.clock.parked
}

// Expires returns when the session will be ended if nothing happens in it; zero means never.
func (s *Session) Expires() time.Time {
	s.clock.mu.Lock()
	defer s.clock.mu.Unlock()
	at, _ := s.due()
	return at
}

// due returns the first deadline, and the cause that it stands for. The clock's mutex is held.
func (s *Session) due() (first time.Time, cause *Cause) {
	consider := func(from time.Time, limit time.Duration, reason, format string) {
		if at := from.Add(limit); cause == nil || at.Before(first) {
			first, cause = at, &Cause{Reason: reason, Message: fmt.Sprintf(format, limit)}
		}
	}
	if s.Timeout > 0 {
		consider(s.Started, s.Timeout, Timeout,
			"timed out after %s, and all its processes were killed; allow more with `berth run --timeout T`, or use --background")
	}
	if _, ended := s.Outcome(); ended || s.Kind != Terminal {
		return first, cause
	}
	limits := s.clock.limits()
	if limits.Lifetime > 0 {
		consider(s.Started, limits.Lifetime, Lifetime, "this terminal reached its age limit of %s (terminals.max_lifetime); open another")
	}
	if limits.Idle > 0 {
		consider(*s.clock.active.Load(), limits.Idle, Idle, "this terminal was idle for %s (terminals.idle_timeout); open another")
	}
	if !s.clock.parked.IsZero() {
		consider(s.clock.parked, limits.Grace, Disconnected, "nobody came back to this terminal within %s (terminals.detach_grace)")
	}
	return first, cause
}

// Review ends the session if its time is up, and otherwise sets the timer. Call it when the limits change.
func (s *Session) Review() {
	c := &s.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.running || s.released.Load() {
		return
	}
	if c.timer != nil {
		c.timer.Stop()
	}
	now, sample := time.Now(), time.Duration(0)
	if _, ended := s.Outcome(); !ended && !c.parked.IsZero() {
		if grace := c.limits().Grace; grace > 0 {
			if s.process.Foreground().Job {
				c.parked = c.parked.Add(now.Sub(c.sampled))
				if !c.parked.Add(grace).After(now) { // adopted after a long outage
					c.parked = now
				}
			}
			c.sampled, sample = now, max(grace/graceSamples, 10*time.Millisecond)
		}
	}
	switch at, cause := s.due(); {
	case cause == nil:
	case at.After(now) && sample > 0:
		c.timer = time.AfterFunc(min(at.Sub(now), sample), s.Review)
	case at.After(now):
		c.timer = time.AfterFunc(at.Sub(now), s.Review)
	case cause.Reason == Timeout:
		c.timer = time.AfterFunc(0, func() { _ = s.Kill(cause) }) // what survives SIGKILL is found when the workspace stops
	default:
		c.timer = time.AfterFunc(0, func() {
			s.End(cause)
			s.Review() // a timeout may still be to come
		})
	}
}

// Monotonic ties a stored time to the monotonic clock, so that from now on no change of the date moves what follows from it.
func Monotonic(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	now := time.Now()
	return now.Add(-max(0, now.Sub(t)))
}

// Earlier takes the zero time as never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Shown is a time as it is listed; nil for the zero time.
func Shown(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Truncate(time.Second))
}
