package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/pkg/sftp"
)

// withStandIns puts programs on the workspace's PATH that only note how they were called, in ~/calls.
const withStandIns = "[workspaces.shop]\nenv = { PATH = \"/workspace/none:/workspace/bin:/usr/bin:/bin\" }\n"

// askAboutFiles is a workspace's key that has a person asked about what a checkpoint would cover.
const askAboutFiles = "checkpoints = \"off\"\n"

func (s *server) installStandIns() *server {
	s.t.Helper()
	s.ssh("mia", "shop", `mkdir bin; for name in kubectl terraform reboot ngrok deploy rm curl; do
		printf '#!/bin/sh\necho "${0##*/} $*" >>~/calls; echo "ran ${0##*/}"\n' >bin/$name; chmod +x bin/$name; done`).ok()
	return s
}

func (s *server) calls() string {
	calls, _ := os.ReadFile(s.home("shop") + "/calls")
	return string(calls)
}

var requestLine = regexp.MustCompile(`berth: request (\w+) waits`)

// held waits for the line that tells a client of its request, and returns the ID.
func (p *process) held() string {
	p.t.Helper()
	var match []string
	eventually(p.t, "a request's ID on stderr", func() bool {
		alive := p.running()
		if match = requestLine.FindStringSubmatch(p.stderr.String()); match == nil && !alive {
			p.t.Fatalf("it was not held\nstdout: %s\nstderr: %s", p.stdout.String(), p.stderr.String())
		}
		return match != nil
	})
	return match[1]
}

func (s *server) agent(command string) *process {
	s.t.Helper()
	return launch(s.t, s.client("coder", "shop", command))
}

func TestAnApprovalRunsExactlyThatTextOnce(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns).installStandIns()
	const command = "kubectl delete ns prod; cat; exit 7 # \x1b[2K\u202egone\nlast"
	p := launch(t, withInput(s.client("coder", "shop", command), "input\n"))
	id := p.held()
	r := s.request()
	for key, want := range map[string]string{
		"id": id, "kind": "approval", "user": "coder", "workspace": "shop", "directory": "/workspace", "command": command, "family": "irreversible",
	} {
		equal(t, key, r.text(key), want)
	}
	shown := s.ssh("mia", "shop", "berth inbox").ok()
	contains(t, shown, id, "coder", "shop", "/workspace", `\x1b[2K\u202egone\nlast`, r.text("reason"))
	equal(t, "raw controls", strings.ContainsAny(shown+s.berth("inbox", "--json").stdout, "\x1b\u202e"), false)

	s.ssh("coder", "shop", "berth approve "+id).fails(126, "only a person")
	s.berth("user", "add", "sam", "--role", "member", "--key", "stranger.pub", "--workspaces", "other").ok()
	s.ssh("stranger", "other", "berth approve "+id).fails(1, "no open request")
	equal(t, "another workspace's inbox", s.ssh("stranger", "other", "berth inbox --json").ok(), "")
	s.ssh("mia", "shop", "berth approve --remember "+id).fails(126, "cannot be remembered", "still open")
	equal(t, "calls while held", s.calls(), "")

	s.ssh("mia", "shop", "berth approve "+id).ok()
	result := p.wait()
	equal(t, "result", fmt.Sprint(result.code, result.stdout, strings.Count(result.stderr, "\n")), "7ran kubectl\ninput\n2")
	contains(t, result.stderr, "mia approved request "+id+", and the command now runs")
	s.berth("approve", id).fails(1, "no open request")
	s.recorded("event", "approval.requested", "request", id, "user", "coder", "family", "irreversible")
	s.recorded("event", "approval.granted", "request", id, "approver", "mia")

	again := s.agent(command)
	s.ssh("mia", "shop", "berth deny "+again.held()).ok()
	again.wait().fails(126, "mia denied")
	s.recorded("event", "approval.denied", "approver", "mia")
	equal(t, "calls", s.calls(), "kubectl delete ns prod\n")
}

func TestOfTwoAnswersOneWins(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns).installStandIns()
	ran := 0
	for range 4 {
		p := s.agent("terraform destroy")
		id := p.held()
		answers := []*process{launch(t, s.command("approve", id)), launch(t, s.command("deny", id)), launch(t, s.command("approve", id))}
		codes := fmt.Sprint(answers[0].wait().code, answers[1].wait().code, answers[2].wait().code)
		equal(t, "winners among "+codes, strings.Count(codes, "0"), 1)
		if codes == "1 0 1" {
			p.wait().fails(126)
		} else if p.wait().ok() != "" {
			ran++
		}
	}
	equal(t, "runs", strings.Count(s.calls(), "\n"), ran)
}

