package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func descriptors(t testing.TB, s *server) int {
	t.Helper()
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.daemon.cmd.Process.Pid))
	must(t, err)
	return len(entries)
}

// detach leaves processes that have done all they can to escape their session.
const detach = `(setsid sh -c "trap '' HUP TERM; sleep 300" >/dev/null 2>&1 </dev/null &); `

func TestTwentyFirstLoginsStartOneContainer(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	var clients []*process
	for range 20 {
		clients = append(clients, launch(t, s.client("mia", "shop", "readlink /proc/self/ns/pid")))
	}
	first := clients[0].wait().ok()
	for _, client := range clients {
		equal(t, "namespace", client.wait().ok(), first)
	}
	equal(t, "starts", len(having(s.trail(), "event", "workspace.start")), 1)
}

func TestIdleTimeout(t *testing.T) {
	t.Parallel()
	s := serve(t, "[defaults]\nidle_timeout = \"300ms\"\n")
	silent := s.hold("mia", "shop")
	s.ssh("ada", "other", "echo kept >file; echo gone >/tmp/file; "+detach).ok()
	s.recorded("event", "workspace.stop", "workspace", "other", "reason", "idle")
	equal(t, "a workspace with an open session", s.stateOf("shop"), "running")
	equal(t, "after the stop", s.ssh("ada", "other", "cat file; ls /tmp; pgrep sleep; true").ok(), "kept")

	silent.signal(syscall.SIGKILL)
	s.recorded("event", "workspace.stop", "workspace", "shop", "reason", "idle")
}

func TestMaximumLifetime(t *testing.T) {
	t.Parallel()
	s := serve(t, "[workspaces.shop]\nmax_lifetime = \"1h\"\n")
	held := s.hold("mia", "shop")
	expires, err := time.Parse(time.RFC3339, s.berth("list", "--json").objects()[0].text("expires"))
	must(t, err)
	equal(t, "minutes left", time.Until(expires).Round(10*time.Minute), time.Hour)

	s.reload(team + "[workspaces.shop]\nmax_lifetime = \"1s\"\n")
	held.wait().fails(125, "berth: shop reached its max_lifetime")
	s.recorded("event", "session.close", "reason", "lifetime")
	s.recorded("event", "workspace.stop", "reason", "lifetime")
}

func TestStopAndDeleteLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	// runc's libraries open two directories at the first start, and keep them.
	before := descriptors(t, s) + 2
	for _, verb := range [][]string{{"stop"}, {"delete", "--yes"}} {
		s.ssh("mia", "shop", "echo kept >file; "+detach).ok()
		piped, terminal := s.hold("coder", "shop"), s.shell("mia")
		forward := launch(t, s.client("mia", "shop", "-N", "-R", "/tmp/sock:"+s.address, "-R", "0:"+s.address))
		s.ssh("mia", "shop", "until [ -S /tmp/sock ]; do sleep .1; done").ok()
		first := s.firstID("shop")
		guest := s.processesOf(first)
		if len(guest) != 1 || len(s.processesOf(first+1000)) < 3 || len(s.leftovers()) < 2 {
			t.Fatal("the test cannot see the container that it wants to see gone")
		}

		s.berth(append([]string{"workspace", verb[0], "shop"}, verb[1:]...)...).ok()
		s.leftNothing()
		equal(t, "processes", len(s.processesOf(first+1000)), 0)
		equal(t, "the guest is reaped", syscall.Kill(guest[0], 0), error(syscall.ESRCH))
		equal(t, "mounts", strings.Contains(readFile(t, "/proc/self/mountinfo"), s.dir), false)
		piped.wait().fails(125, "berth: an operator", "the workspace shop")
		forward.wait().fails(255)
		contains(t, terminal.wait().stdout, "berth: an operator")
		keptOutput := map[string]int{"stop": 1}[verb[0]] // the ended terminal's
		eventually(t, "the descriptors to be closed", func() bool { return descriptors(t, s) <= before+keptOutput })

		_, err := os.Stat(s.home("shop") + "/file")
		equal(t, "the files are kept", err == nil, verb[0] == "stop")
	}
	equal(t, "state", s.stateOf("shop"), "absent")
	equal(t, "sessions ended by the stop", len(having(s.trail(), "event", "session.close", "reason", "workspace-stopped")), 4)
	s.recorded("event", "workspace.delete", "workspace", "shop")

	// Go prints every goroutine on SIGQUIT.
	for _, stack := range strings.Split(s.stop(syscall.SIGQUIT).stderr, "\n\n") {
		for _, owner := range []string{"berth/container", "berth/internal/session", "berth/internal/workspace", "sshd.(*c", "crypto/ssh."} {
			if strings.Contains(stack, owner) {
				t.Errorf("a goroutine is left:\n%s", stack)
			}
		}
	}
}

