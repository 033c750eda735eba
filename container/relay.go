package container

import (
	"crypto/rand"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// relayLinger is how long an unused relay keeps its memory and threads.
const relayLinger = 30 * time.Second

var errRelayEnded = errors.New("the workspace's relay process ended")

// relayClient is the daemon's end of a container's relay, which it starts on demand.
// The workspace's user can kill or stop that process, so nothing depends on it for long.
type relayClient struct {
	// starting lets the calls that find no relay share one start.
	starting singleflight.Group

	mu      sync.Mutex
	conn    *wire.Conn // nil while none runs
	idle    *time.Timer
	lastID  uint64
	waiting map[uint64]chan relayAnswer
}

type relayAnswer struct {
	wire.Reply
	fds []int
}

// call returns the relay's answer. The caller closes its descriptors.
func (c *Container) call(call wire.Call) (a relayAnswer, err error) {
	if a, err = c.callOnce(call); errors.Is(err, errRelayEnded) {
		a, err = c.callOnce(call)
	}
	switch {
	case err != nil:
		return a, err
	case a.UnknownHost:
		err = &SocketError{"Name or service not known"}
	case a.Errno != 0:
		err = &SocketError{a.Errno.Error()}
	default:
		return a, nil
	}
	wire.CloseAll(a.fds)
	return relayAnswer{}, err
}

// enlist numbers a call, and returns the relay to send it to and where its answer will come. Both are nil while no relay runs.
func (r *relayClient) enlist(call *wire.Call) (*wire.Conn, <-chan relayAnswer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn == nil {
		return nil, nil
	}
	r.lastID++
	call.ID = r.lastID
	answer := make(chan relayAnswer, 1)
	r.waiting[call.ID] = answer
	r.idle.Reset(relayLinger)
	return r.conn, answer
}

func (c *Container) callOnce(call wire.Call) (relayAnswer, error) {
	if _, err, _ := c.relay.starting.Do("", func() (any, error) { return nil, c.ensureRelay() }); err != nil {
		return relayAnswer{}, err
	}
	conn, answer := c.relay.enlist(&call)
	if conn == nil {
		return relayAnswer{}, errRelayEnded
	}
	stuck := time.AfterFunc(guestTimeout, func() { conn.Close() })
	defer stuck.Stop()
	if conn.Send(call) != nil {
		conn.Close()
	}
	a, ok := <-answer
	if !ok {
		return a, errRelayEnded
	}
	return a, nil
}

// ensureRelay starts a relay unless one runs. One call at a time may be under way.
func (c *Container) ensureRelay() error {
	if c.relay.running() {
		return nil
	}
	socket, theirs, err := socketTo()
	if err != nil {
		return err
	}
	defer unix.Close(theirs)
	request := &wire.Start{ID: "relay" + rand.Text(), Args: [][]byte{[]byte(wire.Relay)}, Env: [][]byte{[]byte("GOMAXPROCS=1")}}
	process, err := c.start(request, func(*Process) ([]int, error) { return duplicates(theirs, 3) })
	if err != nil {
		socket.Close()
		return err
	}
	conn := wire.New(socket)
	c.relay.began(conn)
	if !c.own(conn) {
		conn.Close()
	}
	go c.listenToRelay(conn, process)
	return nil
}

// socketTo makes a socket between the daemon and a process that is to start. The caller closes theirs.
func socketTo() (ours *net.UnixConn, theirs int, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, -1, os.NewSyscallError("socketpair", err)
	}
	socket, err := fromDescriptor(ends[0], net.FileConn)
	if err != nil {
		unix.Close(ends[1])
		return nil, -1, err
	}
	return socket.(*net.UnixConn), ends[1], nil
}

func duplicates(fd, n int) (fds []int, err error) {
	for range n {
		duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return fds, err
		}
		fds = append(fds, duplicate)
	}
	return fds, nil
}

func (c *Container) listenToRelay(conn *wire.Conn, process *Process) {
	for {
		var a relayAnswer
		var err error
		if a.fds, err = conn.Receive(&a.Reply); err != nil {
			break
		}
		answer := c.relay.take(a.ID)
		if answer == nil {
			wire.CloseAll(a.fds)
			break
		}
		answer <- a
	}
	conn.Close()
	c.disown(conn)
	c.relay.ended()
	_ = process.Kill() // in case it was stopped, and cannot see the end of its input
	process.Close()
}

func (r *relayClient) running() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.conn != nil
}

func (r *relayClient) began(conn *wire.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conn, r.waiting = conn, map[uint64]chan relayAnswer{}
	// No call waits longer than the linger, so none is cut short.
	r.idle = time.AfterFunc(relayLinger, func() { conn.Close() })
}

// take returns where a call waits for its answer, once. It is nil for any other ID.
func (r *relayClient) take(id uint64) chan<- relayAnswer {
	r.mu.Lock()
	defer r.mu.Unlock()
	answer := r.waiting[id]
	delete(r.waiting, id)
	return answer
}

// ended fails the calls that wait. The next call starts another relay.
func (r *relayClient) ended() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle.Stop()
	for _, answer := range r.waiting {
		close(answer)
	}
	r.conn, r.waiting = nil, nil
}
