package container

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/egress"
	"github.com/berth-ssh/berth/container/internal/wire"
	"github.com/berth-ssh/berth/internal/intercept"
	"github.com/berth-ssh/berth/internal/netrule"
)

// Network is what a container may reach, and how. The zero value is nothing.
type Network struct {
	// Profile is "none", "allowlist" or "public".
	Profile string
	// AllowHosts are entries that CheckAllowedHost accepts.
	AllowHosts []string
	// PublicHosts are more such entries, which open no address that is not public.
	PublicHosts []string
	// Connections is how many may be open at once.
	Connections int
	// HostAddresses lead to the host, though none of its interfaces has them.
	HostAddresses []netip.Addr
	// Resolver takes the place of the host's, if it is valid.
	Resolver netip.AddrPort
	// Proxy is an HTTP proxy, with its port, for public addresses. With ProxyResolves it gets names in their place.
	Proxy         *url.URL
	ProxyResolves bool
	// Credentials is for berth's own daemon. With nil, no connection is read. Only the first call's counts.
	Credentials intercept.Broker
}

// CheckAllowedHost says what is wrong with an entry for Network.AllowHosts.
func CheckAllowedHost(entry string) error {
	_, err := netrule.Parse(entry)
	return err
}

// Denial counts the refusals of one lookup or connection.
type Denial struct {
	// Host is a valid name, an address or "". Port is 0 for a lookup.
	Host string
	Port uint16
	// Reason is "no-network", "not-listed", "not-public", "connection-limit", "proxy-failed", "bad-name" or "stale-address".
	Reason string
	// Entry is what AllowHosts lacks, or "" if no entry would help.
	Entry string
	Count int
	Last  time.Time
}

// network is the daemon's end of a container's way out.
type network struct {
	// gateway is nil until the first SetNetwork.
	gateway atomic.Pointer[egress.Gateway]
	// asking is full while a SetNetwork is under way. That call alone uses the fields below.
	asking chan struct{}
	// served counts the guest's sockets that the gateway has. It hands over the same ones each time.
	served int
	// settled is set once the guest has done as open says.
	settled, open bool
}

// SetNetwork gives a container its network, which lasts while this daemon holds it. A later call
// cuts the connections that are no longer allowed. Even after an error, no more is allowed than n says.
func (c *Container) SetNetwork(n Network) error {
	if c.foreign {
		return ErrForeign
	}
	policy, err := n.policy()
	state := &c.network
	state.asking <- struct{}{}
	defer func() { <-state.asking }()
	if state.gateway.Load() == nil {
		gateway := egress.New()
		if n.Credentials != nil {
			gateway.Intercept(intercept.New(n.Credentials), senders{c})
		}
		if !c.own(gateway) {
			gateway.Close()
			return ErrStopped
		}
		state.gateway.Store(gateway)
	}
	state.gateway.Load().Apply(policy)
	if err != nil || state.settled && state.open == policy.Open() {
		return err
	}
	err = c.askForNetwork(policy.Open())
	state.settled, state.open = err == nil, policy.Open()
	return err
}

func (n Network) policy() (egress.Policy, error) {
	p := egress.Policy{
		Profile: n.Profile, Connections: n.Connections, Own: slices.Clone(n.HostAddresses),
		Resolver: n.Resolver, Proxy: n.Proxy, ProxyResolves: n.ProxyResolves && n.Proxy != nil,
	}
	for i, entry := range slices.Concat(n.AllowHosts, n.PublicHosts) {
		rule, err := netrule.Parse(entry)
		if err != nil {
			return egress.Policy{}, err
		}
		rule.PublicOnly = i >= len(n.AllowHosts)
		p.Rules = append(p.Rules, rule)
	}
	return p, nil
}

func (c *Container) askForNetwork(open bool) error {
	socket, theirs, err := socketTo()
	if err != nil {
		return err
	}
	defer socket.Close()
	err = c.guest.Send(wire.Request{Network: &wire.Network{Open: open}}, theirs)
	unix.Close(theirs)
	if err != nil {
		return ErrStopped
	}
	_ = socket.SetReadDeadline(time.Now().Add(guestTimeout))
	var ready wire.NetworkReady
	fds, err := wire.New(socket).Receive(&ready)
	if err != nil {
		return fmt.Errorf("the guest did not answer: %w", err)
	}
	if last := len(fds) - 1; ready.Queue && last >= 0 {
		_ = c.network.gateway.Load().HoldConnections(fds[last]) // it holds them already, or does without
		fds = fds[:last]
	}
	for i, fd := range fds {
		if i != c.network.served {
			unix.Close(fd)
		} else {
			err = errors.Join(err, c.network.serve(fd))
		}
	}
	if ready.Error != "" {
		return fmt.Errorf("the guest failed: %.300q", ready.Error)
	}
	return err
}

// serve takes over the guest's next socket.
func (n *network) serve(fd int) error {
	var socket io.Closer
	var err error
	if n.served == 0 {
		socket, err = fromDescriptor(fd, net.FilePacketConn)
	} else {
		socket, err = fromDescriptor(fd, net.FileListener)
	}
	if err != nil {
		return err
	}
	switch socket := socket.(type) {
	case *net.UDPConn:
		n.gateway.Load().ServeNames(socket)
	case *net.TCPListener:
		n.gateway.Load().ServeConnections(socket)
	default:
		socket.Close()
		return errors.New("the guest sent the wrong kind of socket")
	}
	n.served++
	return nil
}

// Denied lists what the container was refused under this daemon, the most frequent first. The list is bounded.
func (c *Container) Denied() (all []Denial) {
	if gateway := c.network.gateway.Load(); gateway != nil {
		for _, d := range gateway.Denied() {
			all = append(all, Denial{Host: d.Host, Port: d.Port, Reason: d.Reason, Entry: d.Entry, Count: d.Count, Last: d.Last})
		}
	}
	return all
}
