package remote

import (
	"context"
	"errors"
	"net"
	"net/url"
	"sync"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/bulk"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/link"
)

func (v *visit) networkHandlers() []link.Handler {
	return []link.Handler{
		setNetwork.InOrder(v.setNetwork),
		setHosts.InOrder(func(hosts []credential.Host) error {
			v.broker.hosts.Store(&hosts)
			return nil
		}),
		inContainer(v.Host, denied, func(_ context.Context, box backend.Container, _ none) ([]backend.Denial, error) {
			return box.Denied(), nil
		}),
		dial.Handle(v.dial),
		inContainer(v.Host, listen, v.listen),
	}
}

func (v *visit) setNetwork(n network) error {
	box, err := v.container()
	if err != nil {
		return err
	}
	e := n.Egress
	egress := config.Egress{Connections: e.Connections, Resolver: e.Resolver, ProxyResolves: e.ProxyResolves, HostAddresses: e.HostAddresses}
	if e.Proxy != "" {
		egress.Proxy, err = url.Parse(e.Proxy)
	}
	if err == nil && e.CAFile != nil {
		egress.Roots, err = config.ParseRoots(e.CAFile)
	}
	if err != nil { // no more may be allowed than was asked for
		n.Network = config.Network{}
	}
	v.broker.roots.Store(egress.Roots)
	return errors.Join(err, box.SetNetwork(n.Network, egress, &v.broker))
}

func (v *visit) dial(_ context.Context, s socket) (none, error) {
	stream, err := v.server.Take(s.Stream)
	if err != nil {
		return none{}, err
	}
	var conn backend.Conn
	box, err := v.container()
	if err == nil {
		conn, err = box.Dial(s.Network, s.Address)
	}
	if err != nil {
		stream.Close()
		return none{}, err
	}
	go join(conn, stream)
	return none{}, nil
}

// join copies both ways until both have ended. The server's close ends it, and so does the link's.
func join(conn backend.Conn, stream *link.Stream) {
	defer conn.Close()
	defer stream.Close()
	var outward sync.WaitGroup
	defer outward.Wait()
	outward.Go(func() {
		_ = bulk.Copy(stream, conn)
		_ = stream.CloseWrite()
	})
	if bulk.Copy(conn, stream) != nil {
		_ = stream.CloseRead()
	}
	_ = conn.CloseWrite()
	context.AfterFunc(stream.Refusal(), func() { conn.Close() }) // only now, since what the server sent before its close must arrive
}

// listen lasts as long as the listener.
func (v *visit) listen(ctx context.Context, box backend.Container, s socket) (none, error) {
	listener, err := box.Listen(s.Network, s.Address, func(_ backend.Listener, conn backend.Conn) { go v.offer(ctx, conn) })
	if err != nil {
		return none{}, err
	}
	defer listener.Close()
	listening.Notify(ctx, v.server, listener.Port())
	select {
	case <-listener.Done():
	case <-ctx.Done():
	}
	return none{}, nil
}

func (v *visit) offer(ctx context.Context, conn backend.Conn) {
	var from origin
	if address, ok := conn.RemoteAddr().(*net.TCPAddr); ok {
		from.Address = address.AddrPort()
	}
	var stream *link.Stream
	id, err := accepted.Call(context.WithoutCancel(ctx), v.server, from)
	if err == nil {
		stream, err = v.server.Take(id)
	}
	if err != nil {
		conn.Close()
		return
	}
	join(conn, stream)
}
