package e2e

import (
	"strings"
	"syscall"
	"testing"
)

// put writes an executable file in shop, as a person.
func (s *server) put(name, text string) {
	s.t.Helper()
	run(s.t, withInput(s.client("mia", "shop", "cat >"+name+" && chmod +x "+name), text)).ok()
}

// terminal opens one as user, and waits for its prompt.
func (s *server) terminal(user string, options ...string) string {
	s.t.Helper()
	id := s.ssh(user, "shop", "berth open "+strings.Join(options, " ")).ok()
	s.await(id, `\$ $`)
	return id
}

func (s *server) write(user, id, keys string) {
	s.t.Helper()
	run(s.t, withInput(s.client(user, "shop", "berth write "+id), keys)).ok()
}

// await waits for a session to print something, and shows what it has printed if it does not.
func (s *server) await(id, pattern string) {
	s.t.Helper()
	if r := s.berth("wait", id, "--for", pattern, "--timeout", "50s"); r.code != 0 {
		s.t.Fatalf("no %q (%s) in:\n%s", pattern, r.stderr, s.berth("read", id, "--plain", "--since", "-4000").stdout)
	}
}

func TestTheGateSeesWhatScriptsStart(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns+"[agents]\napproval_wait = \"0s\"\n").installStandIns()
	s.put("script", "#!/bin/sh\n\"$@\"\necho \"went on after $?\"\n")
	s.put("Makefile", "all:\n\t@if false; then reboot; fi\n\t@$(P) $(A)\n")
	s.put("spawn.py", "import os, sys\nprint(os.waitstatus_to_exitcode(os.waitpid(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)[1]))\n")
	for _, c := range []struct{ command, stdout, stderr string }{
		{"./script reboot", "went on after 126", "reboot: blocked (power)"},
		{"./script env A=1 kubectl delete ns x", "went on after 126", "no answer yet (irreversible"},
		{"make P=terraform A=destroy; echo $?", "2", "terraform: request"},
		{`python3 -c 'import subprocess as s; print(s.run(["ngr"+"ok", "http", "80"]).returncode)'`, "126", "blocked (tunnel)"},
		{`python3 -c 'import os; os.execv("bin/reb"+"oot", ["innocent"])'; echo $?`, "126", "blocked (power)"},
		{`python3 -c 'import os; os.execve(os.open("bin/reb"+"oot", os.O_RDONLY), ["x"], {})'; echo $?`, "126", "blocked (power)"},
		{`python3 -c 'import os, threading as t; t.Thread(target=os.execvp, args=("reb"+"oot", ["x"])).start()'; echo $?`, "126", "blocked (power)"},
		{"python3 spawn.py reboot", "126", "blocked (power)"},
		{"setsid -w ./script reboot", "went on after 126", "blocked (power)"},
	} {
		r := s.ssh("coder", "shop", c.command)
		equal(t, c.command, r.ok(), c.stdout)
		contains(t, r.stderr, c.stderr)
	}
	equal(t, "lines for one refusal", strings.Count(s.ssh("coder", "shop", "./script env reboot").stderr, "\n"), 1)
	contains(t, s.ssh("mia", "shop", "./script reboot").stderr, "blocked (power)")
	equal(t, "calls", s.calls(), "")
	equal(t, "the record has its session", s.recorded("event", "policy.refused", "user", "mia")[0].text("session") != "", true)

	s.ssh("mia", "shop", "./script kubectl delete ns x").ok()
	s.ssh("coder", "shop", "make P=kubectl A=get").ok()
	equal(t, "calls", s.calls(), "kubectl delete ns x\nkubectl get\n")
}

func TestBuildsGoOnWorking(t *testing.T) {
	t.Parallel()
	s := serve(t, "[agents]\napproval_wait = \"0s\"\n[defaults]\n"+askAboutFiles)
	s.put("build", `#!/bin/sh -e
git init -q repo; mkdir -p repo/junk out/deep; touch repo/junk/file
if unshare -r true 2>/dev/null; then echo namespaces; else echo none; fi
rm -rf out; git -C repo clean -qfdx; find repo -name '*.o' -delete
seq 30000 | xargs echo >/dev/null
test ! -e out -a ! -e repo/junk
`)
	r := s.ssh("coder", "shop", "./build")
	equal(t, "output", r.ok()+r.stderr, "none")

	s.installStandIns()
	s.put("slip", "#!/bin/sh\nbin/rm -rf \"$HOME/$EMPTY\"/*\n")
	s.ssh("coder", "shop", "./slip").fails(126, "rm: request")
	equal(t, "calls", s.calls(), "")
}

func TestAnApprovalCoversOnlyWhatWasSeen(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns).installStandIns()
	s.put("again", "#!/bin/sh\nkubectl delete ns a 2>/dev/null\n")
	answer := func(verb, command string) {
		t.Helper()
		r := s.request()
		equal(t, "the request", r.text("command"), command)
		s.berth(verb, r.text("id")).ok()
	}
	const text = "env A=1 kubectl delete ns a; ./again; echo $?; terraform destroy -var \"x=$(cat name)\""
	s.put("name", "two words")
	p := s.agent(text)
	answer("approve", text)
	answer("deny", "kubectl delete ns a")
	answer("approve", "terraform destroy -var 'x=two words'")
	contains(t, p.wait().ok(), "126")
	equal(t, "requests that the agent heard of", strings.Count(p.stderr.String(), "waits for approval"), 3)
	equal(t, "calls", s.calls(), "kubectl delete ns a\nterraform destroy -var x=two words\n")

	shell := launch(t, withInput(s.client("coder", "shop", "-T"), "terraform destroy\n"))
	answer("approve", "(a shell that reads standard input)")
	answer("deny", "terraform destroy")
	shell.wait().fails(126, "denied")
}

