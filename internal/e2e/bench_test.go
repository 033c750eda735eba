package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

const sameKex = "KexAlgorithms=curve25519-sha256"

func BenchmarkLogin(b *testing.B) {
	s, berth, sshd := compared(b)
	// By default OpenSSH may agree with itself on a costlier key exchange than with berth.
	for _, args := range [][]string{{"true"}, {"-o", sameKex, "true"}} {
		name := map[int]string{1: "defaults", 3: "same-kex"}[len(args)]
		login := func(side side) func() time.Duration {
			return func() time.Duration { return timed(b, side.client(args...)) }
		}
		b.Run(name+"/running", func(b *testing.B) { contest(b, 31, login(berth), login(sshd)) })
		b.Run(name+"/stopped", func(b *testing.B) {
			contest(b, 31, func() time.Duration {
				s.berth("workspace", "stop", "shop").ok()
				time.Sleep(100 * time.Millisecond) // the kernel takes a namespace apart in the background
				return login(berth)()
			}, login(sshd))
		})
	}
}

// overMaster returns a timer of one command over a connection that stays open.
func overMaster(b *testing.B, side side) func() time.Duration {
	socket := b.TempDir() + "/master"
	launch(b, side.client("-NM", "-S", socket))
	eventually(b, "the master", func() bool { return side.client("-S", socket, "-O", "check").Run() == nil })
	return func() time.Duration { return timed(b, side.client("-S", socket, "true")) }
}

func BenchmarkControlMaster(b *testing.B) {
	s, berth, sshd := compared(b)
	b.Run("sshd", func(b *testing.B) { contest(b, 1001, overMaster(b, berth), overMaster(b, sshd)) })
	b.Run("runc-exec", func(b *testing.B) { contest(b, 201, overMaster(b, berth), overMaster(b, openSSHWithRunc(b, s))) })
}

// echoer returns a timer of one key's way to a terminal and back.
func echoer(t testing.TB, cmd *exec.Cmd) func() time.Duration {
	cmd.Args = append(cmd.Args, "-tt", "stty raw -echo; printf .; exec cat")
	keys, err := cmd.StdinPipe()
	must(t, err)
	screen, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	key := make([]byte, 1)
	_, err = io.ReadFull(screen, key)
	must(t, err)
	return func() time.Duration {
		time.Sleep(time.Millisecond) // keys find a server asleep
		start := time.Now()
		_, err := keys.Write(key)
		must(t, err)
		_, err = io.ReadFull(screen, key)
		must(t, err)
		return time.Since(start)
	}
}

func BenchmarkEcho(b *testing.B) {
	_, berth, sshd := compared(b)
	contest(b, 1001, echoer(b, berth.client()), echoer(b, sshd.client()))
}

// sink serves one port on a session's loopback: it sends 1 GiB to a client that says "d", and takes all from any other.
const sink = `python3 -c 'import socket, sys
s = socket.create_server(("127.0.0.1", int(sys.argv[1]))); print("ready", flush=True); s.settimeout(600); b = bytearray(1 << 20)
while True:
    c, _ = s.accept(); first = c.recv(1)
    if first == b"q": break
    if first == b"d":
        for _ in range(1024): c.sendall(b)
    else:
        while c.recv_into(b): pass
    c.close()' `

func BenchmarkBulk(b *testing.B) {
	_, berth, sshd := compared(b)
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	port := fmt.Sprint(probe.Addr().(*net.TCPAddr).Port)
	must(b, probe.Close())
	big := sshd.home + "/big"
	for _, side := range []side{berth, sshd} {
		timed(b, side.client("truncate -s 1G big; cat big >/dev/null"))
		launch(b, side.client(sink+port)).expect("ready")
		b.Cleanup(func() { _ = withInput(side.client("-W", "127.0.0.1:"+port), "q").Run() })
	}
	fromBig := func(cmd *exec.Cmd) *exec.Cmd {
		file, err := os.Open(big)
		must(b, err)
		b.Cleanup(func() { file.Close() })
		cmd.Stdin = file
		return cmd
	}
	sftp := func(ssh *exec.Cmd, batch string) *exec.Cmd {
		return withInput(exec.Command("sftp", "-qb", "-", "-D", strings.Join(append(ssh.Args, "-s", "sftp"), " ")), batch)
	}
	with := func(ssh *exec.Cmd, args ...string) *exec.Cmd {
		ssh.Args = append(ssh.Args, args...)
		return ssh
	}
	for _, cipher := range [][]string{{"defaults"}, {"aes-gcm", "-c", "aes128-gcm@openssh.com"}} {
		for _, work := range []struct {
			name string
			make func(ssh *exec.Cmd) *exec.Cmd
		}{
			{"pipe-down", func(ssh *exec.Cmd) *exec.Cmd { return with(ssh, "cat big") }},
			{"pipe-up", func(ssh *exec.Cmd) *exec.Cmd { return fromBig(with(ssh, "cat >/dev/null")) }},
			{"sftp-down", func(ssh *exec.Cmd) *exec.Cmd { return sftp(ssh, "get big /dev/null") }},
			{"sftp-up", func(ssh *exec.Cmd) *exec.Cmd { return sftp(ssh, "put "+big+" /dev/null") }},
			{"forward-down", func(ssh *exec.Cmd) *exec.Cmd { return withInput(with(ssh, "-W", "127.0.0.1:"+port), "d") }},
			{"forward-up", func(ssh *exec.Cmd) *exec.Cmd { return fromBig(with(ssh, "-W", "127.0.0.1:"+port)) }},
		} {
			transfer := func(side side) func() time.Duration {
				return func() time.Duration {
					return timed(b, work.make(side.client(append([]string{"-o", sameKex}, cipher[1:]...)...)))
				}
			}
			b.Run(cipher[0]+"/"+work.name, func(b *testing.B) { contest(b, 7, transfer(berth), transfer(sshd)) })
		}
	}
}

