package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// allowing configures shop. The resolver is always the test's own.
func allowing(profile string, hosts ...string) string {
	list := ""
	for _, host := range hosts {
		list += fmt.Sprintf("%q, ", host)
	}
	return fmt.Sprintf("[workspaces.shop]\nnetwork = %q\nallow_hosts = [%s]\n%s", profile, list, useResolver)
}

// arrives requires of each URL that curl in shop gets to that address, or with "" that it fails without waiting.
func (s *server) arrives(where map[string]string) {
	s.t.Helper()
	const timedOut = 28
	for url, want := range where {
		r := s.ssh("mia", "shop", "curl -gsS -m 20 "+url)
		if r.stdout != want || (r.code == 0) != (want != "") || r.code == timedOut {
			s.t.Errorf("%s: got %q, exit %d, %s; want %q", url, r.stdout, r.code, r.stderr, want)
		}
	}
}

func (s *server) wasDenied(pairs ...string) {
	s.t.Helper()
	if rows := s.ssh("mia", "shop", "berth network denied --json").objects(); len(having(rows, pairs...)) == 0 {
		s.t.Errorf("no %v in %v", pairs, rows)
	}
}

// converse keeps a connection to an echo server until it is cut.
func (s *server) converse(host string) *process {
	s.t.Helper()
	p := launch(s.t, s.client("mia", "shop", "exec 3<>/dev/tcp/"+host+"/7; echo hello >&3; cat <&3"))
	p.expect("hello")
	return p
}

func TestNoNetwork(t *testing.T) {
	t.Parallel()
	n := newInternet(t)
	sayAddress(n.listen(80))
	s := serve(t, allowing("none", siteV4))
	s.arrives(map[string]string{"www.example.com": "", siteV4: "", "[" + siteV6 + "]": ""})
	s.ssh("mia", "shop", "echo >/dev/udp/"+siteV4+"/53").fails(1, "unreachable")
	equal(t, "a lookup left the host", n.wasAsked(""), false)

	s.wasDenied("host", "www.example.com", "reason", "no-network")
	_, advice, _ := strings.Cut(s.ssh("coder", "shop", "berth network denied").ok(), "trust.\n")
	s.reload(team + advice + "\n" + useResolver)
	s.arrives(map[string]string{"www.example.com": siteV4 + ":80"})

	s.ssh("ada", "vault", "getent hosts other.example.org; curl -s other.example.org").fails(6)
	for _, user := range []string{"coder", "mia"} {
		s.ssh(user, "shop", "berth network denied --workspace vault").fails(126, "may not use")
		equal(t, "another workspace's rows", len(having(s.ssh(user, "shop", "berth network denied --json").objects(), "workspace", "vault")), 0)
	}
	contains(t, s.ssh("ada", "shop", "berth network denied --workspace vault").ok(), "other.example.org")
	contains(t, s.berth("network", "denied").ok(), "www.example.com", "other.example.org")
}

