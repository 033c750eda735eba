package e2e

import (
	"strings"
	"syscall"
	"testing"
)

func TestTheReasonForADenialReachesTheAgentByEveryDoor(t *testing.T) {
	t.Parallel()
	s := serve(t, withWeb+withStandIns).installStandIns()
	s.put("job", "#!/bin/sh\nterraform destroy\n")
	for _, command := range []string{"terraform destroy", "./job", "berth run -- terraform destroy"} {
		p := s.agent(command)
		s.ssh("mia", "shop", "berth deny "+p.held()+" --reason 'not on a\nFriday \x1b[2J'").ok()
		p.wait().fails(126, "mia denied", `says: not on a Friday \x1b[2J`)
	}

	p := s.agent("terraform destroy")
	s.berth("deny", p.held(), "--reason", strings.Repeat("x", 1001)).fails(1, "1001 bytes", "still open")
	mia, _ := s.withToken("mia")
	mia.send("POST /inbox/"+p.held()+"/deny", `{"reason": "by the API"}`).is(204)
	p.wait().fails(126, "says: by the API")

	p = s.agent("terraform destroy")
	watch := launchOnTerminal(t, s.client("mia", "shop", "-t", "berth inbox --watch"))
	watch.expect(`\[q\] quit`)
	watch.press("w")
	watch.expect("reason: ")
	watch.press("from the watch\r")
	p.wait().fails(126, "says: from the watch")

	// These give up before the answer, and hear it at their next attempt.
	c := s.mcp("")
	call := object{"command": "terraform destroy", "wait_seconds": 0}
	s.berth("deny", c.call("terminal_exec", call).text("approval"), "--reason", "for MCP").ok()
	contains(t, c.call("terminal_exec", call).values("isError", "message"), "true|", "says: for MCP")
	coder, _ := s.withToken("coder")
	const start = `{"workspace": "shop", "kind": "command", "command": "terraform destroy", "approval_wait": "0s"}`
	s.berth("deny", coder.send("POST /sessions", start).object(403).text("request"), "--reason", "for HTTP").ok()
	coder.send("POST /sessions", start).is(403, "says: for HTTP")

	_, asker := s.agentAsks()
	s.berth("deny", s.request().text("id"), "--reason", "use the token").ok()
	contains(t, asker.wait().stderr, "says: use the token")
	equal(t, "calls", s.calls(), "")
	equal(t, "a reason in the trail", strings.Contains(s.berth("audit", "show", "--json").ok(), "Friday"), false)
}

func TestAKeptDenialOutlastsARestartAndIsToldOnce(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns+"[agents]\napproval_wait = \"0s\"\n").installStandIns()
	s.ssh("coder", "shop", "terraform destroy").fails(126, "no answer yet")
	s.berth("deny", s.request().text("id"), "--reason", "staging first").ok()
	equal(t, "open requests", len(s.inbox()), 0)
	s.stop(syscall.SIGKILL)
	s.start()
	s.ssh("coder", "shop", "terraform destroy").fails(126, "denied", "says: staging first")
	s.ssh("coder", "shop", "terraform destroy").fails(126, "no answer yet")
	equal(t, "calls", s.calls(), "")
}
