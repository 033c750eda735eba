package guest

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// routerPatience bounds the wait for a router that a session has stopped, as one can without root.
const routerPatience = 20 * time.Second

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
	daemon, err := wire.Open(duplicate)
	if err != nil {
		return
	}
	defer daemon.Close()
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
	_ = daemon.Send(ready, sockets...) // if the daemon has gone, the next asks again
}

func (w *wayOut) prepare(open bool) (err error) {
	if len(w.sockets) == 0 {
		resolver, err := bound(unix.AF_INET, unix.SOCK_DGRAM, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 53}, Port: 53})
		if err != nil {
			return fmt.Errorf("bind the resolver's address: %w", err)
		}
		w.sockets = []int{resolver}
	}
	if open == w.routed {
		return nil
	}
	request := wire.Route{Open: open}
	var listeners []int
	if len(w.sockets) == 1 {
		if listeners, request.Ports, err = listen(); err != nil {
			return fmt.Errorf("listen for connections: %w", err)
		}
		w.ipv6 = len(listeners) > 1
	}
	request.IPv6 = w.ipv6
	result, err := askRouter(request)
	if result.Redirected {
		w.sockets, w.queued = append(w.sockets, listeners...), result.Queued
	} else {
		wire.CloseAll(listeners)
	}
	if err == nil {
		w.routed = open
	}
	return err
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

// listen returns a listener on the loopback for each address family.
func listen() (listeners, ports []int, err error) {
	v4, err := bound(unix.AF_INET, unix.SOCK_STREAM, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	if err != nil {
		return nil, nil, err
	}
	listeners = []int{v4}
	// Without IPv6 in the kernel there is no route for it either.
	if v6, err := bound(unix.AF_INET6, unix.SOCK_STREAM, &unix.SockaddrInet6{Addr: [16]byte{15: 1}}); err == nil {
		listeners = append(listeners, v6)
	}
	for _, listener := range listeners {
		name, err := unix.Getsockname(listener)
		switch name := name.(type) {
		case *unix.SockaddrInet4:
			ports = append(ports, name.Port)
		case *unix.SockaddrInet6:
			ports = append(ports, name.Port)
		default:
			wire.CloseAll(listeners)
			return nil, nil, err
		}
	}
	return listeners, ports, nil
}

// askRouter runs the router, which the guest later reaps like any orphan.
func askRouter(request wire.Route) (result wire.Routed, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return result, err
	}
	var pid int
	started := make(chan error)
	go func() { // not from the sessions' thread, which can pass on no capability
		defer unix.Close(ends[1])
		var err error
		pid, err = syscall.ForkExec("/proc/self/exe", []string{wire.Router}, &syscall.ProcAttr{
			Env: []string{"GOMAXPROCS=1"}, Files: []uintptr{uintptr(ends[1])},
			Sys: &syscall.SysProcAttr{AmbientCaps: []uintptr{unix.CAP_NET_ADMIN}},
		})
		started <- err
	}()
	if err := <-started; err != nil {
		unix.Close(ends[0])
		return result, fmt.Errorf("start the router: %w", err)
	}
	defer unix.Kill(pid, unix.SIGKILL) //nolint:errcheck // it is not reaped yet
	router, err := wire.Open(ends[0])
	if err != nil {
		return result, err
	}
	defer router.Close()
	defer time.AfterFunc(routerPatience, func() { router.Close() }).Stop()
	if err = router.Send(request); err == nil {
		_, err = router.Receive(&result)
	}
	if err != nil {
		return result, fmt.Errorf("the router did not answer: %w", err)
	}
	if result.Error != "" {
		return result, errors.New(result.Error)
	}
	return result, nil
}