func TestAllowlist(t *testing.T) {
	t.Parallel()
	n := newInternet(t)
	for _, listener := range []net.Listener{n.listen(80), n.listen(81), n.listenOnHost("127.0.0.1:5000"), n.listenOnHost(":80")} {
		sayAddress(listener)
	}
	n.point("cdn.example.com", "other.example.org")
	n.point("inward.example.com", "db.example.com")
	n.point("mixed.example.com", "127.0.0.1", metadataSite, siteV4)
	s := serve(t, allowing("allowlist", "*.example.com:80", "["+siteV6+"]:81", privateSite+":81", "host.berth.internal:5000", "host.berth.internal:5001"))
	s.arrives(map[string]string{
		"www.example.com": siteV4 + ":80", "cdn.example.com": siteV4 + ":80", "mixed.example.com": siteV4 + ":80",
		"six.example.com": "[" + siteV6 + "]:80", "[" + siteV6 + "]:81": "[" + siteV6 + "]:81", privateSite + ":81": privateSite + ":81",
		"host.berth.internal:5000": "127.0.0.1:5000",
		// The same server, by another port, another name, its address, or an allowed name that the workspace merely claims.
		"www.example.com:81": "", "other.example.org": "", siteV4: "", "--resolve www.example.com:80:" + siteV4 + " www.example.com": "",
		"db.example.com": "", "inward.example.com": "", "missing.example.com": "",
		"host.berth.internal": "", "localhost:5000": "", "[" + siteV6 + "]": "", "198.18.0.1": "",
	})
	equal(t, "a name outside the list was looked up", n.wasAsked("example.org"), false)
	s.wasDenied("host", "www.example.com", "allow", "www.example.com:81")
	s.wasDenied("host", "db.example.com", "reason", "not-public", "allow", privateSite+":80")
	s.wasDenied("host", "host.berth.internal", "allow", "host.berth.internal:80")

	// connect itself tells the truth, as a script that waits for a port needs.
	s.ssh("mia", "shop", ": >/dev/tcp/www.example.com/80").ok()
	for _, target := range []string{"www.example.com/81", siteV4 + "/80", siteV6 + "/80", "host.berth.internal/5001"} {
		s.ssh("mia", "shop", ": >/dev/tcp/"+target).fails(1, "Connection refused")
	}
	for _, host := range []string{siteV4, siteV6} {
		s.ssh("mia", "shop", "echo >/dev/udp/"+host+"/53").fails(1, "not permitted")
	}
	s.ssh("mia", "shop", `/usr/bin/python3 -c 'from socket import *; socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP).sendto(bytes([8] + 7 * [0]), ("`+siteV4+`", 0))'`).
		fails(1, "PermissionError")
	equal(t, "proxy variables", s.ssh("mia", "shop", "env | grep -ci proxy").stdout, "0\n")

	// The listener's own port, dialed directly, must not become that port of the host.
	port := s.ssh("mia", "shop", `echo $((16#$(sed -n 's/.* 0100007F:\(....\) 00000000:0000 0A.*/\1/p' /proc/net/tcp)))`).ok()
	sayAddress(n.listenOnHost("127.0.0.1:" + port))
	s.reload(team + allowing("allowlist", "127.0.0.1:"+port))
	s.arrives(map[string]string{"127.0.0.1:" + port: "", "host.berth.internal:" + port: "127.0.0.1:" + port})
}

func TestPublicNetwork(t *testing.T) {
	t.Parallel()
	n := newInternet(t)
	sayAddress(n.listen(80))
	sayAddress(n.listenOnHost(":80"))
	s := prepare(t, useResolver)
	s.startWith(s.command("serve", "--network", "public"))
	launch(t, s.client("ada", "other", "/usr/bin/python3 -um http.server 8000")).expect("Serving")

	where := map[string]string{
		"other.example.org": siteV4 + ":80", siteV4: siteV4 + ":80", "[" + siteV6 + "]": "[" + siteV6 + "]:80",
		"host.berth.internal": "", "other:8000": "", "localhost:8000": "", hostV4 + ":8000": "",
	}
	for i, address := range []string{hostV4, hostV6, privateSite, metadataSite, "127.0.0.1", "0.0.0.0", "::1", "::ffff:" + hostV4, "::ffff:" + privateSite} {
		name := fmt.Sprintf("inward%d.example.com", i)
		n.point(name, address)
		where[name], where[net.JoinHostPort(address, "80")] = "", ""
	}
	s.arrives(where)
	s.wasDenied("host", hostV4, "reason", "not-public")

	// A name that turns inward: its alias still leads to what was checked, and the next lookup is refused.
	n.point("turncoat.example.com", siteV4)
	alias := strings.Fields(s.ssh("mia", "shop", "getent ahostsv4 turncoat.example.com").ok())[0]
	n.point("turncoat.example.com", metadataSite)
	s.arrives(map[string]string{"turncoat.example.com": ""})
	if got := s.ssh("mia", "shop", "curl -s "+alias).stdout; got != siteV4+":80" && got != "" {
		t.Errorf("the alias led to %s", got)
	}

	s.reload(team + allowing("public", privateSite) + "host_addresses = [\"" + siteV6 + "\"]\n")
	s.arrives(map[string]string{"db.example.com": privateSite + ":80", metadataSite: "", "six.example.com": ""})
}

