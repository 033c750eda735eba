package egress

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"
)

// arrivalWait is how long a dialed connection waits for the workspace's end, which may have given up meanwhile.
const arrivalWait = 3 * time.Second

// HoldConnections takes over a netfilter socket of the container. From then on a connect there waits for the
// daemon's own, and fails if that does. Without it, every connect succeeds, and one that goes nowhere is reset.
// What is allowed is the same either way.
func (g *Gateway) HoldConnections(fd int) error {
	q, err := bindQueue(fd)
	if err != nil {
		return err
	}
	g.serve(q, func() error {
		messages, err := q.receive()
		for _, m := range messages {
			if m.Header.Type == messagePacket {
				g.takeSYN(q, parseSYN(m.Data))
			}
		}
		return err
	})
	return nil
}

func (g *Gateway) takeSYN(q queue, s syn) {
	if !g.beginAttempt(s.attempt) {
		q.drop(s)
		return
	}
	ctx, f := g.admit(s.target)
	if f == nil {
		g.endAttempt(s.attempt)
		q.refuse(s)
		return
	}
	g.workers.Go(func() {
		outside, err := g.connect(ctx, f, s.target)
		if err == nil {
			if inside := g.awaitArrival(ctx, q, s); inside != nil {
				g.carry(ctx, f, s.target, inside, outside)
			}
			outside.Close()
		}
		g.release(f)
		if err != nil {
			g.endAttempt(s.attempt)
			q.refuse(s)
		}
	})
}

// beginAttempt reports false for a retransmission of a packet that is held.
func (g *Gateway) beginAttempt(a attempt) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	repeated := g.dialing[a]
	g.dialing[a] = true
	return !repeated
}

func (g *Gateway) endAttempt(a attempt) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.dialing, a)
}

// expect returns where handOver will put a connection for target.
func (g *Gateway) expect(target netip.AddrPort) chan *net.TCPConn {
	g.mu.Lock()
	defer g.mu.Unlock()
	arrival := make(chan *net.TCPConn, 1)
	g.awaited[target] = append(g.awaited[target], arrival)
	return arrival
}

// awaitArrival lets a packet go on to the listener, and returns a connection that came there for its target, or nil.
// Any such will do: the redirection may have changed the source port.
func (g *Gateway) awaitArrival(ctx context.Context, q queue, s syn) (inside *net.TCPConn) {
	arrival := g.expect(s.target)
	q.pass(s)
	select {
	case inside = <-arrival:
	case <-ctx.Done():
	case <-time.After(arrivalWait):
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.dialing, s.attempt)
	g.forget(s.target, arrival)
	if len(arrival) > 0 {
		return <-arrival
	}
	return inside
}

// handOver gives a connection to a flow that awaits it, if there is one.
func (g *Gateway) handOver(target netip.AddrPort, inside *net.TCPConn) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.awaited[target]) == 0 {
		return false
	}
	arrival := g.awaited[target][0]
	g.forget(target, arrival)
	arrival <- inside
	return true
}

// forget is called with g.mu held.
func (g *Gateway) forget(target netip.AddrPort, arrival chan *net.TCPConn) {
	g.awaited[target] = slices.DeleteFunc(g.awaited[target], func(c chan *net.TCPConn) bool { return c == arrival })
	if len(g.awaited[target]) == 0 {
		delete(g.awaited, target)
	}
}
