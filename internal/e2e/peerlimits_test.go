package e2e

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

// closedByServer reads to the end of a connection.
func closedByServer(t *testing.T, conn net.Conn) {
	t.Helper()
	must(t, conn.SetReadDeadline(time.Now().Add(patience)))
	if _, err := io.Copy(io.Discard, conn); err != nil && !strings.Contains(err.Error(), "reset by peer") {
		t.Errorf("the connection stayed open: %v", err)
	}
}

func TestHandshakeTimeout(t *testing.T) {
	t.Parallel()
	s := serve(t, "[limits]\nhandshake_timeout = \"2s\"\n")
	signedIn := s.shell("mia")
	outsider, err := s.handshake(s.connect(), "vault", publicKey(s, "mia"))
	must(t, err)
	closedByServer(t, s.connect())
	_ = outsider.Wait() // a refused user who opens no session is not kept either
	signedIn.press("echo still$((1+1))\r")
	signedIn.expect("still2")
}

func TestIdleHandshakesDoNotLockAUserOut(t *testing.T) {
	t.Parallel()
	s := serve(t, "[limits]\nhandshakes_per_source = 8\nhandshakes = 20\n")
	idle := func(source byte) net.Conn {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, source)}}
		conn, err := dialer.Dial("tcp", s.address)
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		_, _ = conn.Read(make([]byte, 1)) // the server has taken it
		return conn
	}
	first, firstElsewhere := idle(1), idle(2)
	for i := range 200 {
		idle(byte(1 + i%4))
	}
	closedByServer(t, first)
	closedByServer(t, firstElsewhere)
	if open := descriptors(t, s); open > 20+25 {
		t.Errorf("the daemon holds %d descriptors", open)
	}
	s.ssh("mia", "shop", "true").ok()
}

func TestOneSourceKeepsOnlyItsShare(t *testing.T) {
	t.Parallel()
	s := serve(t, "[limits]\nhandshakes_per_source = 4\nhandshake_timeout = \"1h\"\n")
	var idle []net.Conn
	for range 6 {
		conn := s.connect()
		_, _ = conn.Read(make([]byte, 1)) // the server has taken it
		idle = append(idle, conn)
	}
	closedByServer(t, idle[0])
	closedByServer(t, idle[1])
	s.ssh("mia", "shop", "true").ok()
}

func TestAuthTries(t *testing.T) {
	t.Parallel()
	s := serve(t, "[limits]\nauth_tries = 2\n")
	signIn := func(wrongKeys int) error {
		var signers []ssh.Signer
		for range wrongKeys {
			signers = append(signers, impostor{s.signer("ada"), s.signer("ada").PublicKey(), "none"})
		}
		_, err := s.handshake(s.connect(), "shop", ssh.PublicKeys(append(signers, s.signer("mia"))...))
		return err
	}
	must(t, signIn(1))
	if signIn(2) == nil {
		t.Error("a third try was allowed")
	}
}

func TestConnectionLimits(t *testing.T) {
	t.Parallel()
	s := serve(t, "[limits]\nconnections = 3\nconnections_per_user = 2\n")
	first := s.dial("mia")
	s.dial("mia")
	s.ssh("mia", "shop", "true").fails(125, "limits.connections_per_user")
	s.dial("coder")
	s.ssh("ada", "shop", "true").fails(125, "(limits.connections)")
	must(t, first.Close())
	s.recorded("event", "connection.close")
	s.ssh("mia", "shop", "true").ok()
}

func TestChannelAndSessionLimits(t *testing.T) {
	t.Parallel()
	s := serve(t, "[limits]\nchannels = 3\nsessions = 2\n")
	client := s.dial("mia")
	var sessions []*ssh.Session
	for range 3 {
		session, err := client.NewSession()
		must(t, err)
		sessions = append(sessions, session)
	}
	_, err := client.NewSession()
	contains(t, fmt.Sprint(err), "limits.channels")

	must(t, sessions[0].Start("sleep 300"))
	must(t, sessions[1].Start("sleep 300"))
	eventually(t, "both to run", func() bool { return len(s.berth("list", "--json").objects()) == 2 })
	s.ssh("ada", "shop", "true").fails(125, "limits.sessions", "berth close")
	s.ssh("ada", "shop", "berth list").ok()

	must(t, sessions[0].Close())
	eventually(t, "a free channel", func() bool {
		_, err := client.NewSession()
		return err == nil
	})
	s.ssh("ada", "shop", "true").ok()
}

