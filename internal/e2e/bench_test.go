package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"
)

// openSSH starts the host's sshd on loopback and returns a maker of clients for it.
// Its one account exists only in a mount namespace of its own.
func openSSH(b *testing.B, s *server) func(args ...string) *exec.Cmd {
	dir, err := os.MkdirTemp("", "berth-sshd")
	must(b, err)
	b.Cleanup(func() { os.RemoveAll(dir) })
	must(b, os.Chmod(dir, 0o755))
	must(b, os.MkdirAll("/run/sshd", 0o755))
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	peer := &server{t: b, dir: s.dir, state: dir, address: probe.Addr().String()}
	must(b, probe.Close())

	s.makeKey("sshd")
	for name, text := range map[string]string{
		"passwd":      readFile(b, "/etc/passwd") + "bench:*:61000:61000::" + dir + ":/bin/bash\n",
		"keys":        readFile(b, s.path("coder.pub")),
		"known_hosts": fmt.Sprintf("[127.0.0.1]:%d %s", probe.Addr().(*net.TCPAddr).Port, readFile(b, s.path("sshd.pub"))),
	} {
		must(b, os.WriteFile(dir+"/"+name, []byte(text), 0o644))
	}
	program, err := exec.LookPath("/usr/sbin/sshd")
	must(b, err)
	launch(b, exec.Command("unshare", "-m", "sh", "-c", `mount --bind "$0" /etc/passwd && exec "$@"`, dir+"/passwd",
		program, "-De", "-f", os.DevNull, "-h", s.path("sshd"), "-o", "ListenAddress="+peer.address, "-o", "AuthorizedKeysFile="+dir+"/keys",
		"-o", "PidFile=none", "-o", "UsePAM=no", "-o", "StrictModes=no", "-o", "LogLevel=ERROR"))
	client := func(args ...string) *exec.Cmd { return peer.client("coder", "bench", args...) }
	eventually(b, "sshd", func() bool { return client("true").Run() == nil })
	return client
}

// BenchmarkLogin times `ssh w true` against berth and OpenSSH in turn, so that
// both see the same machine. berth's user is an agent: policy and audit are on.
func BenchmarkLogin(b *testing.B) {
	b.Run("defaults", func(b *testing.B) { benchmarkLogin(b, "true") })
	// By default OpenSSH may agree with itself on a costlier key exchange than with berth.
	b.Run("same-kex", func(b *testing.B) { benchmarkLogin(b, "-o", "KexAlgorithms=curve25519-sha256", "true") })
}

func benchmarkLogin(b *testing.B, args ...string) {
	s := serve(b, "")
	reference := openSSH(b, s)
	s.ssh("coder", "shop", "true").ok()
	timed := func(cmd *exec.Cmd) time.Duration {
		start := time.Now()
		must(b, cmd.Run())
		return time.Since(start)
	}

	var sshd, running, stopped []time.Duration
	for b.Loop() {
		s.berth("workspace", "stop", "shop").ok()
		sshd = append(sshd, timed(reference(args...)))
		stopped = append(stopped, timed(s.client("coder", "shop", args...)))
		running = append(running, timed(s.client("coder", "shop", args...)))
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(sshd), "sshd-ms")
	b.ReportMetric(median(running), "running-ms")
	b.ReportMetric(median(stopped), "stopped-ms")
	b.ReportMetric(median(running)/median(sshd), "running/sshd")
	b.ReportMetric(median(stopped)/median(sshd), "stopped/sshd")
}
