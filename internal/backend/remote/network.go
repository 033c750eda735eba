package remote

import (
	"cmp"
	"context"
	"net"
	"slices"
	"sync"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/intercept"
	"github.com/berth-ssh/berth/internal/link"
)

func (c *container) SetNetwork(n config.Network, e config.Egress, broker intercept.Broker) error {
	c.locked(func() {
		if c.broker == nil && broker != nil {
			c.broker = broker
			close(c.networked)
		}
	})
	c.tellHosts()
	sent := egress{Connections: e.Connections, Resolver: e.Resolver, ProxyResolves: e.ProxyResolves, HostAddresses: e.HostAddresses, CAFile: e.CAFile}
	if e.Proxy != nil {
		sent.Proxy = e.Proxy.String()
	}
	return ordered(setNetwork.Try(c.peer, patience, network{n, sent}))
}

func (c *container) presentBroker() (broker intercept.Broker) {
	c.locked(func() { broker = c.broker })
	return broker
}

// tellHosts gives the pod those of the credentials, if they have changed.
func (c *container) tellHosts() (changed bool) {
	broker := c.presentBroker()
	if broker == nil {
		return false
	}
	c.telling.Lock()
	defer c.telling.Unlock()
	hosts := append([]credential.Host{}, broker.Hosts()...)
	if c.hosts != nil && slices.Equal(hosts, c.hosts) {
		return false
	}
	c.hosts = hosts
	setHosts.Notify(c.life, c.peer, hosts)
	return true
}

// conn is a backend.Conn.
type conn struct {
	*link.Stream
	from net.Addr
}

func (c conn) RemoteAddr() net.Addr { return c.from }

func (c *container) Dial(network, address string) (backend.Conn, error) {
	stream, err := c.peer.Open()
	if err != nil {
		return nil, inWords(err)
	}
	if _, err := dial.Call(c.life, c.peer, socket{network, address, stream.ID()}); err != nil {
		stream.Close()
		return nil, c.stopped(err)
	}
	return conn{stream, &net.TCPAddr{}}, nil
}

// listener is a backend.Listener.
type listener struct {
	context.Context
	cancel context.CancelFunc
	port   int
	// over is closed once the pod has stopped listening, or cannot be asked.
	over chan struct{}
}

func (l *listener) Port() int { return l.port }

func (l *listener) Close() {
	l.cancel()
	<-l.over
}

func (c *container) Listen(network, address string, handle func(backend.Listener, backend.Conn)) (backend.Listener, error) {
	l := &listener{over: make(chan struct{})}
	l.Context, l.cancel = context.WithCancel(c.life)
	var err error
	var once sync.Once
	bound := make(chan struct{})
	go func() { // it ends with the listener
		defer close(l.over)
		defer l.cancel()
		_, err = listen.Call(l, c.peer, socket{Network: network, Address: address},
			listening.InOrder(func(port int) error {
				once.Do(func() {
					l.port = port
					close(bound)
				})
				return nil
			}),
			accepted.Handle(func(ctx context.Context, from origin) (uint32, error) {
				select {
				case <-bound:
				case <-ctx.Done():
					return 0, context.Cause(ctx)
				}
				stream, err := c.peer.Open()
				if err != nil {
					return 0, err
				}
				handle(l, conn{stream, from.address()})
				return stream.ID(), nil
			}))
	}()
	select {
	case <-bound:
		return l, nil
	case <-l.over:
		return nil, c.stopped(cmp.Or(err, backend.ErrStopped))
	}
}

func (o origin) address() net.Addr {
	if o.Address.IsValid() {
		return net.TCPAddrFromAddrPort(o.Address)
	}
	return &net.UnixAddr{Net: "unix"}
}
