package e2e

import (
	"strconv"
	"strings"
	"testing"
)

func TestAPromptEndsWithItsReader(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	const waitForEnd = `timeout --foreground 60 sh -c 'echo ask""ing; until test -e end; do sleep 0.1 </dev/null; done </dev/null >/dev/null & wait; rm end'`
	for name, c := range map[string]struct {
		line string
		end  func(id string)
	}{
		"a key":                     {"sh -c 'echo ask\"\"ing; read x'", func(id string) { s.write("coder", id, "\x03") }},
		"a signal":                  {"sh -c 'echo ask\"\"ing; read x'", func(id string) { s.berth("signal", id, "TERM").ok() }},
		"a builtin's next question": {"read -p 'ask''ing'$'\\n' x; read y", func(id string) { s.write("mia", id, "direct\n") }},
		"a script's next program":   {"(" + waitForEnd + "; cat)", func(string) { s.ssh("mia", "shop", "touch end").ok() }},
	} {
		t.Log(name)
		id := s.terminal("coder")
		s.write("coder", id, c.line+"\n")
		s.await(id, "^asking$")
		asker := s.agent("berth request-input " + id + " --prompt Name")
		request := asker.held()
		c.end(id)
		asker.wait().fails(125, "the program that was reading")
		run(t, withInput(s.command("answer", request), "stray-answer\n")).fails(126, "nothing was sent")
		equal(t, name+": it was typed", strings.Contains(s.berth("read", id).ok(), "stray"), false)
		s.berth("close", id).ok()
	}
}

func TestAPromptIsForItsOwnQuestionAlone(t *testing.T) {
	t.Parallel()
	s := serve(t, "[defaults]\njournal = true\n")
	id := s.terminal("coder")
	ask := func() result { return s.ssh("coder", "shop", "berth request-input "+id+" --prompt Name --timeout 1ms") }

	s.write("coder", id, "read -e -t 2 -p 'ask''ing '\n")
	s.await(id, "^asking")
	ask().fails(124)
	eventually(t, "the request's end", func() bool { return len(s.inbox()) == 0 })
	ask().fails(125, "the program that was reading")
	equal(t, "requests for the shell", len(s.inbox()), 0)

	s.write("coder", id, "sh -c 'until test -e end; do sleep 0.1; done' | sh -c 'echo other\"\"s; read x </dev/tty; echo got $x'\n")
	s.await(id, "^others")
	ask().fails(124)
	s.ssh("mia", "shop", "touch end; while pgrep -f '[u]ntil test' >/dev/null; do sleep 0.1; done").ok()
	run(t, withInput(s.command("answer", s.request().text("id")), "it\n")).ok()
	s.await(id, "got it")
}

func TestAPromptOutlastsTheDaemon(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	id, asker := s.agentAsks()
	request := asker.held()
	s.crash()
	s.ssh("coder", "shop", "berth request-input "+id+" --hidden --timeout 1ms --prompt "+strconv.Quote(s.request().text("prompt"))).fails(124, request)
	run(t, withInput(s.command("answer", request), "123\n")).ok()
	s.await(id, "got 3")
}