func TestStopLetsProgramsSaveTheirWork(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	p := launch(t, s.client("mia", "shop", "trap '' HUP; trap 'echo saved >work; exit' TERM; echo ready; while :; do sleep .1; done 2>/dev/null"))
	p.expect("ready")
	s.berth("workspace", "stop", "shop").ok()
	equal(t, "work", readFile(t, s.home("shop")+"/work"), "saved\n")
}

func TestDeleteFollowsNoLinkAndTakesAnyTree(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.ssh("mia", "shop", "ln -s "+s.dir+` out; ln -s ../../.. up; mkdir locked; touch locked/f; chmod 0 locked
/usr/bin/python3 -c 'import os
for _ in range(3000): os.mkdir("d"); os.chdir("d")'`).ok()
	s.berth("workspace", "delete", "shop").fails(1, "--yes")
	equal(t, "without --yes", s.stateOf("shop"), "running")

	for _, answer := range []string{"n", "y"} {
		p := launchOnTerminal(t, s.command("workspace", "delete", "shop"))
		p.expect(`\[y/N\]`)
		p.press(answer + "\r")
		equal(t, "deleted", p.wait().code == 0 && s.stateOf("shop") == "absent", answer == "y")
	}
	left, err := os.ReadDir(filepath.Join(s.state, "workspaces"))
	must(t, err)
	equal(t, "directories left", len(left), 0)
	equal(t, "a new workspace of that name", s.ssh("mia", "shop", "ls -A").ok(), "")
}

func TestCloseEndsEveryProcessOfTheSession(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	other := s.hold("ada", "shop")
	p := launch(t, s.client("coder", "shop", detach+"echo ready; sleep 300"))
	p.expect("ready")
	id := having(s.ssh("mia", "shop", "berth list --json").objects(), "user", "coder", "state", "running", "kind", "command")[0].text("id")
	s.ssh("mia", "shop", "berth close "+id).ok()
	p.wait().fails(125, "berth: mia closed this session")
	equal(t, "processes left", len(s.processesOf(s.firstID("shop")+1000)), 1)
	equal(t, "the other session runs on", other.running(), true)
	s.recorded("event", "session.close", "session", id, "reason", "closed", "by", "mia")
	equal(t, "running", len(s.berth("list", "--json").objects()), 1)

	// A session that has ended is listed with its exit, and close still reaches what it left.
	s.ssh("coder", "shop", detach+"exit 7").fails(7)
	ended := having(s.berth("list", "--all", "--json").objects(), "state", "ended", "reason", "exited")[0]
	equal(t, "exit", ended["exit"], any(7.0))
	s.berth("close", ended.text("id")).ok()
	equal(t, "processes left", len(s.processesOf(s.firstID("shop")+1000)), 1)
	s.berth("close", "nosuchid").fails(1, "no session")
}

