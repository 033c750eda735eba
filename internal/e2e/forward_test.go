package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/net/proxy"
)

// echoServer detaches, and answers each connection with its workspace's name and all that it read.
const echoServer = `
import os, socket, threading
def answer(c):
    with c: c.sendall(socket.gethostname().encode() + b":" + c.makefile("rb").read())
def serve(s):
    while True: threading.Thread(target=answer, args=(s.accept()[0],)).start()
servers = [socket.create_server(a, family=f, backlog=512) for f, a in
    [(socket.AF_INET, ("127.0.0.1", 8000)), (socket.AF_INET6, ("::1", 8006)), (socket.AF_UNIX, "/tmp/echo.sock")]]
if not os.fork():
    os.closerange(0, 3)
    for s in servers: threading.Thread(target=serve, args=(s,)).start()
`

func (s *server) startEcho(workspace string) {
	s.t.Helper()
	run(s.t, withInput(s.client("ada", workspace, "/usr/bin/python3 -"), echoServer)).ok()
}

// exchange sends text and the end of input, and returns the whole answer or the error.
func exchange(conn net.Conn, err error, text string) string {
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	go func() {
		_, _ = io.WriteString(conn, text)
		_ = conn.(interface{ CloseWrite() error }).CloseWrite()
	}()
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

func ask(dialer proxy.Dialer, network, address string) string {
	conn, err := dialer.Dial(network, address)
	return exchange(conn, err, "hi")
}

// master starts a connection of mia's with no session, and returns a function that gives it orders.
func (s *server) master(workspace string) (*process, func(args ...string) result) {
	s.t.Helper()
	dir, err := os.MkdirTemp("", "berth") // short enough for a socket
	must(s.t, err)
	s.t.Cleanup(func() { os.RemoveAll(dir) })
	order := func(args ...string) result {
		return s.ssh("mia", workspace, append([]string{"-S", dir + "/m"}, args...)...)
	}
	p := launch(s.t, s.client("mia", workspace, "-NM", "-S", dir+"/m"))
	eventually(s.t, "the master", func() bool { return order("-O", "check").code == 0 })
	return p, order
}

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func TestLocalForwards(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for _, workspace := range []string{"shop", "scratch-1"} { // on the same ports
		s.startEcho(workspace)
	}
	for _, workspace := range []string{"shop", "scratch-1"} {
		for _, target := range []string{"127.0.0.1:8000", "localhost:8000", "[::1]:8006", "localhost:8006"} {
			equal(t, "-W "+target, run(t, withInput(s.client("mia", workspace, "-W", target), "hi")).ok(), workspace+":hi")
		}
	}

	_, order := s.master("shop")
	tcp, socks, socket := freePort(t), freePort(t), s.path("l")
	order("-O", "forward", "-L", tcp+":/tmp/echo.sock", "-L", socket+":[::1]:8006", "-D", socks).ok()
	equal(t, "-L from TCP to a Unix socket", ask(proxy.Direct, "tcp", tcp), "shop:hi")
	equal(t, "-L from a Unix socket to TCP", ask(proxy.Direct, "unix", socket), "shop:hi")
	dynamic, err := proxy.SOCKS5("tcp", socks, nil, proxy.Direct)
	must(t, err)
	equal(t, "-D", ask(dynamic, "tcp", "localhost:8000"), "shop:hi")

	bulk := strings.Repeat("0123456789abcdef", 1<<20)
	conn, err := net.Dial("tcp", tcp)
	equal(t, "16 MiB there and back", exchange(conn, err, bulk) == "shop:"+bulk, true)
}

func TestForwardsNeverReachTheHost(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer tcp.Close()
	socket, err := net.Listen("unix", s.path("host.sock"))
	must(t, err)
	defer socket.Close()
	must(t, os.Chmod(s.path("host.sock"), 0o777))
	s.ssh("mia", "shop", "ln -s "+s.path("host.sock")+" link").ok()

	client := s.dial("mia")
	contains(t, ask(client, "tcp", tcp.Addr().String()), "connect failed", "connection refused")
	for _, path := range []string{s.path("host.sock"), "link", "/proc/1/root" + s.path("host.sock")} {
		contains(t, ask(client, "unix", path), "connect failed", "no such file")
	}
	contains(t, ask(client, "tcp", "nowhere.invalid:80"), "Name or service not known")

	// A port that is taken on the host is free inside, and a socket is made inside or not at all.
	_, err = client.Listen("tcp", tcp.Addr().String())
	must(t, err)
	for _, path := range []string{s.path("new.sock"), "/etc/new.sock"} {
		if _, err := client.Listen("unix", path); err == nil {
			t.Errorf("listened on %s", path)
		}
	}
}

func TestRemoteForwards(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	master, order := s.master("shop")
	// The client's side of each forward is the daemon's own port, which greets.
	greets := func(family, address string) bool {
		return s.ssh("mia", "shop", fmt.Sprintf(`/usr/bin/python3 -c 'import socket
s = socket.socket(socket.%s); s.connect(%s); print(s.recv(3).decode())'`, family, address)).stdout == "SSH\n"
	}
	port := order("-O", "forward", "-R", "0:"+s.address).ok()
	order("-O", "forward", "-R", "[::1]:80:"+s.address, "-R", "/tmp/r.sock:"+s.address).ok()
	equal(t, "port 0 over IPv4", greets("AF_INET", `("127.0.0.1", `+port+")"), true)
	equal(t, "port 0 over IPv6", greets("AF_INET6", `("::1", `+port+")"), true)
	equal(t, "an IPv6 address", greets("AF_INET6", `("::1", 80)`), true)
	equal(t, "its IPv4 twin", greets("AF_INET", `("127.0.0.1", 80)`), false)
	equal(t, "a Unix socket", greets("AF_UNIX", `"/tmp/r.sock"`), true)

	// Another connection can neither take a listener nor cancel it.
	other := s.dial("ada")
	if _, err := other.Listen("unix", "/tmp/r.sock"); err == nil {
		t.Error("a live socket was replaced")
	}
	if ok, _, _ := other.SendRequest("cancel-streamlocal-forward@openssh.com", true, ssh.Marshal(struct{ Path string }{"/tmp/r.sock"})); ok {
		t.Error("another connection's forward was cancelled")
	}
	s.ssh("ada", "shop", "-R", port+":"+s.address, "true").fails(0, "berth: remote forward failed: address already in use")

	order("-O", "cancel", "-R", "[::1]:80:"+s.address).ok()
	eventually(t, "the cancellation", func() bool { return !greets("AF_INET6", `("::1", 80)`) })
	equal(t, "the others", greets("AF_UNIX", `"/tmp/r.sock"`), true)
	master.signal(syscall.SIGKILL)
	s.recorded("event", "forward.close", "user", "mia", "kind", "remote")
	equal(t, "after the connection", greets("AF_INET", `("127.0.0.1", `+port+")"), false)
	equal(t, "files left", s.ssh("mia", "shop", "ls /tmp").ok(), "")

	// A killed daemon leaves the file, which must not block the next forward.
	_, err := other.Listen("unix", "/tmp/r.sock")
	must(t, err)
	s.stop(syscall.SIGKILL)
	s.start()
	_, err = s.dial("ada").Listen("unix", "/tmp/r.sock")
	must(t, err)
	s.stop(syscall.SIGINT).ok()
	s.balanced()
}

func TestWhoMayForward(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.startEcho("shop")
	s.verbose("coder", "-W", "localhost:8000").fails(255, "administratively prohibited", "forwarding = true")
	s.ssh("coder", "shop", "-R", "9000:"+s.address, "true").fails(0, "administratively prohibited", "forwarding = true")
	contains(t, ask(s.dial("coder"), "unix", "/tmp/echo.sock"), "administratively prohibited")
	outsider, err := s.handshake(s.connect(), "vault", publicKey(s, "mia"))
	must(t, err)
	contains(t, ask(outsider, "tcp", "localhost:8000"), "administratively prohibited", "may not use")

	s.reload(team + "forwarding = true\n")
	client := s.dial("coder")
	equal(t, "once allowed", ask(client, "tcp", "localhost:8000"), "shop:hi")
	s.reload(team)
	s.recorded("event", "forward.close", "user", "coder", "reason", "revoked")
	_ = client.Wait()

	s.berth("user", "add", "sam", "--role", "member", "--key", "stranger.pub", "--workspaces", "shop", "--forwarding=false").ok()
	contains(t, ask(s.dial("stranger"), "tcp", "localhost:8000"), "administratively prohibited")
	s.berth("user", "set", "sam", "--forwarding").ok()
	equal(t, "once allowed", ask(s.dial("stranger"), "tcp", "localhost:8000"), "shop:hi")
}

// withAgent runs a client beside an ssh-agent that holds the stranger's key.
func withAgent(s *server, client *exec.Cmd) result {
	s.t.Helper()
	cmd := exec.Command("ssh-agent", append([]string{"sh", "-c", `ssh-add -q "$0" && exec "$@"`, s.path("stranger")}, client.Args...)...)
	cmd.Env = client.Env
	return run(s.t, cmd)
}

func TestAgentForwarding(t *testing.T) {
	t.Parallel()
	s := serve(t, "[workspaces.shop]\nssh_agent = true\n")
	equal(t, "the agent's keys", withAgent(s, s.client("mia", "shop", "-A", "ssh-add -L")).ok(), strings.TrimSpace(readFile(t, s.path("stranger.pub"))))
	s.recorded("event", "forward.close", "kind", "agent")
	equal(t, "files left", s.ssh("mia", "shop", "ls /tmp").ok(), "")

	withAgent(s, s.client("mia", "scratch-1", "-A", "ssh-add -L")).fails(2, "administratively prohibited", "ssh_agent = true")
	equal(t, "a command that does not miss the agent", withAgent(s, s.client("mia", "scratch-1", "-A", "true")).stderr, "")
}

func TestAForwardStartsItsWorkspaceAndKeepsItUp(t *testing.T) {
	t.Parallel()
	s := serve(t, "[defaults]\nidle_timeout = \"300ms\"\n")
	client := s.dial("mia")
	contains(t, ask(client, "tcp", "localhost:8000"), "connection refused")
	s.startEcho("shop")
	unused, _ := s.master("scratch-1")
	s.startEcho("scratch-1")
	// A connection that has only had sessions is no activity.
	_, order := s.master("scratch-2")
	order("true").ok()
	s.recorded("event", "workspace.stop", "workspace", "scratch-2", "reason", "idle")

	equal(t, "between uses", ask(client, "tcp", "localhost:8000"), "shop:hi")
	equal(t, "before the first use", s.stateOf("scratch-1"), "running")
	must(t, client.Close())
	unused.signal(syscall.SIGKILL)
	s.recorded("event", "workspace.stop", "workspace", "shop", "reason", "idle")
	s.recorded("event", "workspace.stop", "workspace", "scratch-1", "reason", "idle")
}

func TestHundredsOfForwards(t *testing.T) {
	t.Parallel()
	s := serve(t, "[limits]\nchannels = 1\nforwards = 150\nlisteners = 1\n")
	s.startEcho("shop")
	client := s.dial("mia")
	var open []net.Conn
	for range 150 {
		conn, err := client.Dial("tcp", "127.0.0.1:8000")
		must(t, err)
		open = append(open, conn)
	}
	contains(t, ask(client, "tcp", "127.0.0.1:8000"), "limits.forwards")
	_, err := client.NewSession()
	must(t, err)

	// The process that dials is the user's to kill. Open forwards go on, and new ones start another.
	// It is hidden in /proc, and the only such process that the user may signal.
	const killHidden = "for pid in $(seq 2 60); do [ ! -e /proc/$pid ] && kill -9 $pid 2>/dev/null && echo killed && break; done"
	equal(t, "the relay", s.ssh("mia", "shop", killHidden).ok(), "killed")
	var exchanges sync.WaitGroup
	for i, conn := range open {
		exchanges.Go(func() { equal(t, "answer", exchange(conn, nil, fmt.Sprint(i)), fmt.Sprint("shop:", i)) })
	}
	exchanges.Wait()
	eventually(t, "a free place", func() bool { return ask(client, "tcp", "127.0.0.1:8000") == "shop:hi" })
	for range 200 {
		equal(t, "answer", ask(client, "unix", "/tmp/echo.sock"), "shop:hi")
	}

	first, err := client.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	if _, err := client.Listen("tcp", "127.0.0.1:0"); err == nil {
		t.Error("a second listener was allowed")
	}
	must(t, first.Close())
	_, err = client.Listen("tcp", "127.0.0.1:0")
	must(t, err)

	must(t, client.Close())
	equal(t, "forwards counted", s.recorded("event", "forward.close", "kind", "local")[0]["count"], any(351.0))
	equal(t, "records", len(having(s.trail(), "event", "forward.open")), 2)
}