func TestARequestOutlivesItsConnectionItsWaitAndARestart(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns).installStandIns()
	const command = "kubectl delete ns prod"
	first := s.agent(command)
	id := first.held()
	first.signal(syscall.SIGKILL)
	s.reload(team + withStandIns + "[agents]\napproval_wait = \"10ms\"\n")
	s.ssh("coder", "shop", command).fails(126, "request "+id+" has no answer yet")
	s.stop(syscall.SIGKILL)
	s.start()
	equal(t, "the request", s.request().text("id"), id)
	contains(t, s.berth("approve", id).ok(), "when its user sends it again")
	s.stop(syscall.SIGKILL)
	s.start()

	// Nothing else can use the approval.
	s.berth("user", "add", "bot", "--role", "agent", "--key", "stranger.pub", "--workspaces", "shop").ok()
	s.ssh("stranger", "shop", command).fails(126)
	s.ssh("coder", "shop", command+" staging").fails(126)
	s.ssh("coder", "shop", "berth run --cwd bin -- "+command).fails(126)
	equal(t, "calls", s.calls(), "")
	equal(t, "stderr of the late run", s.ssh("coder", "shop", command).stderr, "")
	s.stop(syscall.SIGKILL)
	s.start()
	s.ssh("coder", "shop", command).fails(126)
	equal(t, "calls", s.calls(), command+"\n")
}

func TestRetriesShareOneApproval(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns).installStandIns()
	first := s.agent("terraform destroy")
	id := first.held()
	second := s.agent("terraform destroy")
	equal(t, "the retry's request", second.held(), id)
	s.berth("approve", id).ok()
	first.wait().fails(126, "approved once")
	second.wait().ok()
	equal(t, "calls", s.calls(), "terraform destroy\n")
}

func TestRequestsAreLimitedAndEnd(t *testing.T) {
	t.Parallel()
	limited := withStandIns + "[limits]\nopen_requests = 2\n[agents]\napproval_wait = \"0s\"\n"
	s := serve(t, limited).installStandIns()
	for _, name := range []string{"a", "b", "a"} {
		s.ssh("coder", "shop", "kubectl delete ns "+name).fails(126, "no answer yet")
	}
	s.ssh("coder", "shop", "kubectl delete ns c").fails(125, "limits.open_requests")

	// An approval is void once its giver has lost the workspace, and a request once its user has.
	s.berth("user", "add", "sam", "--role", "member", "--key", "stranger.pub", "--workspaces", "shop").ok()
	s.ssh("stranger", "shop", "berth approve "+s.inbox()[0].text("id")).ok()
	s.berth("user", "remove", "sam").ok()
	s.ssh("coder", "shop", "kubectl delete ns a").fails(126, "no answer yet")
	s.reload(strings.Replace(team, `workspaces = ["shop"]`, `workspaces = ["other"]`, 1) + limited)
	equal(t, "requests of a user without access", len(s.inbox()), 0)
	equal(t, "records", len(s.recorded("event", "approval.expired", "reason", "revoked")), 3)

	s.reload(team + withStandIns + "[agents]\napproval_expiry = \"200ms\"\n")
	s.ssh("coder", "shop", "kubectl delete ns a").fails(126, "expired")
	equal(t, "calls", s.calls(), "")
}

func TestRememberedShapes(t *testing.T) {
	t.Parallel()
	s := serve(t, "policy = \"strict\"\n"+withStandIns).installStandIns()
	p := s.agent("kubectl get pods")
	contains(t, s.ssh("mia", "shop", "berth approve --remember "+p.held()).ok(), "remembered for coder in shop: kubectl get")
	p.wait().ok()
	s.stop(syscall.SIGTERM)
	s.start()
	s.ssh("coder", "shop", "kubectl get pods -o wide").ok()
	for _, other := range []string{"kubectl delete pods --all", "kubectl get pods; deploy", "$X"} {
		p := s.agent(other)
		if id := p.held(); other != "kubectl get pods; deploy" {
			s.berth("approve", id, "--remember").fails(126, "once only")
		}
		s.berth("deny", p.held()).ok()
	}

	rule := s.berth("policy", "remembered", "--json").objects()[0]
	equal(t, "rule", rule.text("user")+" "+rule.text("workspace")+" "+rule.text("approver"), "coder shop mia")
	s.ssh("mia", "shop", "berth policy forget "+rule.text("id")).ok()
	s.recorded("event", "approval.forgotten")
	s.agent("kubectl get pods").held()
}