func TestContainersOutliveTheDaemon(t *testing.T) {
	t.Parallel()
	for signal, reason := range map[syscall.Signal]string{syscall.SIGTERM: "disconnected", syscall.SIGKILL: "lost"} {
		s := serve(t, small)
		namespace := s.ssh("mia", "shop", "echo kept >file; tmux new -d -s work; readlink /proc/self/ns/pid").ok()
		held := s.hold("coder", "shop")
		s.stop(signal)
		if r := held.wait(); signal == syscall.SIGTERM {
			r.fails(125, "berth: the server is stopping")
		}

		s.start()
		equal(t, "state", s.stateOf("shop"), "running")
		equal(t, "after "+signal.String(), s.ssh("mia", "shop", "cat file; tmux ls -F '#S'; readlink /proc/self/ns/pid").ok(), "kept\nwork\n"+namespace)
		s.ssh("mia", "shop", `/usr/bin/python3 -c 'b"x" * (256 << 20)'`).fails(255, "memory limit of 64MiB")
		s.recorded("event", "session.close", "user", "coder", "reason", reason)
		s.stop(syscall.SIGINT).ok()
		s.leftNothing()
		s.balanced()
	}
}

func TestKillingTheDaemonAtAnyMomentLosesNothing(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	random := rand.New(rand.NewPCG(3, 4))
	var written []string
	for round := range 8 {
		workspace := fmt.Sprint("scratch-", round%3)
		s.ssh("mia", workspace, fmt.Sprintf("touch file%d", round)).ok()
		written = append(written, fmt.Sprintf("%s/file%d", s.home(workspace), round))
		launch(t, s.command("workspace", "stop", workspace))
		for i := range 3 {
			launch(t, s.client("mia", fmt.Sprint("scratch-", round+i), "sleep 1"))
		}
		time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
		s.stop(syscall.SIGKILL)
		s.start()
	}
	for _, path := range written {
		readFile(t, path)
	}
	s.stop(syscall.SIGINT).ok()
	s.leftNothing()
	s.balanced()
}

func TestAStopCutShortIsFinishedByTheNextDaemon(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	p := launch(t, s.client("mia", "shop", "trap '' HUP; trap 'touch asked' TERM; echo ready; for i in {1..3000}; do sleep .1; done 2>/dev/null"))
	p.expect("ready")
	launch(t, s.command("workspace", "stop", "shop"))
	eventually(t, "the stop to begin", func() bool {
		_, err := os.Stat(s.home("shop") + "/asked")
		return err == nil
	})
	s.stop(syscall.SIGKILL)
	s.start()
	equal(t, "state", s.stateOf("shop"), "stopped")
	s.ssh("mia", "shop", "true").ok()
}

func TestAKilledGuestIsReplaced(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	held := s.hold("mia", "shop")
	killGuest := func() { must(t, syscall.Kill(s.processesOf(s.firstID("shop"))[0], syscall.SIGKILL)) }
	killGuest()
	held.wait().fails(125, "berth: the container of shop ended unexpectedly")
	s.ssh("mia", "shop", "true").ok()

	// The same while no daemon runs, as after a reboot.
	s.stop(syscall.SIGTERM).ok()
	killGuest()
	s.start()
	equal(t, "state", s.stateOf("shop"), "stopped")
	s.leftNothing()
	equal(t, "lost containers", len(having(s.trail(), "event", "workspace.stop", "reason", "lost")), 2)
}

func TestMaxWorkspaces(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.berth("user", "add", "sam", "--role", "member", "--key", "stranger.pub", "--workspaces", "*", "--max-workspaces", "1").ok()
	s.ssh("ada", "theirs", "true").ok()
	s.ssh("stranger", "one", "true").ok()
	s.ssh("stranger", "theirs", "true").ok()
	s.stop(syscall.SIGTERM).ok()
	s.start()
	s.ssh("stranger", "two", "true").fails(125, "max_workspaces")
	s.berth("workspace", "delete", "one", "--yes").ok()
	s.ssh("stranger", "two", "true").ok()
}
