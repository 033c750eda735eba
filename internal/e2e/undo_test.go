package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// treeState prints all that a checkpoint keeps of the files below the current directory, but for the times of directories.
const treeState = `{ find . -mindepth 1 -type d -printf '%p %m\n' -o -printf '%p %y %m %s %n %T@ %l\n'; find . -type f -exec sha256sum {} +; } | LC_ALL=C sort`

const project = `mkdir -p app/src app/build app/empty app/node_modules/left && cd app && git init -q && echo build >.gitignore &&
	echo 'package main' >src/main.go && echo built >build/out && echo pad >node_modules/left/index.js && echo odd >$'caf\xe9 \n' &&
	ln src/main.go twin && ln -s src/main.go link && ln -s /etc/passwd outside && mkfifo pipe && truncate -s 1G sparse &&
	chmod 600 twin && touch -d 2001-02-03 build/out && chmod 500 empty`

func (s *server) projectState(workspace string) string {
	s.t.Helper()
	return s.ssh("ada", workspace, "cd app && "+strings.Replace(treeState, "-type f", "-type f ! -name sparse", 1)).ok()
}

func (s *server) checkpoints() []object {
	s.t.Helper()
	return s.ssh("mia", "shop", "berth checkpoint list --json").objects()
}

// changes returns the rows of a diff, such as "added a, deleted b".
func (s *server) changes(user, flags string) string {
	s.t.Helper()
	var rows []string
	for _, row := range s.ssh(user, "shop", "berth diff --json "+flags).objects() {
		rows = append(rows, row.text("change")+" "+row.text("path"))
	}
	return strings.Join(rows, ", ")
}

var wayBack = regexp.MustCompile("`(berth restore \\w+)`")

func TestUndoBringsEverythingBack(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]string{"plain": "", "capped": "[workspaces.shop]\ndisk = \"64MiB\"\n"} {
		t.Run(name, func(t *testing.T) { undoEverything(t, config) })
	}
}

func TestOrdinaryUndo(t *testing.T) {
	onlyAsOrdinaryUser(t)
	undoEverything(t, "")
}

func undoEverything(t *testing.T, config string) {
	s := serve(t, config)
	s.ssh("mia", "shop", project).ok()
	before := s.projectState("shop")
	s.ssh("coder", "shop", "ls -R app").ok()
	equal(t, "checkpoints of a command that changes nothing", len(s.checkpoints()), 0)

	s.ssh("coder", "shop", `python3 -c 'import shutil; shutil.rmtree("app")'`).ok()
	s.ssh("mia", "shop", "echo mine >notes").ok()
	contains(t, s.ssh("mia", "shop", "berth undo --dry-run").ok(), "added     app/src/main.go", "it would change")
	s.ssh("mia", "shop", "test ! -e app").ok()
	undone := s.ssh("coder", "shop", "berth undo")
	contains(t, undone.ok(), "to undo the work of coder")
	equal(t, "the files", s.projectState("shop"), before)
	equal(t, "later work, and holes", s.ssh("mia", "shop", "cat notes; du -k app/sparse").ok(), "mine\n0\tapp/sparse")
	equal(t, "files of another owner", s.ssh("mia", "shop", "find app ! -user $(id -u)").ok(), "")
	s.ssh("mia", "shop", "berth undo").fails(1, "nothing to undo")

	s.ssh("mia", "shop", wayBack.FindStringSubmatch(undone.stderr)[1]).ok()
	equal(t, "after taking the undo back", s.ssh("mia", "shop", "ls").ok(), "notes")
	s.ssh("mia", "shop", "berth undo").ok()
	s.berth("workspace", "fork", "shop", "now").ok()
	s.berth("workspace", "fork", "shop", "then", "--at", s.checkpoints()[0].text("id")).ok()
	s.berth("workspace", "delete", "shop", "--yes").ok()
	equal(t, "what the deletion left", s.exists(s.state+"/workspaces/shop"), false)
	equal(t, "a fork", s.projectState("now"), before)
	equal(t, "a fork of a checkpoint", s.projectState("then"), before)
	equal(t, "their tops", s.ssh("ada", "now", "touch app/src/new; ls").ok()+" "+s.ssh("ada", "then", "touch app/src/new; ls").ok(), "app\nnotes app")

	s.stop(syscall.SIGINT)
	s.balanced()
	for _, event := range []string{"checkpoint.add", "checkpoint.undo", "checkpoint.restore", "workspace.fork"} {
		s.recorded("event", event)
	}
	equal(t, "file names in the trail", run(t, exec.Command("grep", "-rlE", "main.go|notes", s.state+"/audit")).stdout, "")
}

