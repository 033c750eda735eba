package egress

import (
	"context"
	"io"
	"net/netip"
	"time"
)

const (
	dialTimeout = 30 * time.Second
	// headStart is how long an address has to itself, before the next is tried beside it (RFC 8305, section 5).
	headStart = 250 * time.Millisecond
	// maxRacing keeps a connection's attempts within its descriptorsEach. A further one takes the place of the oldest but one.
	maxRacing = descriptorsEach - 1
)

// alternate orders addresses so that the families take turns, starting with the first one's (RFC 8305, section 4).
func alternate(addresses []netip.Addr) (mixed []netip.Addr) {
	var first, second []netip.Addr
	for _, address := range addresses {
		if address.Unmap().Is4() == addresses[0].Unmap().Is4() {
			first = append(first, address)
		} else {
			second = append(second, address)
		}
	}
	for i := range max(len(first), len(second)) {
		for _, family := range [][]netip.Addr{first, second} {
			if i < len(family) {
				mixed = append(mixed, family[i])
			}
		}
	}
	return mixed
}

// race dials at least one route, and returns the first that answers, or the last error. No attempt outlives it.
func race[Conn io.Closer](ctx context.Context, routes []route, dial func(context.Context, route) (Conn, error)) (Conn, route, error) {
	type result struct {
		conn    Conn
		to      route
		err     error
		givenUp bool
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	results := make(chan result)
	var giveUp []context.CancelFunc
	var outcome result
	won, running := false, 0
	for next := time.After(0); running > 0 || next != nil; {
		select {
		case <-next:
			if n := len(giveUp); n >= maxRacing {
				giveUp[n-maxRacing+1]()
			}
			attempt, stop := context.WithCancel(ctx)
			defer stop()
			to := routes[len(giveUp)]
			giveUp, running, next = append(giveUp, stop), running+1, time.After(headStart)
			go func() {
				conn, err := dial(attempt, to)
				results <- result{conn, to, err, err != nil && attempt.Err() != nil && ctx.Err() == nil}
			}()
		case r := <-results:
			running--
			switch {
			case won && r.err == nil:
				r.conn.Close()
			case !won && !r.givenUp:
				outcome, won, next = r, r.err == nil, time.After(0)
			}
		}
		if won {
			cancel()
		}
		if won || len(giveUp) == len(routes) {
			next = nil
		}
	}
	return outcome.conn, outcome.to, outcome.err
}
