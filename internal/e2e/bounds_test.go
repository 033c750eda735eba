package e2e

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestATimeoutEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	s := serve(t, "[agents]\ntimeout = \"2s\"\nmax_timeout = \"1h\"\ntask_timeout = \"3s\"\n")
	const tree = "setsid -f sleep 301; (sleep 302 &); nohup sleep 303 >/dev/null 2>&1 & printf started; sleep 304"
	s.ssh("coder", "shop", "setsid -f tail -f /dev/null >/dev/null 2>&1").ok()
	person, abandoned := s.hold("mia", "shop"), s.hold("coder", "shop")
	abandoned.signal(syscall.SIGKILL)
	task := s.ssh("coder", "shop", "berth run --background -- "+tree).ok()
	for _, p := range []*process{s.agent(tree), s.agent("berth run --timeout 2500ms -- " + tree), launch(t, s.command("run", "--workspace", "shop", "--timeout", "2s", "--", tree))} {
		r := p.wait()
		r.fails(124, "berth: timed out after 2")
		equal(t, "output", r.stdout, "started")
	}
	s.berth("wait", task).fails(124, "timed out after 3s")
	equal(t, "what is left", s.ssh("mia", "shop", "pgrep -ar S 'sleep|tail' | cut -d' ' -f2- | sort").ok(), "sleep 300\ntail -f /dev/null")
	equal(t, "a person's command runs on", person.running(), true)
	equal(t, "records", len(having(s.trail(), "event", "session.close", "reason", "timeout")), 4)

	s.ssh("coder", "shop", "berth run --timeout 2h -- true").fails(125, "agents.max_timeout")
	s.ssh("coder", "shop", "berth run --timeout 1m --background -- true").fails(125, "agents.task_timeout")
	s.ssh("coder", "shop", "berth run --timeout soon -- true").fails(2, "not a duration")
	s.ssh("mia", "shop", "berth run --timeout 2d -- true").ok()
}

func TestRunIsLikeAnExecRequest(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for _, cmd := range []func(string) result{
		func(text string) result {
			return run(t, withInput(s.client("coder", "shop", "berth run --name job -- "+text), "in"))
		},
		func(text string) result {
			return run(t, withInput(s.command("run", "--workspace", "shop", "--name", "job", "--", text), "in"))
		},
	} {
		r := cmd(`cat | tr a-z A-Z; echo "a  b" >&2; exit 3`)
		r.fails(3, "a  b\n")
		equal(t, "output", r.stdout, "IN")
	}
	equal(t, "named sessions", len(having(s.berth("list", "--all", "--json").objects(), "name", "job", "kind", "command")), 2)
	s.berth("run", "--", "true").fails(125, "--workspace")
	s.ssh("coder", "shop", "berth run true").fails(2, "after --")
	s.ssh("coder", "shop", "berth run --name 'a\x1bb' -- true").fails(125, "printable")

	r := s.ssh("coder", "shop", "berth run --json -- echo out; echo err >&2; exit 126")
	equal(t, "a command's own 126", len(having(objects(t, r.stdout), "reason", "exited", "text", "out\nerr\n")), 1)
	r = s.ssh("coder", "shop", "berth run --json -- ./reboot")
	equal(t, "a refusal", len(having(objects(t, r.stdout), "reason", "refused")), 1)
	r = s.ssh("coder", "shop", "berth run --json --cwd missing -- true")
	equal(t, "a failed start", len(having(objects(t, r.stdout), "reason", "start-failed")), 1)

	p := launch(t, s.command("run", "--workspace", "shop", "--", "trap 'exit 9' INT; echo ready; while :; do sleep .1; done"))
	p.expect("ready")
	p.signal(syscall.SIGINT)
	p.wait().fails(9)
}

