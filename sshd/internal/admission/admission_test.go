package admission

import (
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// door has a limit of 4 for each source and 16 in all. Its clock is synctest's.
type door struct {
	queue   Queue
	evicted []string
}

func (d *door) arrive(name, address string, stage int) *Handshake {
	time.Sleep(time.Millisecond)
	h := d.queue.Add(netip.MustParseAddr(address), 4, 16, func() { d.evicted = append(d.evicted, name) })
	h.Received(greeting + stage)
	if stage == 2 {
		h.Authenticating()
	}
	return h
}

func (d *door) settle() (evicted []string) {
	time.Sleep(2 * grace)
	d.queue.mu.Lock()
	defer d.queue.mu.Unlock()
	evicted, d.evicted = d.evicted, nil
	return evicted
}

func TestAUserOutlastsAFloodFromTheirOwnAddress(t *testing.T) {
	for floodStage := range stages {
		for userStage := range stages {
			synctest.Test(t, func(t *testing.T) {
				var d door
				flood := func(n int) {
					for range n {
						d.arrive("flood", "::ffff:192.0.2.1", floodStage)
					}
				}
				flood(100)
				d.arrive("user", "192.0.2.1", userStage)
				if userStage != floodStage { // at the flood's own stage, nothing but youth tells them apart
					flood(1000)
				}
				flood(3)
				if evicted := d.settle(); slices.Contains(evicted, "user") || d.queue.total != 4 {
					t.Errorf("flood at stage %d, user at %d: %d are left", floodStage, userStage, d.queue.total)
				}
			})
		}
	}
}

func TestABurstGetsItsGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d door
		var burst []*Handshake
		for range 16 {
			burst = append(burst, d.arrive("burst", "192.0.2.1", 1))
		}
		for _, h := range append(burst, burst[0]) {
			d.queue.Remove(h)
		}
		if evicted := d.settle(); len(evicted) > 0 || d.queue.total != 0 || len(d.queue.bySource) != 0 {
			t.Errorf("evicted %v, and %d are left", evicted, d.queue.total)
		}
	})
}

func TestTheBusiestSourcePaysForTheTotal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d door
		for i := range 13 {
			d.arrive("single", netip.AddrFrom4([4]byte{192, 0, 2, byte(i)}).String(), 0)
		}
		for _, address := range []string{"2001:db8::1", "2001:db8::2", "2001:db8::3", "198.51.100.1"} {
			d.arrive(address, address, 0)
		}
		if evicted := d.settle(); !slices.Equal(evicted, []string{"2001:db8::1"}) {
			t.Errorf("evicted %v", evicted)
		}
	})
}
