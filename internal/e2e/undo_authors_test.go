package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

// untilGo is Python that waits for the test, and starts no program to do so.
const untilGo = "import os, time\nprint('ready', flush=True)\nwhile not os.path.exists('/tmp/go'): time.sleep(.02)\n"

func TestAnEditorsWorkIsNotThatOfTheAgentItStarted(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns)
	s.ssh("mia", "shop", "mkdir bin; echo old >mine").ok()
	s.put("bin/claude", "#!/usr/bin/python3\nopen('theirs', 'w').write('1')\n"+untilGo)
	s.put("bin/editor", "#!/usr/bin/python3\nimport subprocess\nagent = subprocess.Popen(['claude'], stdin=subprocess.DEVNULL)\ninput()\n"+
		"open('mine', 'w').write('new')\nopen('/tmp/go', 'w')\nagent.wait()\nprint('still open')\ninput()\n")
	shell := s.shell("mia")
	shell.press("editor\r")
	shell.expect("ready")
	shell.press("\r")
	shell.expect("still open")
	s.ssh("mia", "shop", "berth undo").fails(1, "cannot tell whose", "mine")
}

func TestAPersonsRenameIsNotAnAgents(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.put("job", "#!/usr/bin/python3\n"+untilGo+"os.rename('job', 'renamed')\ntime.sleep(60)\n")
	launch(t, s.client("mia", "shop", "./job")).expect("ready")
	s.ssh("coder", "shop", "echo >file; touch /tmp/go; until test -e renamed; do sleep .02; done").ok()
	s.ssh("mia", "shop", "berth undo").fails(1, "cannot tell whose", "renamed")
}

func TestLookingAtTheWorkDoesNotBlockItsUndo(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	const commit = "git -c user.name=a -c user.email=a@example.com commit -qam ."
	s.ssh("mia", "shop", "git init -q; echo 1 | tee file other; git add .; "+commit).ok()
	s.ssh("coder", "shop", "echo 2 >file; echo ls >>.bash_history; "+commit).ok()
	s.ssh("mia", "shop", "touch -d 2001-01-01 other; git status; echo exit >>.bash_history").ok()
	s.ssh("mia", "shop", "berth undo --dry-run").ok()
	s.ssh("mia", "shop", "echo staged >other; git add other").ok()
	s.ssh("mia", "shop", "berth undo").fails(1, "changed again since: .git/index\n")
}

func TestUndoOfARange(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for _, name := range []string{"a", "b", "c"} {
		s.ssh("coder", "shop", "touch "+name).ok()
		s.ssh("mia", "shop", "berth checkpoint add --name after-"+name).ok()
	}
	s.ssh("mia", "shop", "berth undo --from after-a --to after-b").ok()
	equal(t, "the files", s.ssh("mia", "shop", "echo ?").ok(), "a c")
}

func TestUndoAndDiffPickWhatWasMeant(t *testing.T) {
	t.Parallel()
	s := serve(t, "[workspaces.scratch-1]\ndisk = \"16MiB\"\n")
	s.ssh("mia", "shop", "mkdir .claude; echo 0 | tee a b .claude/notes").ok()
	s.ssh("coder", "shop", "echo 1 >a").ok()
	s.ssh("coder", "shop", "echo 1 >b").ok()
	s.ssh("coder", "shop", "berth checkpoint add").ok()
	equal(t, "after an agent's checkpoint", s.changes("mia", "")+"|"+s.changes("coder", ""), "modified a, modified b|")
	contains(t, s.ssh("mia", "shop", "berth diff --session none").stderr, "no checkpoint has a change")
	s.ssh("mia", "shop", "berth undo --path none").fails(1, "nothing to undo")
	contains(t, s.ssh("mia", "shop", "berth undo --path a").ok(), "modified  a")

	s.ssh("coder", "shop", "mv .claude /tmp").ok()
	s.ssh("mia", "shop", "berth undo").fails(1, "--path .claude")
	s.ssh("mia", "shop", "berth undo --path .claude").ok()
	equal(t, "the files", s.ssh("mia", "shop", "cat a b .claude/notes").ok(), "0\n1\n0")

	s.ssh("mia", "shop", "echo mine >>b").ok()
	contains(t, s.ssh("mia", "shop", "berth restore --at 0s").ok(), "no file has changed")
	s.ssh("coder", "shop", "echo 2 >>b").ok()
	contains(t, s.ssh("mia", "shop", "berth diff --user coder").stderr, "cannot tell whose")

	s.ssh("mia", "shop", "head -c 20M /dev/urandom >big").ok()
	s.ssh("mia", "shop", "berth workspace fork shop scratch-1").fails(1, "do not fit in the 16MiB")
	equal(t, "what the fork left", s.exists(s.state+"/workspaces/scratch-1"), false)
}

func TestAFailedCheckpointIsNotSilent(t *testing.T) {
	t.Parallel()
	s := prepare(t, "[workspaces.shop]\ncheckpoint_space = \"1MiB\"\n")
	s.start()
	s.ssh("coder", "shop", "head -c 3M /dev/urandom >big").ok()
	contains(t, s.berth("report").ok(), "checkpoints of its work have failed")
	s.ssh("mia", "shop", "berth diff").fails(1, "do not fit")

	checkout(s, "api")
	s.reload(team + "[workspaces.shop]\nmounts = [{ host = \"api\", at = \"/workspace\" }]\n")
	s.berth("workspace", "stop", "shop").ok()
	equal(t, "warnings where none is to be taken", s.ssh("coder", "shop", "touch new").stderr, "")
	contains(t, s.berth("report").ok(), "not counted", "checkpoint = true")
	s.berth("workspace", "fork", "shop", "copy").fails(1, "leaves mounts out")
}

func (s *server) sftpAs(user, line string) {
	s.t.Helper()
	transport := strings.Join(s.client(user, "shop", "-s", "sftp").Args, " ")
	run(s.t, withInput(exec.Command("sftp", "-qb", "-", "-D", transport), line+"\n")).ok()
}

func TestUndoOnAnImageAndAfterATransfer(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	s.configure(team + allOn(busyboxRoot(s)))
	s.start()
	s.ssh("mia", "shop", "echo old >file").ok()
	writeFile(t, s.path("new"), "new\n")
	s.sftpAs("coder", "put "+s.path("new")+" file")
	s.sftpAs("mia", "put "+s.path("new")+" mine")
	s.ssh("coder", "shop", "berth undo").ok()
	equal(t, "the files", s.ssh("mia", "shop", "cat file mine").ok(), "old\nnew")
}
