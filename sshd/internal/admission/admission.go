// Package admission bounds the connections that have not signed in. It never
// turns a new one away, since a flood would then lock everyone out: it evicts
// the one that looks most like the flood.
package admission

import (
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// grace is how long a handshake is safe from its own source's limit, while the
	// total allows. A fast flood from a user's address would otherwise evict them before they could answer.
	grace = 500 * time.Millisecond
	// greeting is the most that a client sends before its key exchange (RFC 4253, section 4.2).
	greeting = 255
)

// Handshake is one waiting connection.
type Handshake struct {
	source         netip.Prefix
	since          time.Time
	received       atomic.Int64
	authenticating atomic.Bool
	evict          func()
}

// Received counts bytes from the client.
func (h *Handshake) Received(n int) { h.received.Add(int64(n)) }

// Authenticating notes that the key exchange is done.
func (h *Handshake) Authenticating() { h.authenticating.Store(true) }

const stages = 3

func (h *Handshake) stage() int {
	switch {
	case h.authenticating.Load():
		return 2
	case h.received.Load() > greeting:
		return 1
	}
	return 0
}

// Queue is the waiting connections. The zero value is empty.
type Queue struct {
	mu sync.Mutex
	// bySource has each source's handshakes, oldest first.
	bySource map[netip.Prefix][]*Handshake
	total    int
}

// Add enters a connection, and makes room within the limits. evict closes it, and must not call the queue.
func (q *Queue) Add(remote netip.Addr, perSource, total int, evict func()) *Handshake {
	h := &Handshake{source: sourceOf(remote), since: time.Now(), evict: evict}
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.total >= total {
		q.expel(q.victim(q.busiest()))
	}
	if q.bySource == nil {
		q.bySource = map[netip.Prefix][]*Handshake{}
	}
	q.bySource[h.source] = append(q.bySource[h.source], h)
	q.total++
	if !q.trim(h.source, perSource) {
		time.AfterFunc(grace, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.trim(h.source, perSource) // if it fails again, a later Add has set another timer
		})
	}
	return h
}

// trim brings a source within its limit, unless the next to go is still in its grace.
func (q *Queue) trim(source netip.Prefix, limit int) (within bool) {
	for len(q.bySource[source]) > limit {
		victim := q.victim(source)
		if time.Since(victim.since) < grace {
			return false
		}
		q.expel(victim)
	}
	return true
}

func (q *Queue) expel(h *Handshake) {
	q.remove(h)
	h.evict()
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
	q.bySource[h.source] = slices.Delete(waiting, i, i+1)
	if len(waiting) == 1 {
		delete(q.bySource, h.source)
	}
}

// victim is the oldest at the stage where most of a source's handshakes stand.
// A flood piles up where it stops, and a user passes through.
func (q *Queue) victim(source netip.Prefix) *Handshake {
	var counts [stages]int
	var oldest [stages]*Handshake
	for _, h := range slices.Backward(q.bySource[source]) {
		stage := h.stage()
		counts[stage]++
		oldest[stage] = h
	}
	return oldest[slices.Index(counts[:], slices.Max(counts[:]))]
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
