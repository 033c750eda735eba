package guest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// loopback is that interface's index in every namespace.
const loopback = 1

// wayOut is the sockets at which a workspace's lookups and connections arrive. The guest never
// reads them. It keeps them so that no session can take their addresses between two daemons.
type wayOut struct {
	// sockets are the resolver's, and then the listeners.
	sockets []int
	// queued is set if the kernel can hold a connection's first packet for the daemon.
	ipv6, queued, routed bool
}

// way is confined to the goroutine in run.
var way wayOut

// openNetwork answers on fds[0]. The caller closes fds.
func openNetwork(request *wire.Network, fds []int) {
	if len(fds) != 1 {
		return
	}
	duplicate, err := unix.FcntlInt(uintptr(fds[0]), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return
	}
	file := os.NewFile(uintptr(duplicate), "answer")
	defer file.Close()
	socket, err := net.FileConn(file)
	if err != nil {
		return
	}
	defer socket.Close()
	if conn, ok := socket.(*net.UnixConn); ok {
		var ready wire.NetworkReady
		if err := way.prepare(request.Open); err != nil {
			ready.Error = err.Error()
		}
		sockets := way.sockets
		// Not kept: when its daemon ends, the packets in the queue must go too.
		if queue, err := way.queueSocket(); err == nil {
			defer unix.Close(queue)
			ready.Queue, sockets = true, append(slices.Clip(sockets), queue)
		}
		_ = wire.New(conn).Send(ready, sockets...) // if the daemon has gone, the next asks again
	}
}

func (w *wayOut) prepare(open bool) error {
	if len(w.sockets) == 0 {
		resolver, err := bound(unix.AF_INET, unix.SOCK_DGRAM, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 53}, Port: 53})
		if err != nil {
			return fmt.Errorf("bind the resolver's address: %w", err)
		}
		w.sockets = []int{resolver}
	}
	if open && len(w.sockets) == 1 {
		if err := w.listen(); err != nil {
			return err
		}
	}
	if open == w.routed {
		return nil
	}
	return w.route(open)
}

func (w *wayOut) queueSocket() (int, error) {
	if !w.routed || !w.queued {
		return -1, errors.ErrUnsupported
	}
	return unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_NETFILTER)
}

func bound(family, kind int, address unix.Sockaddr) (int, error) {
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return -1, err
	}
	if err = unix.Bind(fd, address); err == nil && kind == unix.SOCK_STREAM {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

func (w *wayOut) listen() error {
	v4, err := bound(unix.AF_INET, unix.SOCK_STREAM, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	if err != nil {
		return fmt.Errorf("listen for connections: %w", err)
	}
	listeners := []int{v4}
	// Without IPv6 in the kernel there is no route for it either.
	if v6, err := bound(unix.AF_INET6, unix.SOCK_STREAM, &unix.SockaddrInet6{Addr: [16]byte{15: 1}}); err == nil {
		listeners = append(listeners, v6)
	}
	if err := lookConnected(len(listeners) > 1); err != nil {
		wire.CloseAll(listeners)
		return fmt.Errorf("add an address: %w", err)
	}
	if w.queued, err = redirect(listeners); err != nil {
		wire.CloseAll(listeners)
		return fmt.Errorf("redirect connections, for which the kernel needs nf_tables, nft_chain_nat and nft_redir: %w", err)
	}
	w.sockets, w.ipv6 = append(w.sockets, listeners...), len(listeners) > 1
	return nil
}

// lookConnected gives each family a second address. With only 127.0.0.1 and ::1, glibc takes a family
// for unusable (AI_ADDRCONFIG). Programs that look for their own address pass over both of these.
func lookConnected(ipv6 bool) error {
	addresses := []string{"127.0.0.53/32"}
	if ipv6 {
		addresses = append(addresses, "fe80::1/128")
	}
	for _, text := range addresses {
		address, err := netlink.ParseAddr(text)
		if err != nil {
			return err
		}
		if address.IP.IsLoopback() {
			address.Scope = unix.RT_SCOPE_HOST
		}
		if err := netlink.AddrReplace(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: loopback}}, address); err != nil {
			return err
		}
	}
	return nil
}

// route sends every address to the loopback. Without that, connect itself fails.
func (w *wayOut) route(open bool) error {
	sources := []net.IP{net.IPv4(127, 0, 0, 1).To4()}
	if w.ipv6 {
		sources = append(sources, net.IPv6loopback)
	}
	change := netlink.RouteDel
	if open {
		change = netlink.RouteReplace
	}
	for _, source := range sources {
		everywhere := &net.IPNet{IP: make(net.IP, len(source)), Mask: make(net.IPMask, len(source))}
		if err := change(&netlink.Route{LinkIndex: loopback, Dst: everywhere, Src: source}); err != nil && !errors.Is(err, unix.ESRCH) {
			return fmt.Errorf("change the default route: %w", err)
		}
	}
	w.routed = open
	return nil
}
