package sftpserver

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// roleVariable makes the test binary act as the server.
	roleVariable  = "SFTPSERVER_TEST_ROLE"
	roleServer    = "server"
	roleSmallDisk = "server-on-small-disk"

	// patience only ends a test that would otherwise hang.
	patience = time.Minute
)

func TestMain(m *testing.M) {
	unix.Umask(0o022)
	switch os.Getenv(roleVariable) {
	case "":
		os.Exit(m.Run())
	case roleSmallDisk:
		enterSmallDisk()
	}
	if err := Serve(os.Stdin, os.Stdout, false); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// command prepares a program whose home and working directory are new and empty.
func command(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = must(filepath.EvalSymlinks(t.TempDir()))
	cmd.Env = append(os.Environ(), "HOME="+cmd.Dir, roleVariable+"="+roleServer, "GORACE=atexit_sleep_ms=0")
	return cmd
}

func self() string { return must(os.Executable()) }

// onBoth runs a test on this server and, where it is installed, on OpenSSH's,
// which confirms that the test expects the right thing.
func onBoth(t *testing.T, test func(*client)) {
	t.Run("berth", func(t *testing.T) { test(connect(t)) })
	t.Run("openssh", func(t *testing.T) {
		for _, program := range []string{"/usr/lib/openssh/sftp-server", "/usr/libexec/openssh/sftp-server"} {
			if _, err := os.Stat(program); err != nil {
				continue
			}
			if c := start(t, command(t, program)); c.offers["users-groups-by-id@openssh.com"] != "" {
				test(c)
				return
			}
		}
		t.Skip("needs the sftp-server of OpenSSH 9.1 or later")
	})
}

// client speaks raw packets, so that a test says exactly what is sent.
type client struct {
	*testing.T
	home   string
	pid    int
	offers map[string]string

	in             *bufio.Reader
	out            io.Writer
	packet         []byte
	sent, received uint32
}

func connect(t *testing.T) *client { return start(t, command(t, self())) }

func start(t *testing.T, cmd *exec.Cmd) *client {
	t.Helper()
	in, out := must(cmd.StdoutPipe()), must(cmd.StdinPipe())
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		defer watchdog.Stop()
		out.Close()
		_, _ = io.Copy(io.Discard, in)
		if err := cmd.Wait(); err != nil {
			t.Errorf("server: %v", err)
		}
	})
	c := &client{
		T: t, home: cmd.Dir, pid: cmd.Process.Pid, offers: map[string]string{},
		in: bufio.NewReader(in), out: out, packet: make([]byte, maxPacket),
	}
	must(out.Write(frame(typeInit, protocolVersion)))
	c.received = protocolVersion - 1
	for d := c.receive(typeVersion); len(d.rest) > 0; {
		name := d.text()
		c.offers[name] = d.text()
	}
	c.received = 0
	return c
}

// frame builds a packet. An int stands for a uint32.
func frame(packetType byte, id uint32, fields ...any) []byte {
	var e encoder
	e.begin(packetType, id)
	for _, field := range fields {
		switch v := field.(type) {
		case int:
			e.uint32(uint32(v))
		case uint32:
			e.uint32(v)
		case uint64:
			e.uint64(v)
		default:
			e.string(v.(string))
		}
	}
	e.fill(lengthSize, len(e)-lengthSize)
	return e
}

func (c *client) send(packetType byte, fields ...any) {
	c.sent++
	must(c.out.Write(frame(packetType, c.sent, fields...)))
}

// receive takes the reply to the oldest request that has had none.
func (c *client) receive(want byte) *decoder {
	c.Helper()
	packet, err := readPacket(c.in, c.packet)
	if err != nil {
		c.Fatal(err)
	}
	c.received++
	d := &decoder{rest: bytes.Clone(packet)}
	if got, id := d.byte(), d.uint32(); got != want || id != c.received {
		c.Fatalf("got type %d for request %d (%.60q), want type %d for request %d", got, id, d.rest, want, c.received)
	}
	return d
}

func (c *client) ask(want, packetType byte, fields ...any) *decoder {
	c.Helper()
	c.send(packetType, fields...)
	return c.receive(want)
}

// expect sends a request and checks its status.
func (c *client) expect(code uint32, packetType byte, fields ...any) {
	c.Helper()
	if got := c.ask(typeStatus, packetType, fields...).uint32(); got != code {
		c.Errorf("request of type %d %.80v: got status %d, want %d", packetType, fields, got, code)
	}
}

func (c *client) open(name string, flags int) string {
	c.Helper()
	return string(c.ask(typeHandle, typeOpen, name, flags, 0).bytes())
}

// name sends a request whose reply is one path.
func (c *client) name(packetType byte, fields ...any) string {
	c.Helper()
	d := c.ask(typeName, packetType, fields...)
	equal(c, d.uint32(), 1)
	return d.text()
}

// The rest look at the server's home without going through the server.

func (c *client) path(name string) string { return c.home + "/" + name }

func (c *client) put(name, content string) { check(os.WriteFile(c.path(name), []byte(content), 0o644)) }

func (c *client) get(name string) string { return string(must(os.ReadFile(c.path(name)))) }

func (c *client) link(target, name string) { check(os.Symlink(target, c.path(name))) }

func (c *client) mkdir(name string) { check(os.MkdirAll(c.path(name), 0o755)) }

func (c *client) lstat(name string) (st unix.Stat_t) {
	check(unix.Lstat(c.path(name), &st))
	return st
}

func (c *client) exists(name string) bool {
	_, err := os.Lstat(c.path(name))
	return err == nil
}

func equal[V comparable](t testing.TB, got, want V) {
	t.Helper()
	if got != want {
		t.Errorf("got %.200q, want %.200q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[V any](v V, err error) V {
	check(err)
	return v
}