func TestUndoKeepsLaterWork(t *testing.T) {
	t.Parallel()
	s := serve(t, "[agents]\napproval_wait = \"0s\"\n")
	s.ssh("mia", "shop", "echo one >a; echo one >b").ok()
	s.ssh("coder", "shop", "echo two >a; echo two >b").ok()
	s.ssh("mia", "shop", "echo three >a").ok()
	s.ssh("mia", "shop", "berth undo").fails(1, "nothing was changed", "changed again since: a\n", "--force")
	equal(t, "after a refusal", s.ssh("mia", "shop", "cat a b").ok(), "three\ntwo")

	s.ssh("coder", "shop", "berth undo --force").fails(126, "has no answer yet")
	equal(t, "the request", s.request().text("command"), "berth undo --force")
	s.berth("approve", s.request().text("id")).ok()
	s.ssh("coder", "shop", "berth undo --force").ok()
	equal(t, "after --force", s.ssh("mia", "shop", "cat a b").ok(), "one\none")

	// Both write while the other's session is open.
	agent := s.agent("echo started; until test -e persons; do sleep .05; done; echo >agents")
	agent.expect("started")
	s.ssh("mia", "shop", "echo >persons; until test -e agents; do sleep .05; done").ok()
	agent.wait().ok()
	s.ssh("mia", "shop", "berth undo").fails(1, "overlapped with mia", "cannot tell whose", "persons")
	s.ssh("mia", "shop", "test -e persons").ok()
}

func TestWhatAnAgentMayDoWithCheckpoints(t *testing.T) {
	t.Parallel()
	s := serve(t, `[users.other]
role = "agent"
keys_file = "stranger.pub"
workspaces = ["shop"]
workdir = "/workspace/pub"
[agents]
approval_wait = "0s"
[workspaces.shop]
checkpoint_space = "4MiB"
`)
	s.ssh("mia", "shop", "mkdir pub; echo first >file; berth checkpoint list").fails(126, "inside a workspace")
	s.ssh("mia", "shop", "berth checkpoint add --name Clean").ok()
	s.ssh("mia", "shop", "berth checkpoint add --name clean").fails(1, "already a checkpoint named")
	s.ssh("mia", "shop", "berth checkpoint add --name=-x").fails(1, "no name for a checkpoint")
	s.ssh("coder", "shop", "berth checkpoint remove clean").fails(126, "only a person")
	s.ssh("coder", "shop", "berth workspace fork shop mine").fails(126, "mine")
	s.ssh("mia", "shop", "berth workspace fork shop shop").fails(1, "already a workspace")
	s.ssh("mia", "shop", "berth workspace fork shop scratch-1 --at none").fails(1, "no checkpoint")
	s.ssh("mia", "shop", "berth workspace fork shop scratch-1 --at CLEAN").ok()
	s.ssh("mia", "shop", "berth undo --session=").fails(2, "--session is empty")
	s.ssh("mia", "shop", "berth undo --workspace vault").fails(126, "vault")
	s.berth("undo", "--workspace", "shpo").fails(1, "shpo")

	s.ssh("coder", "shop", "echo second >file; touch pub/seen").ok()
	equal(t, "within a workdir", s.changes("stranger", ""), "added pub/seen")
	s.ssh("stranger", "shop", "berth diff --path ../file").fails(126, "outside the workdir")
	s.ssh("stranger", "shop", "berth undo").fails(126, "commands of others")
	s.ssh("coder", "shop", "berth restore clean").fails(126, "has no answer yet")
	s.ssh("mia", "shop", "berth checkpoint remove clean").ok()

	s.ssh("mia", "shop", "echo third >file").ok()
	for i := range 12 {
		s.ssh("coder", "shop", fmt.Sprintf("head -c 1M /dev/urandom >noise; echo %d >file", i)).ok()
	}
	s.recorded("event", "checkpoint.remove", "reason", "space")
	s.ssh("mia", "shop", "berth undo --since 1h").ok()
	equal(t, "from before the work", s.ssh("mia", "shop", "cat file; ls").ok(), "third\nfile\npub")
}

