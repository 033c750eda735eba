package admission

import (
	"net/netip"
	"slices"
	"testing"
	"time"
)

func TestEviction(t *testing.T) {
	var q Queue
	var evicted []string
	now := time.Unix(0, 0)
	add := func(name, address string, stage Stage, want ...string) *Handshake {
		t.Helper()
		evicted, now = nil, now.Add(time.Millisecond)
		h := q.Add(netip.MustParseAddr(address), now, 2, 4, func() { evicted = append(evicted, name) })
		h.Reach(stage)
		if !slices.Equal(evicted, want) {
			t.Errorf("%s evicted %v, want %v", name, evicted, want)
		}
		return h
	}

	add("user", "192.0.2.1", Talking)
	add("flood 1", "192.0.2.1", Silent)
	add("flood 2", "::ffff:192.0.2.1", Silent, "flood 1") // the older one has done more
	now = now.Add(stale)
	add("flood 3", "192.0.2.1", Silent, "user") // until it has had its time

	add("far", "2001:db8::1", Silent)
	near := add("near", "198.51.100.1", Silent)
	add("same network", "2001:db8::2", Silent, "flood 2") // the queue is full, and that source the busiest
	add("same network again", "2001:db8::3", Silent, "far")

	q.Remove(near)
	q.Remove(near)
	add("recovered", "198.51.100.1", Silent)
	add("full again", "203.0.113.1", Silent, "same network")
}