func TestTheNetworkFollowsReloadsAndRestarts(t *testing.T) {
	t.Parallel()
	n := newInternet(t)
	sayAddress(n.listen(80))
	eachConnection(n.listen(7), echoBack)
	s := serve(t, allowing("allowlist", "www.example.com", "other.example.org"))
	kept, cut := s.converse("www.example.com"), s.converse("other.example.org")
	stale := strings.Fields(s.ssh("mia", "shop", "getent ahostsv4 other.example.org").ok())[0]
	alias := strings.Fields(s.ssh("mia", "shop", "getent ahostsv4 www.example.com").ok())[0]

	s.reload(team + allowing("allowlist", "www.example.com"))
	cut.wait().fails(1, "reset")
	s.arrives(map[string]string{"other.example.org": "", stale: ""})
	equal(t, "the allowed connection goes on", kept.running(), true)

	s.reload(team + allowing("none"))
	kept.wait().fails(1, "reset")
	s.ssh("mia", "shop", "echo >/dev/tcp/"+alias+"/80").fails(1, "unreachable")

	s.reload(team + allowing("allowlist", "www.example.com"))
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		open := launch(t, s.client("mia", "shop", "exec 3<>/dev/tcp/www.example.com/7; echo hello >&3; "+
			"(trap '' HUP; read -u 3; : >talking; read -u 3 2>cut) >/dev/null 2>&1 &"))
		open.wait().ok()
		eventually(t, "an open connection", func() bool { return os.Remove(s.home("shop")+"/talking") == nil })
		s.stop(signal)
		eventually(t, "a reset, and no orderly end", func() bool { return s.exists("cut") && strings.Contains(readFile(t, s.home("shop")+"/cut"), "reset") })
		must(t, os.Remove(s.home("shop")+"/cut"))
		s.start()
		s.arrives(map[string]string{alias: siteV4 + ":80"})
		s.arrives(map[string]string{"www.example.com": siteV4 + ":80", "other.example.org": ""})
	}

	// What is dialed between two daemons waits for the next, which judges it.
	task := s.ssh("mia", "shop", "berth run --background -- : >ready; until test -e go; do read -t 0.05 <>/dev/ptmx; done; "+
		"exec 3<>/dev/tcp/"+alias+"/7 4<>/dev/tcp/"+siteV4+"/7; echo allowed >&3; echo refused >&4; : >dialed; read a <&3; read b <&4; echo got:$a:$b:").ok()
	eventually(t, "the task", func() bool { return s.exists("ready") })
	s.stop(syscall.SIGTERM)
	writeFile(t, s.home("shop")+"/go", "")
	eventually(t, "the connections", func() bool { return s.exists("dialed") })
	s.start()
	s.berth("wait", task).ok()
	contains(t, s.berth("read", task).ok(), "got:allowed::")
	equal(t, "starts", len(having(s.trail(), "event", "workspace.start")), 1)
}

