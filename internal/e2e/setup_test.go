package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestSetupRunsOnceAndOnStartEveryTime(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.ssh("mia", "scratch-old", "touch file").ok()
	s.berth("workspace", "stop", "scratch-old").ok()
	s.reload(team + "[defaults]\nsetup = \"cat; until test -e go; do sleep .1; done; id -un >>log\"\non_start = \"echo start >>log; exec sleep 300\"\n")
	s.ssh("mia", "scratch-old", "until test -e log; do sleep .1; done").ok()

	// A daemon that dies meanwhile changes nothing.
	s.agent("true")
	eventually(t, "the setup", func() bool { return len(having(s.berth("list", "--json").objects(), "name", "setup")) == 1 })
	s.stop(syscall.SIGKILL)
	s.start()
	logins := []*process{s.agent("head -1 log"), s.agent("head -1 log")}
	writeFile(t, s.home("shop")+"/go", "")
	for _, login := range logins {
		r := login.wait()
		equal(t, "output", r.ok()+r.stderr, "user")
	}
	s.stop(syscall.SIGTERM)
	s.start()
	s.ssh("mia", "shop", "until grep -q start log; do sleep .1; done").ok()
	s.berth("workspace", "stop", "shop").ok()
	equal(t, "the log", s.ssh("mia", "shop", "until test $(wc -l <log) -gt 2; do sleep .1; done; cat log").ok(), "user\nstart\nstart")
	equal(t, "the log of an older workspace", readFile(t, s.home("scratch-old")+"/log"), "start\n")
	equal(t, "tasks", len(having(s.berth("list", "--workspace", "shop", "--json").objects(), "name", "on_start", "kind", "task")), 1)
}

func TestAFailedSetupIsShownAndTriedAgain(t *testing.T) {
	t.Parallel()
	s := serve(t, "[workspaces.shop]\nsetup = \"echo try >>tries; echo no luck; test -e mended\"\n"+
		"[workspaces.scratch-1]\nsetup = \"echo slow; sleep 300\"\nsetup_timeout = \"1s\"\n")
	for range 2 {
		shell := s.shell("mia")
		contains(t, shell.stdout.String(), "no luck", "setup of shop failed (exited with 1")
	}
	equal(t, "stderr of a later command", s.ssh("mia", "shop", "touch mended").stderr, "")
	for range 2 {
		s.berth("workspace", "stop", "shop").ok()
		equal(t, "tries", s.ssh("mia", "shop", "cat tries").ok(), "try\ntry")
	}
	s.ssh("mia", "scratch-1", "true").fails(0, "slow\n", "failed (timeout")
}

func TestDeleteAfter(t *testing.T) {
	t.Parallel()
	config := func(limit string) string { return "[workspaces.\"scratch-*\"]\ndelete_after = \"" + limit + "\"\n" }
	s := serve(t, config("1h"))
	login := launchOnTerminal(t, s.client("mia", "scratch-1"))
	login.expect(`scratch-1 and its files are deleted once it has been stopped for 1h`)
	s.ssh("mia", "scratch-2", "true").ok()
	s.ssh("mia", "shop", "true").ok()
	left := func() time.Duration {
		row := having(s.berth("workspace", "list", "--json").objects(), "name", "scratch-2")[0]
		at, err := time.Parse(time.RFC3339, row.text("deletes"))
		must(t, err)
		return time.Until(at).Round(10 * time.Minute)
	}
	for _, name := range []string{"scratch-2", "shop"} {
		s.berth("workspace", "stop", name).ok()
	}
	equal(t, "time left", left(), time.Hour)

	// What is stored is time counted, not a date, so an outage adds nothing. A change of the setting starts the count again.
	s.stop(syscall.SIGTERM)
	file := s.state + "/workspaces/scratch-2/progress.json"
	contains(t, readFile(t, file), `"stopped":`)
	writeFile(t, file, `{"set_up":true,"stopped":3000000000000,"delete_after":3600000000000}`)
	must(t, os.Chtimes(file, time.Unix(1, 0), time.Unix(1, 0)))
	s.start()
	equal(t, "time left after an outage", left(), 10*time.Minute)
	s.reload(team + config("30m"))
	equal(t, "time left after a change", left(), 30*time.Minute)

	s.reload(team + config("200ms"))
	s.recorded("event", "workspace.delete", "workspace", "scratch-2", "reason", "delete-after")
	equal(t, "states", strings.Join([]string{s.stateOf("scratch-1"), s.stateOf("scratch-2"), s.stateOf("shop")}, " "), "running absent stopped")
}
