// Package admission bounds the connections that have not signed in. It never
// turns a new one away, since a flood would then lock everyone out: it evicts
// the one that looks least like a real user.
package admission

import (
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// stale is far longer than a handshake takes unless it waits for a person.
const stale = 2 * time.Second

// Stage is how far a handshake has come.
type Stage int32

// The stages, in order.
const (
	Silent Stage = iota
	Talking
	Authenticating
)

// Handshake is one waiting connection.
type Handshake struct {
	source netip.Prefix
	since  time.Time
	stage  atomic.Int32
	evict  func()
}

// Reach notes progress.
func (h *Handshake) Reach(stage Stage) {
	if h.stage.Load() < int32(stage) {
		h.stage.Store(int32(stage))
	}
}

// Queue is the waiting connections. The zero value is empty.
type Queue struct {
	mu sync.Mutex
	// bySource has each source's handshakes, oldest first.
	bySource map[netip.Prefix][]*Handshake
	total    int
}

// Add makes room within the limits and enters a connection. evict closes it.
func (q *Queue) Add(remote netip.Addr, now time.Time, perSource, total int, evict func()) *Handshake {
	h := &Handshake{source: sourceOf(remote), since: now, evict: evict}
	var victims []*Handshake
	q.mu.Lock()
	for len(q.bySource[h.source]) >= perSource {
		victims = append(victims, q.take(h.source, now))
	}
	for q.total >= total {
		victims = append(victims, q.take(q.busiest(), now))
	}
	if q.bySource == nil {
		q.bySource = map[netip.Prefix][]*Handshake{}
	}
	q.bySource[h.source] = append(q.bySource[h.source], h)
	q.total++
	q.mu.Unlock()

	for _, victim := range victims {
		victim.evict()
	}
	return h
}

// Remove takes out a connection that has signed in or ended. It is safe twice.
func (q *Queue) Remove(h *Handshake) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.remove(h)
}

func (q *Queue) remove(h *Handshake) {
	waiting := q.bySource[h.source]
	i := slices.Index(waiting, h)
	if i < 0 {
		return
	}
	q.total--
	if q.bySource[h.source] = slices.Delete(waiting, i, i+1); len(waiting) == 1 {
		delete(q.bySource, h.source)
	}
}

// take removes a source's oldest handshake if it is stale, and otherwise the oldest of those that have done least.
func (q *Queue) take(source netip.Prefix, now time.Time) *Handshake {
	waiting := q.bySource[source]
	victim := waiting[0]
	if now.Sub(victim.since) < stale {
		victim = slices.MinFunc(waiting, func(a, b *Handshake) int { return int(a.stage.Load() - b.stage.Load()) })
	}
	q.remove(victim)
	return victim
}

// busiest is the source with the most handshakes, and among equals the one with the oldest.
func (q *Queue) busiest() (busiest netip.Prefix) {
	var most []*Handshake
	for source, waiting := range q.bySource {
		if len(waiting) > len(most) || len(waiting) == len(most) && waiting[0].since.Before(most[0].since) {
			busiest, most = source, waiting
		}
	}
	return busiest
}

// sourceOf counts an IPv6 /64 as one source, because one machine commonly has all of it.
func sourceOf(remote netip.Addr) netip.Prefix {
	remote = remote.Unmap()
	source, _ := remote.Prefix(min(remote.BitLen(), 64))
	return source
}