func TestEveryDoorHasACheckpointBeforeIt(t *testing.T) {
	t.Parallel()
	s := serve(t, withWeb+withStandIns)
	s.ssh("mia", "shop", "mkdir bin; echo kept >file; head -c 4096 /dev/zero >mapped; ln file twin").ok()
	s.put("bin/claude", "#!/usr/bin/env python3\nimport subprocess\nopen('edited', 'w').write('1')\n"+
		"subprocess.run(['bash', '-c', 'touch ran'])\ninput('thinking')\nopen('file', 'w').write('2')\nprint('agent done')\n")
	undo := func(door, want string) {
		t.Helper()
		var rows []string
		for _, change := range s.ssh("mia", "shop", "berth undo --json").objects()[0]["changes"].([]any) {
			rows = append(rows, object(change.(map[string]any)).values("change", "path"))
		}
		equal(t, door, strings.Join(rows, " "), want)
	}

	s.berth("wait", s.ssh("coder", "shop", "berth run --background -- echo >twin").ok()).ok()
	undo("a task, through a hard link", "modified|file modified|twin")

	s.sftpAs("coder", "rename mapped moved")
	undo("SFTP", "added|mapped deleted|moved")

	terminal := s.terminal("coder")
	for _, name := range []string{"one", "two"} {
		s.write("coder", terminal, "touch "+name+"; echo made-$((1))-"+name+"\n")
		s.await(terminal, "made-1-"+name)
	}
	undo("a terminal's last line", "deleted|two")
	undo("the line before", "deleted|one")

	s.write("coder", terminal, `python3 -c 'import mmap; f = open("mapped", "r+b"); m = mmap.mmap(f.fileno(), 0)`+"\n"+
		`while True: print("at", m[0]); input(); m[0] += 1'`+"\n")
	for n := range 3 {
		s.await(terminal, fmt.Sprint("at ", n))
		s.write("coder", terminal, "\n")
	}
	s.await(terminal, "at 3")
	s.berth("close", terminal).ok()
	s.ssh("mia", "shop", "berth undo --path mapped").ok()
	equal(t, "a write through mmap", s.ssh("mia", "shop", "od -An -N1 -tu1 mapped").ok(), "2")

	shell := s.shell("mia")
	shell.press("touch mine; claude; echo back-$?\r")
	shell.expect("thinking")
	s.checkpoints() // a real one waits for its model here
	shell.press("\r")
	shell.expect("back-0")
	undo("a program's write after its command", "modified|file modified|twin")
	undo("its command", "deleted|ran")
	undo("its write before that", "deleted|edited")

	c := s.mcp("")
	c.call("terminal_exec", object{"command": "echo new >file"})
	contains(t, c.call("workspace_diff", object{"since": "1h", "path": "file"}).text("text"), "-kept\n+new\n")
	equal(t, "MCP", c.call("workspace_undo", nil).values("isError", "changes"), "false|[map[change:modified path:file] map[change:modified path:twin]]")
	added := c.call("checkpoint_add", object{"name": "mark"}).text("id")
	contains(t, c.call("checkpoint_list", nil).values("checkpoints"), added)

	api, _ := s.withToken("coder")
	person, _ := s.withToken("mia")
	api.send("POST /sessions", `{"workspace": "shop", "command": "echo web >file"}`).is(201)
	api.send("GET /workspaces/shop/diff?from=mark", "").is(200, `+web\n`, `"change":"modified"`)
	api.send("POST /workspaces/shop/undo", `{"dry_run": true}`).is(200, `"files":2`)
	api.send("POST /workspaces/shop/restore", `{"checkpoint": "mark"}`).is(403, `"pending":true`)
	api.send("DELETE /workspaces/shop/checkpoints/mark", "").is(403)
	api.send("GET /workspaces/other/checkpoints", "").is(403)
	person.send("POST /workspaces/shop/restore", `{}`).is(400)
	person.send("POST /workspaces/shop/restore", `{"checkpoint": "mark"}`).is(200, `"return"`)
	person.send("POST /workspaces/shop/checkpoints", `{"name": "later"}`).is(201)
	person.send("POST /workspaces/shop/fork", `{"name": "scratch-1", "at": "later"}`).is(201)
	person.send("DELETE /workspaces/shop/checkpoints/later", "").is(204)
	person.send("GET /report", "").is(200, `"user":"coder"`, `"program":"claude"`)
	equal(t, "in the end", s.ssh("mia", "scratch-1", "cat file; ls").ok(), "kept\nbin\nfile\nmapped\nmine\ntwin")
}

func TestCheckpointsOfMountsAndExcludedPaths(t *testing.T) {
	t.Parallel()
	s := prepare(t, `[agents]
approval_wait = "0s"
[workspaces.shop]
checkpoint_exclude = ["tmp"]
mounts = [{ host = "api", at = "/workspace/api", checkpoint = true }, { host = "docs", at = "/workspace/docs" }]
`)
	api, docs := checkout(s, "api"), checkout(s, "docs")
	s.start()
	s.ssh("mia", "shop", "berth checkpoint add --name start").ok()
	s.ssh("coder", "shop", "mkdir tmp .cache .claude; for dir in api docs tmp .cache .claude; do echo new >$dir/file; done; mv api/sub api/bus").ok()
	equal(t, "the diff", s.changes("mia", ""), "added api/bus, modified api/file, deleted api/sub")
	equal(t, "an agent's own state", s.changes("mia", "--path .claude"), "added .claude/file")
	contains(t, s.ssh("mia", "shop", "berth restore start").ok(), "left alone: .cache, docs, tmp")
	equal(t, "on the host", sh(t, `cat "$1/file" "$2/file"; stat -c %u:%g "$1/file" "$1/sub"`, api, docs), "code\nnew\n54321:54322\n54321:54322")
	equal(t, "inside", s.ssh("mia", "shop", "cat tmp/file .cache/file .claude/file").ok(), "new\nnew\nnew")
	s.berth("workspace", "fork", "shop", "copy").ok()
	equal(t, "mounts in a fork", s.ssh("ada", "copy", "find . -name file ! -path './.*' ! -path './tmp/*'").ok(), "")
}