func TestCustomPolicies(t *testing.T) {
	t.Parallel()
	const policies = `policy = "ci"
[policies.ci]
extends = "strict"
allow = ["kubectl get", "sh *"]
ask = ["deploy prod"]
block = ["terraform apply"]
families = { tunnel = "ask" }
[policies.sealed]
extends = "ci"
sftp = "block"
[agents]
approval_wait = "0s"
`
	s := serve(t, policies+withStandIns).installStandIns()
	s.ssh("coder", "shop", "kubectl get pods").ok()
	s.ssh("coder", "shop", "ls").fails(126, "unlisted")
	s.ssh("coder", "shop", "berth open").fails(126, "no answer yet")
	s.ssh("coder", "shop", "ngrok http 80").fails(126, "no answer yet (tunnel")
	s.ssh("coder", "shop", "terraform apply").fails(126, "blocked")
	s.ssh("mia", "shop", `printf 'deploy staging\nterraform apply\ndeploy prod\n' >script`).ok()
	s.ssh("coder", "shop", "sh script").fails(126, "terraform: blocked", "deploy: request")
	equal(t, "calls", s.calls(), "kubectl get pods\ndeploy staging\n")
	contains(t, s.berth("policy", "check", "--policy", "CI", "--", "terraform apply").ok(), "block")
	contains(t, s.ssh("coder", "shop", "berth policy check --policy ci -- kubectl get ns").ok(), "allow")

	files, err := sftp.NewClient(s.dial("coder"))
	must(t, err)
	_, err = files.Stat("script")
	must(t, err)
	file, err := files.Open("script")
	must(t, err)
	_, writeErr := file.Write([]byte("x"))
	_, createErr := files.Create("new")
	for i, err := range []error{
		writeErr, createErr, files.Remove("script"), files.Rename("script", "x"), files.PosixRename("script", "x"), files.Mkdir("x"),
		files.Symlink("script", "x"), files.Link("script", "x"), files.Chmod("script", 0), files.Truncate("script", 0), file.Chmod(0),
	} {
		if !os.IsPermission(err) {
			t.Errorf("change %d over read-only SFTP: %v", i, err)
		}
	}
	s.berth("user", "add", "bot", "--role", "agent", "--policy", "sealed", "--key", "stranger.pub", "--workspaces", "shop").ok()
	s.ssh("stranger", "shop", "-s", "sftp").fails(126, "no SFTP")
}

func TestNotifyHoldsNothingUp(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns+"[agents]\nnotify = [\"sh\", \"-c\", \"cat >>notified; exec sleep 300\"]\n").installStandIns()
	p := s.agent("terraform destroy")
	id := p.held()
	s.agent("terraform destroy").held()
	eventually(t, "the notice", func() bool {
		text, _ := os.ReadFile(s.path("notified"))
		return strings.HasSuffix(string(text), "\n")
	})
	s.berth("deny", id).ok()
	p.wait().fails(126, "denied")
	notices := objects(t, readFile(t, s.path("notified")))
	equal(t, "notices", len(having(notices, "id", id, "command", "terraform destroy", "user", "coder"))*len(notices), 1)

	s.reload(team + withStandIns + "[agents]\nnotify = [\"./missing\"]\n")
	p = s.agent("terraform destroy")
	s.berth("approve", p.held()).ok()
	p.wait().ok()
	eventually(t, "the failure to be logged", func() bool { return strings.Contains(s.log(), "agents.notify failed") })
}

func TestWatchingTheInbox(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns).installStandIns()
	follower := launch(t, s.client("mia", "shop", "berth inbox --watch --json"))
	for _, command := range []*exec.Cmd{s.client("mia", "shop", "-t", "berth inbox --watch"), s.command("inbox", "--watch")} {
		watch := launchOnTerminal(t, command)
		for _, c := range []struct {
			key  string
			code int
		}{{"y", 0}, {"n", 126}} {
			p := s.agent("kubectl delete ns " + c.key)
			follower.expect(p.held())
			watch.expect(`(?s)kubectl delete ns ` + c.key + `.*\[q\] quit`)
			watch.press(c.key)
			equal(t, "exit code after "+c.key, p.wait().code, c.code)
		}
		watch.press("q")
		watch.wait().ok()
	}
	equal(t, "calls", s.calls(), strings.Repeat("kubectl delete ns y\n", 2))
}

func TestCtrlCWithdrawsAHeldRequest(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns).installStandIns()
	p := launchOnTerminal(t, s.client("coder", "shop", "-t", "terraform destroy"))
	p.expect("waits for approval")
	p.press("\x03")
	equal(t, "exit code", p.wait().code, 130)
	equal(t, "requests", len(s.inbox()), 0)
	s.recorded("event", "approval.expired", "reason", "withdrawn")

	// Other keys wait for the command, and so does a change of size.
	p = launchOnTerminal(t, s.client("coder", "shop", "-t", "terraform destroy; read line; echo got $line $(stty size)"))
	p.expect("waits for approval")
	p.resize(33, 99)
	p.press("early\r")
	s.berth("approve", s.request().text("id")).ok()
	p.expect("got early 33 99")
}