func TestWorkdir(t *testing.T) {
	t.Parallel()
	s := serve(t, "workdir = \"api/v1\"\n")
	equal(t, "a new workdir", s.ssh("coder", "shop", "pwd").ok(), "/workspace/api/v1")
	s.ssh("mia", "shop", "mkdir api/v1/sub api/v10; cd api/v1; ln -s sub in; ln -s ../v10 near; ln -s /tmp out").ok()
	for _, dir := range []string{"sub", "in", "sub/../in", "/workspace/api/v1/sub", "~/api/v1/sub/"} {
		equal(t, dir, s.ssh("coder", "shop", "berth run --cwd '"+dir+"' -- pwd -P").ok(), "/workspace/api/v1/sub")
	}
	for _, dir := range []string{"..", "sub/../..", "../v10", "/", "/workspace", "~", "out", "near", "out/."} {
		for _, verb := range []string{"run", "run --background", "open"} {
			s.ssh("coder", "shop", "berth "+verb+" --cwd '"+dir+"' -- touch /tmp/ran").fails(126, "outside the workdir")
		}
	}
	s.ssh("coder", "shop", "berth run --cwd none -- touch /tmp/ran").fails(125, "/workspace/api/v1/none", "no such file")
	s.ssh("mia", "shop", "test ! -e /tmp/ran").ok()
	equal(t, "without a workdir", s.ssh("mia", "shop", "berth run --cwd ../tmp -- pwd").ok(), "/tmp")
	s.berth("user", "add", "bot", "--role", "agent", "--workdir", "../etc").fails(1, "within /workspace")
	contains(t, s.berth("user", "add", "bot", "--role", "agent", "--workdir", "web", "--key", "stranger.pub", "--workspaces", "shop").stderr, "journal = true")
	equal(t, "by command", s.ssh("stranger", "shop", "pwd").ok(), "/workspace/web")
}

const (
	token       = "s3cr3t-t0ken-value"
	withSecrets = "[workspaces.shop]\nsecrets = { TOKEN = { file = \"token\" }, KEY = { file = \"key\" } }\n"
)

func serveSecrets(t *testing.T, config string) *server {
	t.Helper()
	s := prepare(t, withSecrets+config)
	writeFile(t, s.path("token"), token+"\r\n")
	writeFile(t, s.path("key"), "first line\nsecond line\n")
	s.start()
	return s
}

func TestSecretsAreRedacted(t *testing.T) {
	t.Parallel()
	s := serveSecrets(t, "")
	r := s.ssh("coder", "shop", `printf %s "${TOKEN:0:5}"; sleep .2; echo "${TOKEN:5}"; echo "<$KEY>" >&2; printf s3cr`)
	equal(t, "stdout", r.stdout, "[redacted:TOKEN]\ns3cr")
	contains(t, r.stderr, "<[redacted:KEY]>\nberth: a secret in this output was replaced")
	equal(t, "stderr when nothing was changed", s.ssh("coder", "shop", "echo s3cr3t").stderr, "")
	equal(t, "a terminal", s.ssh("mia", "shop", "-tt", `echo "$TOKEN $KEY"`).ok(), "[redacted:TOKEN] [redacted:KEY]")

	// Silence releases what could begin a secret, or typing it would not show.
	shell := s.shell("mia")
	shell.press("s3cr3t")
	shell.expect("s3cr3t")

	task := s.ssh("mia", "shop", "berth run --background -- echo $TOKEN").ok()
	s.berth("wait", task).ok()
	equal(t, "a task", s.berth("read", task).ok(), "[redacted:TOKEN]")
	s.put("push", "#!/bin/sh\n./kubectl delete ns --token=$TOKEN \"$KEY\"\n")
	s.agent("./push")
	contains(t, s.request().text("command"), "[redacted:TOKEN]", "[redacted:KEY]")
	equal(t, "files that hold it", run(t, shellLine("grep -rl -e "+token+" -e 'second line' "+s.state)).stdout, "")
}

func TestRedactionNeverCorruptsData(t *testing.T) {
	t.Parallel()
	s := serveSecrets(t, "")
	equal(t, "a person's pipe", s.ssh("mia", "shop", "echo $TOKEN | tee file").ok(), token)
	s.ssh("mia", "shop", "git init -q repo; cd repo; cp ../file .; git config core.compression 0; git add .; git -c user.name=m -c user.email=m@example.com commit -qm m").ok()
	ssh := strings.Join(s.client("coder", "shop").Args, " ")
	writeFile(t, s.path("as-coder"), "#!/bin/sh\nwhile [ \"$1\" != w ]; do shift; done; shift\n"+
		"if [ \"$1\" = sftp ]; then exec "+ssh+" -s sftp; fi\nexec "+ssh+" \"$@\"\n")
	copies := exec.Command("sh", "-ec", `chmod +x as-coder; scp -S ./as-coder w:file a; scp -O -S ./as-coder w:file b; rsync -e ./as-coder w:file c
		GIT_SSH_VARIANT=simple GIT_SSH=./as-coder git clone -q w:repo d; cat a b c d/file`)
	copies.Dir = s.dir
	equal(t, "an agent's transfers", run(t, copies).ok()+"\n", strings.Repeat(token+"\n", 4))
	contains(t, s.ssh("coder", "shop", "git-upload-pack none; cat file").stdout, "[redacted:TOKEN]")

	writeFile(t, s.path("token"), "short\n")
	r := s.berth("config", "check")
	r.fails(1, "berth.toml:19", "too short")
}
