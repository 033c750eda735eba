package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

// journaled waits for one entry with these keys and values.
func (s *server) journaled(pairs ...string) object {
	s.t.Helper()
	var entries []object
	eventually(s.t, fmt.Sprint("a journal entry with ", pairs), func() bool {
		entries = having(s.berth("history", "--workspace", "shop", "--json").objects(), pairs...)
		return len(entries) > 0
	})
	equal(s.t, fmt.Sprint("entries with ", pairs), len(entries), 1)
	return entries[0]
}

func TestTheJournalOfATerminal(t *testing.T) {
	t.Parallel()
	s := serveSecrets(t, "journal = true\n")
	shell := s.shell("mia")
	id := s.berth("list", "--json").objects()[0].text("id")
	shell.press("cd /tmp\r")
	shell.expect(`/tmp \$ `)
	shell.press("echo " + token + "; (exit 3)\r")
	entry := s.journaled("command", "echo [redacted:TOKEN]; (exit 3)", "user", "mia", "by", "person", "directory", "/tmp", "session", id)
	equal(t, "its result", fmt.Sprint(entry["exit"], entry["reconstructed"], " ", strings.TrimSpace(entry.text("tail"))), "3 false [redacted:TOKEN]")

	s.write("coder", id, "python3 -q\n")
	shell.expect(">>> ")
	s.write("coder", id, "6*8\x7f7\n")
	equal(t, "reconstructed", s.journaled("command", "6*7", "user", "coder", "by", "agent")["reconstructed"], any(true))
	s.write("coder", id, "\x04")
	s.journaled("command", "python3 -q", "user", "coder")
	equal(t, "notices", strings.Count(shell.stdout.String(), "is journaled"), 1)
	equal(t, "files that hold the secret", run(t, shellLine("grep -rl "+token+" "+s.state)).stdout, "")
}

func TestWhatAnAgentDidOvernight(t *testing.T) {
	t.Parallel()
	s := serveSecrets(t, "journal = true\n[agents]\napproval_wait = \"0s\"\n")
	s.ssh("coder", "shop", "./reboot").fails(126)
	s.put("job", "#!/bin/sh\n./kubectl delete ns a\n")
	s.put("claude", "#!/bin/sh\nbash -c 'env true | cat'\n")
	s.ssh("coder", "shop", "echo $TOKEN; exit 2").fails(2)
	s.ssh("coder", "shop", "./terraform destroy").fails(126)
	s.ssh("coder", "shop", "./job").fails(126)
	s.berth("wait", s.ssh("coder", "shop", "berth run --background --cwd /tmp -- echo task").ok()).ok()
	s.ssh("coder", "shop", "berth run --background -- sleep 300").ok()
	s.ssh("mia", "shop", "./claude; printf %s $TOKEN").ok()
	s.stop(syscall.SIGKILL)
	s.start()

	var rows []string
	for _, e := range s.ssh("mia", "shop", "berth history --user coder --since 12h --json").objects() {
		rows = append(rows, strings.Join([]string{e.text("source"), e.text("command"), e.text("reason")}, "|"))
	}
	equal(t, "the night", strings.Join(rows, "\n"), `exec|./reboot|refused
exec|echo $TOKEN; exit 2|exited
exec|./terraform destroy|unanswered
exec|./job|exited
gate|./kubectl delete ns a|unanswered
task|echo task|exited
task|sleep 300|running`)
	s.journaled("command", "echo task", "directory", "/tmp")
	s.journaled("program", "claude", "by", "agent", "command", "env true | cat")
	s.journaled("user", "mia", "tail", "[redacted:TOKEN]")
	equal(t, "since tomorrow", s.ssh("mia", "shop", "berth history --json --since 2999-01-01").ok(), "")
	failed := s.ssh("mia", "shop", "berth history --json --user coder --failed --search ECHO").objects()
	equal(t, "failed ones that echo", len(failed) == 1 && failed[0].text("command") == "echo $TOKEN; exit 2", true)
	equal(t, "until long ago", s.ssh("mia", "shop", "berth history --json --until 2001-01-01").ok(), "")
	s.ssh("mia", "shop", "berth history --since dawn").fails(1, "such as 12h")

	digest := s.ssh("mia", "shop", "berth history --digest").ok()
	contains(t, digest, "coder", "./terraform destroy")
	equal(t, "a digest with nothing new", s.ssh("mia", "shop", "berth history --digest").stdout, "")
	contains(t, s.ssh("coder", "shop", "berth history --digest").ok(), "echo task")

	// Inside, there is this one command.
	contains(t, s.ssh("mia", "shop", "true; berth history --user coder | grep reboot").ok(), "refused")
	s.ssh("mia", "shop", "true; berth approve x").fails(126, "inside a workspace")
	s.ssh("ada", "vault", "true; berth history").fails(1, "journal of vault is off")
	s.ssh("ada", "vault", "true; berth history --workspace shop").fails(1, "journal of vault is off")

	s.berth("workspace", "delete", "shop", "--yes").ok()
	equal(t, "the history of a deleted workspace", s.berth("history", "--workspace", "shop", "--json").ok(), "")
}

func TestRecording(t *testing.T) {
	t.Parallel()
	s := serveSecrets(t, "journal = true\n")
	s.ssh("mia", "scratch-1", "berth open --record").fails(125, "journal = true")
	id := s.ssh("mia", "shop", "berth open --record -- stty -echo; echo é $TOKEN; read line; echo after").ok()
	s.await(id, "TOKEN")
	s.stop(syscall.SIGKILL)
	s.start()
	s.write("mia", id, "typed\n")
	s.berth("wait", id).ok()

	cast := s.ssh("coder", "shop", "berth recording "+id).ok()
	header, _, _ := strings.Cut(cast, "\n")
	equal(t, "header", fmt.Sprint(objects(t, header)[0]["version"], objects(t, header)[0]["width"]), "2 80")
	must(t, os.WriteFile(s.path("cast"), []byte(cast+"\n"), 0o600))
	player := shellLine("asciinema play --speed 100 " + s.path("cast"))
	player.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + s.dir, "LANG=C.UTF-8"}
	equal(t, "what asciinema plays", strings.Join(strings.Fields(launchOnTerminal(t, player).wait().ok()), " "), "é [redacted:TOKEN] after")
}
