package e2e

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// wrappingAgent stands in for Claude Code. It looks at git for itself, and then runs its first argument in a wrapper
// that differs each time. A second argument goes into the wrapper. `make test-clients` has the real one.
const wrappingAgent = `#!/usr/bin/env python3
import secrets, shlex, subprocess, sys
subprocess.run(["git", "--no-optional-locks", "status", "--short"], capture_output=True)
name, more = secrets.token_hex(4), "".join(sys.argv[2:])
text = (f"source /workspace/.claude/shell-snapshots/snapshot-bash-{name}.sh 2>/dev/null || true && {more}"
        f"eval {shlex.quote(sys.argv[1])} < /dev/null && pwd -P >| /tmp/claude-{name}-cwd")
print("agent saw", subprocess.run(["bash", "-c", text]).returncode)
`

func TestTheModelsOwnCommandIsSeenEverywhere(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns+"journal = true\nagent_programs = { claude = \"strict\" }\n[agents]\napproval_wait = \"0s\"\n").installStandIns()
	s.put("bin/claude", wrappingAgent)
	const command = "deploy now >log; exit 3"
	attempt := func() string { return s.ssh("mia", "shop", "claude '"+command+"'").ok() }

	equal(t, "before the approval", attempt(), "agent saw 126")
	equal(t, "a retry", attempt(), "agent saw 126")
	equal(t, "requests", len(s.inbox()), 1)
	equal(t, "the request", s.request().values("command", "program"), command+"|claude")
	s.berth("approve", s.request().text("id")).ok()
	equal(t, "after a late approval", attempt(), "agent saw 3")
	equal(t, "calls", s.calls(), "deploy now\n")

	var entries []object
	eventually(t, "the command's exit code", func() bool {
		entries = having(s.ssh("mia", "shop", "berth history --json").objects(), "program", "claude")
		return len(entries) > 0 && entries[len(entries)-1].values("exit") == "3"
	})
	for _, entry := range entries {
		equal(t, "a command in the journal", entry.text("command"), command)
	}
	contains(t, s.ssh("mia", "shop", "berth history --digest").ok(), command)
	contains(t, s.ssh("mia", "shop", "berth report").ok(), command)
	contains(t, s.ssh("mia", "shop", "berth undo").ok(), command, "exit 3")
	equal(t, "its file after the undo", s.exists(s.home("shop")+"/log"), false)
}

func TestACommandCannotHideInAWrapper(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns+"[agents]\napproval_wait = \"0s\"\n").installStandIns()
	s.put("bin/claude", wrappingAgent)
	equal(t, "a harmless one", s.ssh("mia", "shop", "claude true").ok(), "agent saw 0")
	equal(t, "one beside it", s.ssh("mia", "shop", "claude true 'terraform destroy && '").ok(), "agent saw 126")
	equal(t, "the request", s.request().text("command"), "terraform destroy\ntrue")
	equal(t, "calls", s.calls(), "")
}

func TestAgentProgramsAreKnownByTheirPlace(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns+"[agents]\napproval_wait = \"0s\"\n").installStandIns()
	const cursor, desktop = ".local/share/cursor-agent/versions/2026.1.1", ".claude/remote/ccd-cli"
	s.ssh("mia", "shop", "mkdir -p "+cursor+" "+desktop+" other; ln -s ~/"+cursor+"/cursor-agent bin/agent; ln -s ~/"+desktop+"/2.1.1 bin/any").ok()
	s.put(cursor+"/cursor-agent", "#!/bin/bash\nexec -a \"$0\" node ~/"+cursor+"/index.js \"$@\"\n")
	s.put(cursor+"/index.js", "require('child_process').spawnSync('bash', ['-c', process.argv[2]], { stdio: 'inherit' })\n")
	for _, path := range []string{desktop + "/2.1.1", "bin/kiro-cli-chat", "other/agent"} {
		s.put(path, "#!/usr/bin/env python3\nimport subprocess, sys\nsubprocess.run(['bash', '-c', sys.argv[1]])\n")
	}
	for path, program := range map[string]string{"agent": "cursor-agent", desktop + "/2.1.1": "claude", "any": "claude", "kiro-cli-chat": "kiro-cli"} {
		contains(t, s.ssh("mia", "shop", path+" 'kubectl delete ns a'").stderr, "no answer yet")
		equal(t, path, s.request().values("program", "command"), program+"|kubectl delete ns a")
		s.berth("deny", s.request().text("id")).ok()
	}
	equal(t, "another program of that name", s.ssh("mia", "shop", "other/agent 'kubectl delete ns b'").ok(), "ran kubectl")
}

func TestARefusedUserNamespaceIsExplained(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for flag, lines := range map[int]int{unix.CLONE_NEWUSER: 1, unix.CLONE_NEWUSER | unix.CLONE_NEWNS: 1, unix.CLONE_NEWNS: 0} {
		r := s.ssh("mia", "shop", fmt.Sprintf(`python3 -c 'import ctypes as c; print(c.CDLL(None, use_errno=True).unshare(%d), c.get_errno())'`, flag))
		equal(t, "the call's result", r.ok(), fmt.Sprint(-1, int(unix.EPERM)))
		equal(t, "lines that explain it", strings.Count(r.stderr, "berth: a program asked for a user namespace"), lines)
	}
}

func TestCodexHasSystemSettingsUnlessTheImageBringsItsOwn(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	image := s.path("image")
	sh(t, `mkdir -p "$1/etc/codex" "$1/bin"; echo mine >"$1/etc/codex/config.toml"; cp /bin/busybox "$1/bin/sh"`, image)
	s.configure(team + "[workspaces.scratch-1]\nimage = \"dir:" + image + "\"\n")
	s.start()
	contains(t, s.ssh("mia", "shop", "cat /etc/codex/config.toml").ok(), `sandbox_mode = "danger-full-access"`)
	equal(t, "an image's own", s.ssh("mia", "scratch-1", "read -r line </etc/codex/config.toml; echo $line").ok(), "mine")
}

func TestAScriptOnStandardInputIsJudgedAndNotItsShell(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns).installStandIns()
	send := func(command, script string) *process {
		return launch(t, withInput(s.client("coder", "shop", command), script))
	}
	for _, command := range []string{"bash -s -- one", "sh -s one", "cd bin && bash -es one"} {
		r := send(command, "mkdir -p ~/out && /bin/rm -rf ~/out\necho \"got $1\"\nexit 4\n").wait()
		r.fails(4)
		equal(t, command, r.stdout+r.stderr, "got one\n")
	}
	send("bash -s", "kubectl get pods\nreboot\n").wait().fails(126, "blocked (power)")

	p := send("bash -s", "kubectl get pods\nterraform destroy\n")
	equal(t, "the request", s.request().text("command"), "bash -s <<'EOF'\nkubectl get pods\nterraform destroy\nEOF")
	equal(t, "calls while it waits", s.calls(), "")
	s.berth("approve", p.held()).ok()
	p.wait().ok()

	// What comes after the part that is read beforehand meets the gate.
	p = send("bash -s", strings.Repeat("# filler\n", 20_000)+"kubectl delete ns late\n")
	equal(t, "the gate's request", s.request().text("command"), "kubectl delete ns late")
	s.berth("deny", p.held()).ok()
	p.wait().fails(126, "denied")
	equal(t, "calls", s.calls(), "kubectl get pods\nterraform destroy\n")
}