func TestEnvironmentLimits(t *testing.T) {
	t.Parallel()
	s := serve(t, "[limits]\nenv_vars = 2\nenv_bytes = \"1KiB\"\n")
	equal(t, "under", s.ssh("mia", "shop", "-o", "SetEnv=LC_A=1 LC_B=2 BASH_ENV=x", "echo $LC_A$LC_B$BASH_ENV").ok(), "12")
	s.ssh("mia", "shop", "-o", "SetEnv=LC_A=1 LC_B=2 LC_C=3", "true").fails(125, "limits.env_vars")
	s.ssh("mia", "shop", "-o", "SetEnv=LC_A="+strings.Repeat("x", 1024), "true").fails(125, "limits.env_bytes")
}

func TestBufferedBytes(t *testing.T) {
	t.Parallel()
	s := serve(t, "[limits]\nbuffered_bytes = \"4MiB\"\n")

	// Far more than the limit passes, whole and in order, beside a channel that is stalled for a while.
	client := s.dial("mia")
	stalled, err := client.NewSession()
	must(t, err)
	var total buffer
	stalled.Stdin, stalled.Stdout = strings.NewReader(strings.Repeat("x", 3<<20)), &total
	must(t, stalled.Start("until [ -e go ]; do sleep .1; done; wc -c"))
	flowing, err := client.NewSession()
	must(t, err)
	flowing.Stdin = strings.NewReader(strings.Repeat("x", 24<<20))
	output, err := flowing.Output("wc -c; touch go")
	must(t, err)
	must(t, stalled.Wait())
	equal(t, "bytes", string(output)+total.String(), fmt.Sprintf("%d\n%d\n", 24<<20, 3<<20))

	// Channels that nobody reads pass it.
	var writers sync.WaitGroup
	for range 4 {
		channel, requests, err := client.OpenChannel("session", nil)
		if err != nil {
			break
		}
		go ssh.DiscardRequests(requests)
		writers.Go(func() { _, _ = channel.Write(make([]byte, 8<<20)) })
	}
	s.recorded("event", "connection.close", "reason", "closed")
	writers.Wait()
	eventually(t, "the limit in the log", func() bool { return strings.Contains(s.log(), "limits.buffered_bytes") })
	s.ssh("mia", "shop", "true").ok()
}

func TestKeepalivesEndADeadConnection(t *testing.T) {
	t.Parallel()
	s := serve(t, "[limits]\nkeepalive_interval = \"500ms\"\nkeepalive_count = 3\n[terminals]\ndetach_grace = \"0s\"\n")
	quiet, dead := s.shell("ada"), s.shell("mia")
	dead.signal(syscall.SIGSTOP)
	s.recorded("event", "connection.close", "user", "mia", "reason", "timeout")
	s.recorded("event", "session.close", "user", "mia", "reason", "disconnected")
	quiet.press("echo still$((1+1))\r")
	quiet.expect("still2")
}

// deafConn stops reading on demand, and goes on writing.
type deafConn struct {
	net.Conn
	deaf    atomic.Bool
	release chan struct{}
}

func (c *deafConn) Read(p []byte) (int, error) {
	if c.deaf.Load() {
		<-c.release
	}
	return c.Conn.Read(p)
}

func TestAClientThatNeverReadsIsDropped(t *testing.T) {
	t.Parallel()
	s := serve(t, "[limits]\nkeepalive_interval = \"500ms\"\nkeepalive_count = 3\n")
	conn := &deafConn{Conn: s.connect(), release: make(chan struct{})}
	defer close(conn.release)
	must(t, conn.Conn.(*net.TCPConn).SetReadBuffer(4<<10))
	client, err := s.handshake(conn, "shop", publicKey(s, "mia"))
	must(t, err)
	for range 8 { // their windows are more than the kernel will buffer
		session, err := client.NewSession()
		must(t, err)
		must(t, session.Start("until [ -e go ]; do sleep .1; done; head -c 4M /dev/zero"))
	}
	conn.deaf.Store(true)
	s.ssh("ada", "shop", "touch go").ok()
	go func() {
		for range 600 { // keeps it heard, so only the write timer can end it
			if _, _, err := client.SendRequest("noise", false, nil); err != nil {
				return
			}
			time.Sleep(100 * time.Millisecond)
		}
	}()
	s.recorded("event", "connection.close", "user", "mia")
}
