package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// benchConfig makes the user of the benchmarks an agent that may forward: policy, gate and audit are on.
const benchConfig = "forwarding = true\n"

// side is one of the two servers that a benchmark compares.
type side struct {
	client func(args ...string) *exec.Cmd
	// home is the session's directory, as the host sees it.
	home string
	pid  int
}

// compared starts berth, with a running workspace, and the host's sshd, both on loopback.
func compared(b *testing.B) (s *server, berth, sshd side) {
	s = serve(b, benchConfig)
	s.ssh("coder", "shop", "true").ok()
	berth = side{func(args ...string) *exec.Cmd { return s.client("coder", "shop", args...) }, s.home("shop"), s.daemon.cmd.Process.Pid}
	return s, berth, openSSH(b, s, 61000, "")
}

// openSSH starts sshd for one account, which exists only in a mount namespace of its own. options go before its key.
func openSSH(b testing.TB, s *server, uid int, options string) side {
	dir, err := os.MkdirTemp("", "berth-sshd")
	must(b, err)
	b.Cleanup(func() { os.RemoveAll(dir) })
	must(b, os.Chmod(dir, 0o755))
	must(b, os.Mkdir(dir+"/home", 0o755))
	must(b, os.Chown(dir+"/home", uid, uid))
	must(b, os.MkdirAll("/run/sshd", 0o755))
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	peer := &server{t: b, dir: s.dir, state: dir, address: probe.Addr().String()}
	must(b, probe.Close())

	key := filepath.Base(dir)
	s.makeKey(key)
	for name, text := range map[string]string{
		"passwd":      readFile(b, "/etc/passwd") + fmt.Sprintf("bench:*:%d:%[1]d::%s/home:/bin/bash\n", uid, dir),
		"keys":        options + readFile(b, s.path("coder.pub")),
		"known_hosts": fmt.Sprintf("[127.0.0.1]:%d %s", probe.Addr().(*net.TCPAddr).Port, readFile(b, s.path(key+".pub"))),
	} {
		must(b, os.WriteFile(dir+"/"+name, []byte(text), 0o644))
	}
	daemon := launch(b, exec.Command("unshare", "-m", "sh", "-c", `mount --bind "$0" /etc/passwd && exec "$@"`, dir+"/passwd",
		"/usr/sbin/sshd", "-De", "-f", os.DevNull, "-h", s.path(key), "-o", "ListenAddress="+peer.address, "-o", "AuthorizedKeysFile="+dir+"/keys",
		"-o", "PidFile=none", "-o", "UsePAM=no", "-o", "StrictModes=no", "-o", "LogLevel=ERROR", "-o", "Subsystem=sftp internal-sftp"))
	client := func(args ...string) *exec.Cmd { return peer.client("coder", "bench", args...) }
	eventually(b, "sshd", func() bool { return client("true").Run() == nil })
	return side{client, dir + "/home", daemon.cmd.Process.Pid}
}

// openSSHWithRunc is sshd with `runc exec` as its forced command, into a container of runc's default spec around the host's /usr.
func openSSHWithRunc(b *testing.B, s *server) side {
	bundle := b.TempDir()
	runc := func(args ...string) *exec.Cmd {
		cmd := exec.Command("/usr/sbin/runc", append([]string{"--root", bundle + "/state"}, args...)...)
		cmd.Dir = bundle
		return cmd
	}
	must(b, runc("spec").Run())
	var spec object
	must(b, json.Unmarshal([]byte(readFile(b, bundle+"/config.json")), &spec))
	process := spec["process"].(map[string]any)
	process["terminal"], process["args"] = false, []string{"sleep", "3600"}
	spec["mounts"] = append(spec["mounts"].([]any), object{"destination": "/usr", "source": "/usr", "type": "bind", "options": []string{"rbind", "ro"}})
	text, err := json.Marshal(spec)
	must(b, err)
	writeFile(b, bundle+"/config.json", string(text))
	must(b, os.Mkdir(bundle+"/rootfs", 0o755))
	for _, name := range []string{"bin", "lib", "lib64"} {
		must(b, os.Symlink("usr/"+name, bundle+"/rootfs/"+name))
	}
	name := fmt.Sprint("berth-bench-", os.Getpid())
	must(b, runc("run", "--detach", name).Run())
	b.Cleanup(func() { _ = runc("delete", "--force", name).Run() })
	return openSSH(b, s, 0, fmt.Sprintf(`command="exec /usr/sbin/runc --root %s/state exec %s bash -c \"$SSH_ORIGINAL_COMMAND\"" `, bundle, name))
}

func timed(t testing.TB, cmd *exec.Cmd) time.Duration {
	t.Helper()
	var stderr buffer
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	start := time.Now()
	if err := cmd.Run(); err != nil {
		t.Fatalf("%q: %v: %s", cmd.Args, err, stderr.String())
	}
	return time.Since(start)
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// contest times berth and its peer in turn, so that both see the same machine, and reports the medians and their ratio.
func contest(b *testing.B, rounds int, berth, peer func() time.Duration) {
	var ours, theirs []time.Duration
	for b.Loop() {
		for range rounds {
			theirs, ours = append(theirs, peer()), append(ours, berth())
		}
	}
	report(b, "ms", median(ours).Seconds()*1000, median(theirs).Seconds()*1000)
}

func report(b *testing.B, unit string, berth, peer float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(berth, "berth-"+unit)
	b.ReportMetric(peer, "peer-"+unit)
	b.ReportMetric(berth/peer, "ratio")
}

// procNumber reads a number such as "Pss:" from a file of /proc. It is 0 for a process that has gone.
func procNumber(pid int, file, key string) float64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, _ := strings.Cut(string(text), "\n"+key)
	var n float64
	_, _ = fmt.Sscan(rest, &n)
	return n
}

func pssKiB(pids ...int) (sum float64) {
	for _, pid := range pids {
		sum += procNumber(pid, "smaps_rollup", "Pss:")
	}
	return sum
}

// family is a process and its descendants.
func family(pid int) []int {
	pids := []int{pid}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(field)
			pids = append(pids, family(child)...)
		}
	}
	return pids
}

// cpuTime is what all the threads of the processes have used.
func cpuTime(pids ...int) (sum time.Duration) {
	for _, pid := range pids {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		for _, file := range files {
			text, _ := os.ReadFile(file)
			var nanoseconds int64
			_, _ = fmt.Sscan(string(text), &nanoseconds)
			sum += time.Duration(nanoseconds)
		}
	}
	return sum
}
