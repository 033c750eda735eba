package e2e

import (
	"strconv"
	"strings"
	"testing"
)

// Each load here stops by itself at a size that the host can take.

const small = "[workspaces.shop]\nmemory = \"64MiB\"\npids = 32\ncpus = 0.5\n"

func TestMemoryLimit(t *testing.T) {
	t.Parallel()
	s := serve(t, small)
	neighbour, elsewhere := s.hold("ada", "shop"), s.hold("ada", "other")
	const hog = `/usr/bin/python3 -c 'b"x" * (256 << 20)'`
	s.ssh("mia", "shop", strings.Replace(hog, "256", "16", 1)).ok()

	s.ssh("mia", "shop", hog).fails(255, "berth: killed: shop ran out of memory at the memory limit of 64MiB")
	s.recorded("event", "session.close", "reason", "out-of-memory", "signal", "KILL")
	s.ssh("mia", "shop", hog+"; exit 2").fails(2, "berth: shop reached the memory limit of 64MiB")
	// Memory that belongs to no process must not cost the guest its life either.
	s.ssh("mia", "shop", `/usr/bin/python3 -c 'import os
f = os.memfd_create("m")
for _ in range(256): os.write(f, bytes(1 << 20))'`).fails(255, "memory limit")

	equal(t, "a neighbour and another workspace run on", neighbour.running() && elsewhere.running(), true)
	equal(t, "later output", s.ssh("mia", "shop", "exit 1").stderr, "")
	equal(t, "starts", len(having(s.trail(), "event", "workspace.start", "workspace", "shop")), 1)
}

func TestFullScratchSpaceLeavesRoomForAShell(t *testing.T) {
	t.Parallel()
	s := serve(t, small)
	s.ssh("mia", "shop", `perl -e 'shmwrite(shmget(1, 8 << 20, 01600), "x", $_ << 12, 1) or die for 0..2047'`).ok()
	s.ssh("mia", "shop", "ipcmk -M 4096").fails(1, "No space left")
	for _, dir := range []string{"/tmp", "/dev/shm", "/run"} {
		s.ssh("mia", "shop", "head -c 256M /dev/zero >"+dir+"/fill").fails(1, "No space left")
	}
	s.ssh("mia", "shop", "rm /tmp/fill /dev/shm/fill /run/fill; ipcrm -a").ok()
}

func TestProcessLimit(t *testing.T) {
	t.Parallel()
	s := serve(t, small)
	const forks = `/usr/bin/python3 -c 'import os
children = []
try:
    while len(children) < 100: children.append(os.posix_spawn("/bin/sleep", ["sleep", "200"], {}))
except OSError: pass
for pid in children: os.kill(pid, SIGNAL)
for pid in children: os.wait()
print(len(children))'`

	// A session that backs off is told, and keeps its own result.
	r := s.ssh("mia", "shop", strings.Replace(forks, "SIGNAL", "9", 1))
	equal(t, "children", r.ok(), "31")
	contains(t, r.stderr, "berth: shop reached the pids limit of 32")

	// One that stays at the limit is ended, and no other.
	neighbour, elsewhere := s.hold("ada", "shop"), s.hold("ada", "other")
	s.ssh("mia", "shop", strings.Replace(forks, "SIGNAL", "0", 1)).fails(125, "berth: killed", "pids limit of 32")
	s.recorded("event", "session.close", "reason", "process-limit")
	equal(t, "a neighbour and another workspace run on", neighbour.running() && elsewhere.running(), true)
	eventually(t, "the children to go", func() bool { return s.ssh("mia", "shop", "pgrep -cfx 'sleep 200'").stdout == "0\n" })
	equal(t, "starts", len(having(s.trail(), "event", "workspace.start", "workspace", "shop")), 1)
}

func TestAWorkspaceAtItsProcessLimitSaysSo(t *testing.T) {
	t.Parallel()
	s := serve(t, "[defaults]\npids = 8\n")
	p := launch(t, s.client("mia", "shop", "for i in 1 2 3 4 5 6 7; do sleep 300 & done; echo ready; wait"))
	p.expect("ready")
	s.ssh("ada", "shop", "true").fails(125, "berth: shop is at the pids limit of 8")
	s.recorded("event", "session.close", "user", "ada", "reason", "start-failed")
}

func TestCPULimit(t *testing.T) {
	t.Parallel()
	s := serve(t, "[workspaces.shop]\ncpus = 0.1\n")
	const read = "cat /sys/fs/cgroup/cpu.max 2>/dev/null || cat /sys/fs/cgroup/cpu/cpu.cfs_{quota,period}_us | xargs"
	equal(t, "quota", s.ssh("mia", "shop", read).ok(), "10000 100000")
	if quota := s.ssh("ada", "other", read).ok(); quota != "max 100000" && quota != "-1 100000" {
		t.Errorf("a workspace without a cap has the quota %s", quota)
	}
	throttled, err := strconv.Atoi(s.ssh("mia", "shop",
		"while ((SECONDS < 2)); do :; done; cat /sys/fs/cgroup/{,cpu/}cpu.stat 2>/dev/null | sed -n 's/^nr_throttled //p'").ok())
	if err != nil || throttled == 0 {
		t.Errorf("throttled %d times: %v", throttled, err)
	}
}
