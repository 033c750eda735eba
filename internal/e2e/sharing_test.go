package e2e

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestDetachingFromAProgramThatChangedTheKeys(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	id := s.ssh("mia", "shop", `berth open -- printf '\e[>4;2m\e[>1u'; exec cat -v`).ok()
	for _, key := range []string{"\x1b[27;5;92~", "\x1b[92;5u"} {
		p := s.attach("mia", id)
		p.press("\x1b")
		p.expect(`\^\[`) // Escape alone still arrives
		p.press("\r" + key)
		contains(t, p.wait().ok(), "detached from "+id)
	}
	equal(t, "the program got the key", strings.Contains(s.berth("read", id).ok(), "92"), false)
}

// The viewers are two real terminals: panes of a tmux.
func TestTwoViewersGiveOneAnswer(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.put("ask", `#!/bin/bash
stty -echo; read -r
for i in 1 2 3; do printf '\e[6n\e[c'; read -rd R; read -rd c; done
echo asked; read -r first; read -r second; printf 'then [%q] [%q]\n' "$first" "$second"; read -r
`)
	id := s.ssh("mia", "shop", "berth open -- ./ask").ok()
	tmux := func(args ...string) string {
		return run(t, exec.Command("tmux", append([]string{"-f", os.DevNull, "-S", s.path("tmux")}, args...)...)).ok()
	}
	shows := func(user, text string) {
		eventually(t, text, func() bool { return strings.Contains(tmux("capture-pane", "-p", "-t", user), text) })
	}
	defer tmux("kill-server")
	for _, user := range []string{"mia", "ada"} {
		tmux(append([]string{"new-session", "-d", "-s", user}, s.client(user, "shop", "-t", "berth attach "+id).Args...)...)
		shows(user, "berth: ")
	}
	tmux("send-keys", "-t", "mia", "Enter")
	for _, user := range []string{"mia", "ada"} { // what a viewer types now follows all its answers
		s.await(id, "asked")
		shows(user, "asked")
		tmux("send-keys", "-t", user, "key", "Enter")
	}
	s.await(id, "then .*\n")
	contains(t, s.berth("read", id, "--plain").ok(), "then [key] [key]")
}

// startAgent runs an SSH agent that holds one key, and returns a function that makes a client forward it.
func (s *server) startAgent(key string) func(user string, args ...string) *process {
	s.t.Helper()
	socket := "SSH_AUTH_SOCK=" + s.path(key+".sock")
	launch(s.t, exec.Command("ssh-agent", "-D", "-a", s.path(key+".sock"))).expect("SSH_AUTH_SOCK")
	s.makeKey(key, "-C", "key-"+key)
	add := exec.Command("ssh-add", s.path(key))
	add.Env = []string{socket}
	eventually(s.t, "the agent", func() bool { _, err := os.Stat(s.path(key + ".sock")); return err == nil })
	run(s.t, add).ok()
	return func(user string, args ...string) *process {
		cmd := s.client(user, "shop", append([]string{"-A", "-t"}, args...)...)
		cmd.Env = append(cmd.Env, socket)
		return launchOnTerminal(s.t, cmd)
	}
}

func TestTheAgentComesBackWithAnAttach(t *testing.T) {
	t.Parallel()
	s := serve(t, "[workspaces.shop]\nssh_agent = true\n")
	first, second := s.startAgent("first"), s.startAgent("second")
	lists := func(p *process, want string) {
		t.Helper()
		p.press("echo got:$(ssh-add -l 2>&1 | grep -o 'key-[a-z]*' || echo none)\r")
		p.expect("got:" + want + `\r`)
	}
	shell := first("mia")
	lists(shell, "key-first")
	id := s.berth("list", "--json").objects()[0].text("id")
	attach := func(user string) *process {
		p := second(user, "berth attach "+id)
		p.expect("attached to")
		return p
	}
	detach := func(p *process) {
		p.press("\x1c")
		p.wait().ok()
	}

	shell.signal(syscall.SIGSTOP) // a link that is lost, though the server has not noticed
	back := attach("mia")
	lists(back, "key-second")
	detach(back)
	shell.signal(syscall.SIGCONT)
	lists(shell, "key-first")

	shell.signal(syscall.SIGKILL)
	eventually(t, "it to be parked", func() bool { return s.session(id)["parked"] == true })
	s.stop(syscall.SIGKILL)
	s.start()
	other := attach("ada")
	lists(other, "none")
	lists(attach("mia"), "key-second")
}
