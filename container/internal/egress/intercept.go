package egress

import (
	"context"
	"net"
	"net/netip"

	"github.com/berth-ssh/berth/internal/intercept"
)

// Senders knows the processes of a workspace.
type Senders interface {
	// Find returns the session that has the connection from a port to a target, or "".
	Find(from uint16, target netip.AddrPort) string
	// Watch returns a function that reports whether that connection has been closed since.
	Watch(from uint16, target netip.AddrPort) (abandoned func() bool)
}

// Intercept offers each connection to a proxy before it passes unread. Call it before the gateway serves anything.
func (g *Gateway) Intercept(proxy *intercept.Proxy, senders Senders) {
	g.proxy, g.senders = proxy, senders
}

// carry serves a flow whose two ends are connected, and closes them.
func (g *Gateway) carry(ctx context.Context, f *flow, target netip.AddrPort, inside, outside *net.TCPConn) {
	from := inside.RemoteAddr().(*net.TCPAddr).AddrPort().Port()
	link := intercept.Link{
		Host: g.hostOf(target.Addr()), Port: target.Port(), Inside: inside, Outside: outside,
		Sender: func() string { return g.senders.Find(from, target) },
		Watch:  func() func() bool { return g.senders.Watch(from, target) },
		Redial: func(context.Context) (net.Conn, error) {
			conn, err := g.connect(ctx, f, target)
			if err != nil {
				return nil, err
			}
			context.AfterFunc(ctx, func() { conn.Close() })
			return conn, nil
		},
	}
	if g.proxy == nil || !g.proxy.Serve(ctx, link) {
		join(ctx, inside, outside)
	}
}
