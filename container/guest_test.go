package container

import (
	"errors"
	"net"
	"os"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func socketPair(t *testing.T) (ends [2]*net.UnixConn) {
	t.Helper()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	for i := 0; i < len(ends) && err == nil; i++ {
		file := os.NewFile(uintptr(fds[i]), "socket")
		var conn net.Conn
		if conn, err = net.FileConn(file); err == nil {
			ends[i] = conn.(*net.UnixConn)
			t.Cleanup(func() { conn.Close() })
		}
		file.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	return ends
}

// The real guest does none of this, so a stand-in plays one that was taken over.
func TestAMisbehavingGuestIsCutOff(t *testing.T) {
	send := func(event wire.Event, fds ...int) func(*net.UnixConn) {
		return func(socket *net.UnixConn) { _ = wire.New(socket).Send(event, fds...) }
	}
	for name, misbehave := range map[string]func(*net.UnixConn){
		"a huge frame":          func(socket *net.UnixConn) { _, _ = socket.Write([]byte{0xff, 0xff, 0xff, 0xff}) },
		"not JSON":              func(socket *net.UnixConn) { _, _ = socket.Write([]byte{0, 0, 0, 1, '?'}) },
		"an empty event":        send(wire.Event{}),
		"a stranger's start":    send(wire.Event{Started: &wire.Started{ID: "other"}}, 0),
		"an exit before start":  send(wire.Event{Exited: &wire.Exited{ID: "asked"}}),
		"too many descriptors":  send(wire.Event{Started: &wire.Started{ID: "asked"}}, 0, 0, 0, 0, 0, 0, 0, 0),
		"a second introduction": send(wire.Event{Hello: &wire.Hello{Version: wire.Version}}),
	} {
		ends := socketPair(t)
		r := &Runtime{}
		r.id.Store(new("test"))
		c := r.newContainer("test", record{})
		c.guest = wire.New(ends[0])
		p := c.newProcess("asked")
		c.processes[p.id] = p
		go c.listen()
		misbehave(ends[1])
		if _, err := p.Wait(); !errors.Is(err, ErrStopped) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOnlyAPTYIsTakenForATerminal(t *testing.T) {
	fd, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	if err := new(Process).takeTerminal(fd); err == nil || !strings.Contains(err.Error(), "other than a terminal") {
		t.Error(err)
	}
}
