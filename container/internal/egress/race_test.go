package egress

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type counted struct{ open *atomic.Int32 }

func (c counted) Close() error {
	c.open.Add(-1)
	return nil
}

func TestTheFirstAddressToAnswerWins(t *testing.T) {
	const never, refuses = time.Hour, -1
	for _, c := range []struct {
		name    string
		answers []time.Duration
		winner  int
		took    time.Duration
	}{
		{"the first is quick", []time.Duration{10 * time.Millisecond, 0}, 0, 10 * time.Millisecond},
		{"the first is silent", []time.Duration{never, 0}, 1, headStart},
		{"the first refuses", []time.Duration{refuses, 0}, 1, 0},
		{"the first is slow, and alone good", []time.Duration{9 * time.Second, never, never, never, never, never, never, refuses}, 0, 9 * time.Second},
		{"two answer at once", []time.Duration{2 * headStart, headStart}, -2, 2 * headStart},
		{"the last of many", []time.Duration{never, never, never, never, never, never, never, 0}, 7, 7 * headStart},
		{"all refuse", []time.Duration{refuses, refuses}, -1, 0},
		{"all are silent", []time.Duration{never, never}, -1, dialTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			var routes []route
			for i := range c.answers {
				routes = append(routes, route{port: uint16(i)})
			}
			var open atomic.Int32
			start := time.Now()
			_, to, err := race(t.Context(), routes, func(ctx context.Context, to route) (counted, error) {
				if open.Add(1) > descriptorsEach {
					t.Errorf("%s: too many attempts at once", c.name)
				}
				if wait := c.answers[to.port]; wait != refuses {
					select {
					case <-time.After(wait):
						return counted{&open}, nil
					case <-ctx.Done():
					}
				}
				open.Add(-1)
				return counted{}, errors.New("no answer")
			})
			wantOpen := int32(1)
			if c.winner == -1 {
				wantOpen = 0
			}
			if (err != nil) != (c.winner == -1) || c.winner >= 0 && int(to.port) != c.winner || time.Since(start) != c.took || open.Load() != wantOpen {
				t.Errorf("%s: address %d after %v, with %d open and the error %v", c.name, to.port, time.Since(start), open.Load(), err)
			}
		})
	}
}

func TestFamiliesTakeTurns(t *testing.T) {
	var addresses []netip.Addr
	for _, text := range []string{"2001:db8::1", "2001:db8::2", "2001:db8::3", "::ffff:192.0.2.1", "192.0.2.2"} {
		addresses = append(addresses, netip.MustParseAddr(text))
	}
	if got := fmt.Sprint(alternate(addresses)); got != "[2001:db8::1 ::ffff:192.0.2.1 2001:db8::2 192.0.2.2 2001:db8::3]" {
		t.Error(got)
	}
}