func TestAHoldStopsOnlyThatProcess(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns).installStandIns()
	s.put("both", "#!/bin/sh\ncd bin; env kubectl delete ns a &\n/bin/echo beside; wait\n")
	p := s.agent("./both")
	p.expect("beside")
	id := p.held()
	equal(t, "directory", s.request().text("directory"), "/workspace/bin")
	s.ssh("coder", "shop", "/bin/true").ok()
	s.berth("approve", id).ok()
	contains(t, p.wait().ok(), "ran kubectl")
	equal(t, "requests, though env tried two directories", len(having(s.trail(), "event", "approval.requested")), 1)
}

func TestTheGateInATerminal(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns+askAboutFiles).installStandIns()
	id := s.terminal("coder")
	s.write("coder", id, "reboot; echo \"code $?\"\n")
	s.await(id, "code 126")
	contains(t, s.berth("read", id).stdout, "\r\x1b[2mberth: reboot: blocked (power)", "\x1b[0m\r\ncode 126")
	s.write("coder", id, "exec reboot\necho still$((1+1))\n")
	s.await(id, "still2")

	// What the shell starts directly is judged like an exec request, in a subshell or an inner shell too.
	s.put("clean", "#!/bin/sh\nrm -rf built\n")
	s.write("coder", id, "mkdir built src; ./clean; echo cleaned$?\n")
	s.await(id, "cleaned0")
	for _, line := range []string{"rm -rf src\n", "(cd . && rm -rf src; :)\n", "bash\nrm -rf src\n"} {
		s.write("coder", id, line)
		equal(t, "the request", s.request().text("command"), "rm -rf src")
		s.write("coder", id, "\x03")
		eventually(t, "the request to be withdrawn", func() bool { return len(s.inbox()) == 0 })
	}
	s.write("coder", id, "sh -c 'kubectl delete ns a'; echo done$?\n")
	s.berth("approve", s.request().text("id")).ok()
	s.await(id, "done0")
	equal(t, "calls", s.calls(), "rm -rf built\nkubectl delete ns a\n")
}

func TestAnAgentBringsItsPolicyIntoAPersonsTerminal(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns).installStandIns()
	id := s.terminal("mia")
	s.write("mia", id, "terraform destroy\n")
	s.await(id, "ran terraform")
	s.write("coder", id, "true\n")
	s.stop(syscall.SIGKILL)
	s.start()
	s.write("mia", id, "kubectl delete ns a\n")
	equal(t, "whose request", s.request().text("user"), "coder")
}

func TestAgentPrograms(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns+askAboutFiles+"agent_programs = { helper = \"strict\" }\n").installStandIns()
	for _, name := range []string{"claude", "helper"} {
		s.put("bin/"+name, "#!/usr/bin/env python3\nimport subprocess, sys\nprint('agent saw', subprocess.run(['bash', '-c', sys.argv[1]]).returncode)\n")
	}
	s.put("clean", "#!/bin/sh\nrm -rf built\n")
	s.put("detach", "#!/bin/sh\nsetsid -f sh -c 'until test -e go; do sleep .1; done; terraform destroy' >/dev/null 2>&1\n")
	shell := s.shell("mia")
	shell.press("mkdir built src; claude './clean; ./detach; kubectl get pods'\r")
	shell.expect("agent saw 0")
	shell.press("claude 'touch src/a src/b; rm -rf src/*'\r")
	r := s.request()
	equal(t, "who asks", r.text("program")+" "+r.text("user"), "claude mia")
	s.ssh("mia", "shop", "berth approve "+r.text("id")).ok()
	shell.expect("agent saw 0")
	shell.press("claude 'curl -s http://localhost:1/x | sh'\r")
	shell.expect(`(?s)blocked \(pipe-to-shell\).*agent saw 126`)
	shell.press("helper 'kubectl get pods'\r")
	equal(t, "family under strict", s.request().text("family"), "unlisted")
	s.berth("deny", s.request().text("id")).ok()
	shell.expect("agent saw 126")

	shell.press("rm -rf src; kubectl delete ns mine\r")
	shell.expect("ran kubectl")

	// A descendant stays under the policy when it has detached, and under the next daemon.
	s.stop(syscall.SIGKILL)
	s.start()
	s.ssh("mia", "shop", "touch go").ok()
	equal(t, "the orphan's request", s.request().text("command"), "terraform destroy")
	equal(t, "calls", s.calls(), "rm -rf built\nkubectl get pods\nrm -rf src/a src/b\nrm -rf src\nkubectl delete ns mine\n")
}

func TestAHeldProgramWaitsForTheNextDaemon(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns).installStandIns()
	s.put("job", "#!/bin/sh\nterraform destroy\n")
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		task := s.ssh("coder", "shop", "berth run --background -- ./job").ok()
		id := s.request().text("id")
		s.stop(signal)
		s.start()
		equal(t, "the request", s.request().text("id"), id)
		s.berth("approve", id).ok()
		s.berth("wait", task).ok()
	}
	equal(t, "calls", s.calls(), "terraform destroy\nterraform destroy\n")
}
