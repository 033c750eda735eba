package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// stillWorks requires that a terminal's shell runs what is typed into it.
func (s *server) stillWorks(id string) {
	s.t.Helper()
	run(s.t, withInput(s.command("write", id), "echo alive-$((6*7))\n")).ok()
	s.await(id, "alive-42")
}

func (s *server) problemOf(workspace string) string {
	s.t.Helper()
	for _, row := range having(s.berth("workspace", "list", "--json").objects(), "name", workspace) {
		return row.text("problem")
	}
	return "it is not listed"
}

func TestAGuestThatDoesNotAnswerKeepsItsTerminals(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	slow, quick := s.ssh("ada", "slow", "berth open").ok(), s.ssh("ada", "shop", "berth open").ok()
	guest := s.processesOf(s.firstID("slow"))[0]
	s.stop(syscall.SIGTERM)
	must(t, syscall.Kill(guest, syscall.SIGSTOP))

	s.start()
	s.stillWorks(quick)
	contains(t, s.problemOf("slow"), "berth keeps trying")
	s.stop(syscall.SIGTERM)
	s.start()
	must(t, syscall.Kill(guest, syscall.SIGCONT))
	eventually(t, "the takeover", func() bool { return s.problemOf("slow") == "" })
	s.stillWorks(slow)
	s.stop(syscall.SIGINT)
	s.balanced()
}

func TestRevocationReachesAWorkspaceThatIsNotTakenOver(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.berth("user", "add", "sam", "--role", "member", "--key", "stranger.pub", "--workspaces", "shop").ok()
	revoked, kept := s.ssh("stranger", "shop", "berth run --background -- echo up; exec sleep 300").ok(), s.ssh("mia", "shop", "berth open").ok()
	s.await(revoked, "up")
	guest := s.processesOf(s.firstID("shop"))[0]
	s.stop(syscall.SIGTERM)
	must(t, syscall.Kill(guest, syscall.SIGSTOP))
	s.start()
	sleeps := func() bool {
		return slices.ContainsFunc(s.processesOf(s.firstID("shop")+1000), func(pid int) bool {
			args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			return strings.Contains(string(args), "300")
		})
	}
	equal(t, "it runs before", sleeps(), true)
	s.berth("user", "remove", "sam").ok()
	equal(t, "it runs after", sleeps(), false)
	must(t, syscall.Kill(guest, syscall.SIGCONT))
	eventually(t, "the takeover", func() bool { return s.problemOf("shop") == "" })
	s.stillWorks(kept)
}

func TestADaemonWithTooFewDescriptorsDestroysNothing(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	var terminals []string
	for i := range 32 {
		terminals = append(terminals, s.berth("open", "--workspace", fmt.Sprint("w", i%4)).ok())
	}
	s.stop(syscall.SIGTERM)

	cmd := s.command("serve")
	cmd.Args, cmd.Path = append([]string{"prlimit", "--nofile=128"}, cmd.Args...), "/usr/bin/prlimit"
	s.startWith(cmd)
	contains(t, s.log(), "cannot take a workspace over yet")
	eventually(t, "the advice", func() bool { return strings.Contains(s.berth("workspace", "list").stderr, "too few file descriptors") })
	s.stop(syscall.SIGTERM)

	s.start()
	for _, id := range terminals {
		eventually(t, "the takeover", func() bool { return s.session(id) != nil })
		s.stillWorks(id)
	}
	s.stop(syscall.SIGINT)
	s.balanced()
}

func TestAMovedStateDirectoryKeepsItsContainersAndClients(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.berth("user", "add", "sam", "--role", "member", "--workspaces", "shop").ok()
	terminal := s.ssh("mia", "shop", "berth open").ok()
	s.stop(syscall.SIGTERM)

	moved := s.path("elsewhere")
	must(t, os.Rename(s.state, moved))
	s.start() // by mistake, on the old path
	s.ssh("mia", "shop", "true").ok()
	s.stop(syscall.SIGINT)
	must(t, os.RemoveAll(s.state))
	s.flags = append(s.flags, "--state-dir", moved)
	s.start()
	s.stillWorks(terminal)
	run(t, exec.Command("ssh", "-F", moved+"/clients/sam/ssh_config", "-o", "BatchMode=yes", "shop@berth", "true")).ok()
	contains(t, s.berth("ssh-config", "--user", "sam").ok(), "IdentityFile "+moved)
	s.stop(syscall.SIGINT)
	s.balanced()
	s.leftNothing()
}

func TestACopyOfTheStateDirectoryLeavesTheOriginalsContainersAlone(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	terminal := s.ssh("mia", "shop", "berth open").ok()
	s.stop(syscall.SIGTERM)

	twin := prepare(t, "")
	run(t, exec.Command("cp", "-a", s.state, twin.state)).ok()
	twin.start()
	twin.ssh("mia", "shop", "true").ok()
	twin.stop(syscall.SIGINT)

	s.start()
	s.stillWorks(terminal)
}
