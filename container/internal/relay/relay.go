// Package relay dials and listens inside a container, as the workspace's user,
// and hands the sockets to the daemon. It is a process of its own so that every
// name and path resolves with that user's rights: in the guest, a link to
// /proc/self/fd would reach descriptors of the host.
package relay

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

const (
	dialTimeout = 20 * time.Second
	// portTries bounds the search for a port that is free in both address families.
	portTries = 8
)

type socket interface {
	syscall.Conn
	Close() error
}

// Run answers the daemon on standard input, until that closes.
func Run() error {
	unix.Umask(0o177) // a forwarded socket is the user's alone
	daemon, err := wire.Open(unix.Stdin)
	if err != nil {
		return err
	}
	for {
		var call wire.Call
		if _, err := daemon.Receive(&call); err != nil {
			return nil
		}
		go answer(daemon, call)
	}
}

func answer(daemon *wire.Conn, call wire.Call) {
	reply := wire.Reply{ID: call.ID}
	sockets, err := perform(call, &reply)
	var fds []int
	for _, s := range sockets {
		defer s.Close()
		if raw, err := s.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { fds = append(fds, int(fd)) }) // open until the deferred Close
		}
	}
	var unknown *net.DNSError
	switch {
	case err == nil || errors.As(err, &reply.Errno):
	case errors.As(err, &unknown):
		reply.UnknownHost = true
	case os.IsTimeout(err):
		reply.Errno = syscall.ETIMEDOUT
	default:
		reply.Errno = syscall.EINVAL
	}
	_ = daemon.Send(reply, fds...) // if the daemon has gone, Run ends
}

func perform(call wire.Call, reply *wire.Reply) ([]socket, error) {
	address := string(call.Address)
	switch {
	case call.Op == wire.Dial:
		conn, err := (&net.Dialer{Timeout: dialTimeout}).Dial(call.Network, address)
		if err != nil {
			return nil, err
		}
		return []socket{conn.(socket)}, nil
	case call.Op == wire.Listen && call.Network == "tcp":
		return listenTCP(address)
	case call.Op == wire.Listen:
		listeners, err := listenUnix(address)
		reply.Inode = socketInode(address)
		return listeners, err
	case call.Op == wire.Unlink && call.Inode != 0 && call.Inode == socketInode(address):
		return nil, os.Remove(address)
	}
	return nil, syscall.EINVAL
}

// listenTCP binds a loopback address as given. As in OpenSSH, any other host means both loopbacks.
func listenTCP(address string) ([]socket, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsLoopback() {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return nil, err
		}
		return []socket{listener.(socket)}, nil
	}
	for try := 1; ; try++ {
		v4, err := net.Listen("tcp4", net.JoinHostPort("127.0.0.1", port))
		if err != nil {
			return nil, err
		}
		v6, err := net.ListenTCP("tcp6", &net.TCPAddr{IP: net.IPv6loopback, Port: v4.Addr().(*net.TCPAddr).Port})
		switch {
		case err == nil:
			return []socket{v4.(socket), v6}, nil
		case !errors.Is(err, syscall.EADDRINUSE): // a kernel without IPv6
			return []socket{v4.(socket)}, nil
		}
		// With only one family, "localhost" would reach the client or another program by chance.
		v4.Close()
		if port != "0" || try == portTries {
			return nil, err
		}
	}
}

// listenUnix replaces a socket that nothing listens on, such as a killed daemon leaves.
func listenUnix(path string) ([]socket, error) {
	if socketInode(path) != 0 {
		if conn, err := net.Dial("unix", path); err == nil {
			conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path)
		}
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return []socket{listener}, nil
}

// socketInode is 0 unless path is a socket.
func socketInode(path string) uint64 {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return 0
	}
	return stat.Ino
}
