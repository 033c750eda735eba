package e2e

import (
	"strings"
	"testing"
)

func TestWorkKeepsAWorkspaceAwake(t *testing.T) {
	t.Parallel()
	s := serve(t, "[defaults]\nidle_timeout = \"1s\"\n")
	// Each ends when the test makes the file, or else within two minutes.
	const wait = "import os, time\nend = time.time() + 120\nwhile time.time() < end and not os.path.exists(\"done\"): "
	jobs := map[string]string{
		"agent":   `printf '#!/usr/bin/python3\n%s' '` + wait + `time.sleep(.2)' >claude; chmod +x claude; tmux new -d ./claude`,
		"writes":  `setsid -f python3 -c '` + wait + `open("log", "a").write("x" * 4096); time.sleep(.2)' >/dev/null 2>&1`,
		"reckons": `setsid -f python3 -c '` + wait + `sum(range(1000000)); time.sleep(.05)' >/dev/null 2>&1`,
	}
	for name, job := range jobs {
		s.ssh("ada", name, job).ok()
	}
	for _, name := range []string{"waits", "waits-too"} { // one after the other, so that the others' time is up twice
		s.ssh("ada", name, "tmux new -d 'sleep 120'").ok()
		s.recorded("event", "workspace.stop", "workspace", name, "reason", "idle")
	}
	for name := range jobs {
		equal(t, name, s.stateOf(name), "running")
		writeFile(t, s.home(name)+"/done", "")
	}
	for name := range jobs {
		s.recorded("event", "workspace.stop", "workspace", name, "reason", "idle")
	}
}

func TestTheNextLoginHearsOfAStop(t *testing.T) {
	t.Parallel()
	s := serve(t, "[defaults]\nidle_timeout = \"300ms\"\n")
	equal(t, "at the first start", s.ssh("mia", "shop", "true").stderr, "")
	stop := s.recorded("event", "workspace.stop", "reason", "idle")[0]
	s.reload(team)
	contains(t, s.ssh("coder", "shop", "true").stderr, "berth: shop stopped at "+stop.text("time")[:len("2006-01-02T")], "idle_timeout")
	equal(t, "the second time", s.ssh("coder", "shop", "true").stderr, "")
	contains(t, s.shell("mia").stdout.String(), "shop stopped at", "idle_timeout")

	s.ssh("ada", "other", "berth workspace stop shop").ok()
	equal(t, "a command after a stop that was asked for", s.ssh("coder", "shop", "true").stderr, "")
	contains(t, s.shell("mia").stdout.String(), "because ada stopped it")
	equal(t, "a second login", strings.Contains(s.shell("mia").stdout.String(), "stopped at"), false)
}