// rm is a stand-in here, and removes nothing.
func TestACheckpointLiftsAQuestion(t *testing.T) {
	t.Parallel()
	const noWait = "[agents]\napproval_wait = \"0s\"\n"
	s := prepare(t, noWait+withStandIns+`mounts = [{ host = "docs", at = "/workspace/docs" }]`)
	checkout(s, "docs")
	s.start()
	s.installStandIns()
	s.ssh("mia", "shop", "mkdir src; touch src/a src/b; ln -s docs/sub shortcut").ok()
	s.put("clean", "#!/bin/sh\nrm -rf \"$@\"\n")
	s.put("bin/claude", "#!/usr/bin/env python3\nimport subprocess, sys\nsubprocess.run(['bash', '-c', sys.argv[1]])\n")
	for user, command := range map[string]string{"coder": "rm -rf src", "mia": "claude 'rm -rf src/*'"} {
		equal(t, command, s.ssh(user, "shop", command).ok(), "ran rm")
		s.recorded("event", "policy.lifted", "user", user, "family", "irreversible")
	}
	for _, command := range []string{"rm -rf docs", "rm -rf shortcut/", "rm -rf *", "./clean ~/docs", "rm -rf /srv/x", "find -L src -name none -delete"} {
		s.ssh("coder", "shop", command).fails(126, "no checkpoint covers it", "checkpoint = true")
	}
	s.ssh("coder", "shop", "rm -rf src; kubectl delete ns x").fails(126, "has no answer yet")
	contains(t, s.berth("policy", "check", "--json", "--", "rm -rf src").ok(), `"verdict":"ask"`, `"undoable":true`)

	s.ssh("mia", "shop", "head -c 2M /dev/urandom >big").ok()
	for config, why := range map[string]string{
		`checkpoint_space = "1MiB"`: "do not fit in the 1MiB", `checkpoints = "manual"`: `not set to "auto"`, `checkpoints = "off"`: "has no answer yet",
	} {
		s.reload(team + noWait + withStandIns + config)
		s.ssh("coder", "shop", "rm -rf src").fails(126, why)
	}
	for _, policy := range []string{"policy = \"strict\"\n", "policy = \"careful\"\n[policies.careful]\nundoable = \"ask\"\n"} {
		s.reload(team + policy + noWait + withStandIns)
		s.ssh("coder", "shop", "rm -rf src").fails(126, "has no answer yet")
	}
	equal(t, "calls", strings.Count(s.calls(), "\n"), 2)
}

func TestCheckpointsOutliveStopsAndExpire(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.ssh("mia", "scratch-1", "touch file").ok()
	s.ssh("mia", "shop", "echo 0 >file").ok()
	s.ssh("coder", "shop", "echo 1 >file").ok()
	s.berth("workspace", "stop", "shop").ok()
	equal(t, "the diff of a stopped workspace", s.changes("mia", "")+" "+s.stateOf("shop"), "modified file stopped")
	s.ssh("coder", "shop", "echo 2 >file").ok()
	task := s.ssh("coder", "shop", "berth run --background -- until test -e /tmp/go; do sleep .05; done; head -c 4M /dev/urandom >file").ok()
	s.stop(syscall.SIGKILL)
	s.start()
	s.ssh("coder", "shop", "touch /tmp/go").ok()
	s.berth("wait", task).ok()
	s.ssh("mia", "shop", "berth undo --force --session "+task).ok()
	for _, want := range []string{"2", "1"} {
		equal(t, "the file", s.ssh("mia", "shop", "cat file").ok(), want)
		s.ssh("mia", "shop", "berth undo").ok()
	}
	s.ssh("mia", "shop", "berth checkpoint add --name stays").ok()

	s.reload(team + "[defaults]\ncheckpoint_keep = \"1s\"\n")
	eventually(t, "the others to expire", func() bool { return len(s.checkpoints()) == 1 })
	eventually(t, "their space to be free", func() bool { return sh(t, `du -sm "$1" | cut -f1`, s.storage("shop")+"/checkpoints") == "1" })
	equal(t, "a store where no agent has been", s.exists(s.state+"/workspaces/scratch-1/checkpoints"), false)
}