func TestNetworkLimits(t *testing.T) {
	t.Parallel()
	n := newInternet(t)
	sayAddress(n.listen(80))
	eachConnection(n.listen(7), echoBack)
	s := serve(t, "[defaults]\nnetwork = \"public\"\n"+allowing("allowlist", "www.example.com")+"connections = 2\n")
	sockets := func() (count int) {
		dir := fmt.Sprintf("/proc/%d/fd/", s.daemon.cmd.Process.Pid)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if target, _ := os.Readlink(dir + entry.Name()); strings.HasPrefix(target, "socket:") {
				count++
			}
		}
		return count
	}
	before := sockets()

	s.converse("www.example.com")
	second := s.converse("www.example.com")
	s.arrives(map[string]string{"www.example.com": ""})
	s.wasDenied("host", "www.example.com", "reason", "connection-limit")
	equal(t, "another workspace", s.ssh("ada", "other", "curl -s www.example.com").ok(), siteV4+":80")
	second.signal(syscall.SIGKILL)
	s.ssh("mia", "shop", "pkill -nx cat; true").ok()
	eventually(t, "a free place", func() bool { return s.ssh("mia", "shop", "curl -s www.example.com").code == 0 })

	// The end of input goes through, and the answer still comes back whole.
	equal(t, "echoed", s.ssh("ada", "other", `/usr/bin/python3 -c 'import socket, threading
c = socket.create_connection(("www.example.com", 7))
threading.Thread(target=lambda: (c.sendall(bytes(8 << 20)), c.shutdown(socket.SHUT_WR))).start()
print(len(c.makefile("rb").read()))'`).ok(), fmt.Sprint(8<<20))

	s.reload(team + "[defaults]\nnetwork = \"public\"\n" + allowing("allowlist", "www.example.com"))
	equal(t, "a burst", s.ssh("ada", "other", `/usr/bin/python3 -c 'import asyncio
async def one(i):
    r, w = await asyncio.open_connection("`+siteV4+`", 7)
    w.write(b"%d" % i); w.write_eof()
    return int(await r.read()) == i
async def main(): print(sum(await asyncio.gather(*map(one, range(300)))))
asyncio.run(main())'`).ok(), "300")

	s.ssh("mia", "shop", `/usr/bin/python3 -c 'import socket
s = socket.socket(type=socket.SOCK_DGRAM)
s.connect(("127.0.0.53", 53))
s.send(b"no query")
for label in [b"n%d" % i for i in range(1000)] + [b"\x1b[2J"]:
    s.send(b"\0\1\1\0\0\1" + bytes(6) + bytes([len(label)]) + label + b"\7example\3org\0\0\1\0\1")
    s.recv(512)'`).ok()
	equal(t, "rows", len(s.ssh("mia", "shop", "berth network denied --json").objects()), 256)
	s.wasDenied("host", "", "reason", "bad-name")

	for _, name := range []string{"shop", "other"} {
		s.berth("workspace", "stop", name).ok()
	}
	eventually(t, "the sockets to close", func() bool { return sockets() <= before })
}

func TestUpstreamProxy(t *testing.T) {
	t.Parallel()
	n := newInternet(t)
	sayAddress(n.listen(80))
	var requests atomic.Int32
	// It plays the far end too, speaking first and in the same packet as its own answer.
	eachConnection(n.listen(3128), func(conn net.Conn) {
		request, err := http.ReadRequest(bufio.NewReader(conn))
		requests.Add(1)
		if err != nil || request.Method != http.MethodConnect || request.Header.Get("Proxy-Authorization") != "Basic YWRhOm9wZW4=" {
			_, _ = io.WriteString(conn, "HTTP/1.1 407 Who\r\n\r\n")
			return
		}
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\ntunnel to "+request.Host)
	})
	config := func(password string) string {
		return allowing("allowlist", "*.example.com", privateSite) + `proxy = "http://ada:` + password + `@other.example.org:3128"` + "\n"
	}
	s := serve(t, config("open"))
	equal(t, "by address", s.ssh("mia", "shop", "cat </dev/tcp/www.example.com/22").ok(), "tunnel to "+siteV4+":22")
	s.arrives(map[string]string{"db.example.com": privateSite + ":80", siteV4: "", "example.net": ""})
	equal(t, "requests", requests.Load(), 1)

	s.reload(team + config("open") + "proxy_resolves = true\n")
	equal(t, "by name", s.ssh("mia", "shop", "cat </dev/tcp/far.example.com/22").ok(), "tunnel to far.example.com:22")
	equal(t, "the daemon looked it up", n.wasAsked("far."), false)

	s.reload(team + config("wrong"))
	s.arrives(map[string]string{"www.example.com": ""})
	s.wasDenied("host", "www.example.com", "reason", "proxy-failed")
}

func TestNetworkWithoutRoot(t *testing.T) {
	asOrdinaryUser(t, false, "NoNetwork", "Allowlist")
}