func BenchmarkCatOnATerminal(b *testing.B) {
	_, berth, sshd := compared(b)
	cat := func(side side) func() time.Duration {
		timed(b, side.client("head -c 75000000 /dev/urandom | base64 >text"))
		return func() time.Duration { return timed(b, side.client("-o", sameKex, "-tt", "cat text")) }
	}
	contest(b, 5, cat(berth), cat(sshd))
}

// builder returns a timer of a build of libtool's libltdl.
func builder(b *testing.B, side side) func() time.Duration {
	timed(b, side.client("libtoolize -q --copy --ltdl=source && cd source && autoreconf -fi"))
	return func() time.Duration {
		return timed(b, side.client("-o", sameKex, "cd $(mktemp -dp .) && export TMPDIR=$PWD && ../source/configure --enable-ltdl-convenience && make"))
	}
}

// sshd has neither a gate nor a sandbox, so the ratio is the price of both.
func BenchmarkConfigureAndMake(b *testing.B) {
	_, berth, sshd := compared(b)
	contest(b, 7, builder(b, berth), builder(b, sshd))
}

func BenchmarkIdleConnection(b *testing.B) {
	const connections = 100
	_, berth, sshd := compared(b)
	each := func(side side) float64 {
		before := pssKiB(family(side.pid)...)
		for range connections {
			launch(b, side.client("-N", "-o", sameKex, "-o", "PermitLocalCommand=yes", "-o", "LocalCommand=echo ready")).expect("ready")
		}
		return (pssKiB(family(side.pid)...) - before) / connections
	}
	for b.Loop() {
		report(b, "KiB", each(berth), each(sshd))
	}
}

// BenchmarkIdleWorkspace counts all of the daemon toward 100 workspaces that have each run a command, and then a shell in each.
func BenchmarkIdleWorkspace(b *testing.B) {
	const workspaces = 100
	s := serve(b, "")
	daemon := s.daemon.cmd.Process.Pid
	for b.Loop() {
		for i := range workspaces {
			s.ssh("ada", fmt.Sprint("w", i), "true").ok()
		}
		guests := family(daemon)
		time.Sleep(settling)
		b.ReportMetric(pssKiB(guests...)/1024/workspaces, "MiB/workspace")
		for i := range workspaces {
			s.berth("open", "--workspace", fmt.Sprint("w", i)).ok()
		}
		time.Sleep(settling)
		before := cpuTime(guests...)
		time.Sleep(10 * time.Second)
		b.ReportMetric(float64(cpuTime(guests...)-before)/float64(10*time.Second)*100, "%CPU")
		b.ReportMetric(0, "ns/op")
	}
}

// settling is long enough for the daemon and its guests to give back what they no longer use.
const settling = 12 * time.Second

// BenchmarkParkedTerminal counts the daemon's own memory and that of its memfds, for shells that have filled their scrollback.
func BenchmarkParkedTerminal(b *testing.B) {
	const terminals, scrollbackKiB = 64, 1024
	s := serve(b, "[terminals]\nlimit = 100\n")
	daemon := s.daemon.cmd.Process.Pid
	park := func() {
		shell := s.shell("mia")
		shell.press("seq 300000; echo end$?\r")
		shell.expect("end0")
		must(b, shell.cmd.Process.Kill())
	}
	used := func() float64 {
		time.Sleep(settling)
		return procNumber(daemon, "status", "RssAnon:") + memfdKiB(b, daemon)
	}
	for b.Loop() {
		park()
		before := used()
		for range terminals {
			park()
		}
		b.ReportMetric((used()-before)/terminals-scrollbackKiB, "KiB-beyond-scrollback")
		b.ReportMetric(0, "ns/op")
	}
}

func memfdKiB(t testing.TB, pid int) (sum float64) {
	dir := fmt.Sprintf("/proc/%d/fd/", pid)
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		if name, _ := os.Readlink(dir + entry.Name()); strings.HasPrefix(name, "/memfd:") {
			if info, err := os.Stat(dir + entry.Name()); err == nil {
				sum += float64(info.Sys().(*syscall.Stat_t).Blocks) / 2
			}
		}
	}
	return sum
}
