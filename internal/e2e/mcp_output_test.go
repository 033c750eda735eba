package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
)

func TestMCPOutputIsWhatAModelNeeds(t *testing.T) {
	t.Parallel()
	s := serve(t, "[workspaces.shop]\nenv = { EDITOR = \"vim\" }\n")
	c := s.mcp("")
	listed, err := json.Marshal(c.tools)
	must(t, err)
	equal(t, "a list of types", strings.Contains(string(listed), `"type":[`) || strings.Contains(string(listed), `"null"`), false)
	exec := func(command string, visible bool) object {
		return c.call("terminal_exec", object{"command": command, "visible": visible, "wait_seconds": nil, "cwd": nil})
	}
	for _, visible := range []bool{false, true} {
		drawn := exec(`printf 'old text\rnew text\none\0two\0\n'; for i in {1..3000}; do printf '\r%40s' $i; done; printf '\r\e[Kdone\n'`, visible)
		equal(t, "what is drawn", drawn.values("text", "omitted"), "new text\none␀two␀\ndone\n|<nil>")
		equal(t, "by command", s.berth("read", "--plain", drawn.text("id")).stdout, drawn.text("text"))
	}

	long := exec("seq 400000", false) // more than is kept
	for _, r := range []object{long, c.call("terminal_wait", object{"id": long["id"]})} {
		head, rest, _ := strings.Cut(r.text("text"), "[berth: ")
		_, tail, _ := strings.Cut(rest, "\n")
		equal(t, "both ends", strings.HasPrefix(head, "1\n2\n") && strings.HasSuffix(tail, "\n400000\n"), true)
		equal(t, "what lies between", r.number("omitted")+len(head)+len(tail), r.number("next"))
		equal(t, "what is left out", r.number("skipped"), r.number("omitted"))
	}

	left := exec("(until test -e go; do sleep .05; done; echo late; touch lived; exec sleep 300) & echo started", false)
	equal(t, "a child in the background", left.values("state", "exit", "text"), "ended|0|started\n")
	s.ssh("mia", "shop", "touch go; until test -e lived; do sleep .05; done").ok()
	c.call("terminal_close", object{"id": left["id"]})
	chatty := exec("while echo more; do sleep .01; done & exit 3", false)
	equal(t, "one that keeps printing", chatty.values("state", "exit"), "ended|3")

	const git = "git -c core.pager='sleep 300' -c core.editor='sleep 300' -c user.name=a -c user.email=a@example.com "
	s.ssh("mia", "shop", "git init -q; seq 200 >f; git add f").ok()
	contains(t, exec(git+"diff --cached; "+git+"commit", true).values("state", "text"), "ended|", "+200\n", "empty commit message")
	contains(t, s.ssh("coder", "shop", "-tt", git+"diff --cached").ok(), "200")
	equal(t, "a person's", s.ssh("mia", "shop", "-tt", "echo $GIT_PAGER$EDITOR").ok(), "vim")

	const ask = `stty -echo; printf 'ab\e[6n'; read -rd R at; printf '\e[c'; read -rd c kind; echo " ${at:2} ${kind:2}"`
	equal(t, "queries with nobody attached", exec(ask, true).text("text"), "ab 1;3 ?62;22\n")
	watched := c.call("terminal_open", object{"command": "read; " + ask}).text("id")
	mia := s.attach("mia", watched)
	mia.press("\r")
	mia.expect(`\[6n`)
	mia.press("\x1b[7;7R\x1b[?1c")
	mia.expect(` 7;7 \?1`)
}

func TestACancelledCallEndsOnlyItsOwnCommand(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns).installStandIns()
	c := s.mcp("")
	send := func(option, tool string, arguments object) {
		must(t, json.NewEncoder(c.calls).Encode(object{option: true, "name": tool, "arguments": arguments}))
	}
	cancel := func() {
		fmt.Fprintln(c.calls)
		equal(t, "aborted", c.answer().values("aborted"), "true")
	}
	named := func(name string) (id string) {
		eventually(t, name+" to start", func() bool {
			for _, row := range having(s.berth("list", "--json").objects(), "name", name) {
				id = row.text("id")
			}
			return id != ""
		})
		return id
	}

	task := c.call("tasks_run", object{"command": "until test -e go; do sleep .05; done"}).text("id")
	send("abortable", "terminal_wait", object{"id": task})
	cancel()
	send("abortable", "terminal_exec", object{"command": "setsid sleep 300 & sleep 300", "name": "own"})
	own := named("own")
	cancel()
	s.awaitEnd(own, "closed")

	send("abortable", "terminal_exec", object{"command": "terraform destroy", "wait_seconds": 60})
	s.request()
	cancel()
	eventually(t, "the request to be withdrawn", func() bool { return len(s.inbox()) == 0 })

	send("progress", "terminal_wait", object{"id": task})
	contains(t, c.answer().text("message"), "so far")
	equal(t, "the task", s.session(task).text("state"), "running")
	s.ssh("mia", "shop", "touch go").ok()
	for c.answer()["structuredContent"] == nil {
		continue
	}

	// A connection that ends cancels nothing.
	send("abortable", "terminal_exec", object{"command": "sleep 300", "name": "left"})
	left := named("left")
	c.signal(syscall.SIGKILL)
	s.recorded("event", "connection.close", "user", "coder")
	equal(t, "a command whose client has gone", s.session(left).text("state"), "running")
	equal(t, "calls", s.calls(), "")
}
