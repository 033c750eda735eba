package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestARefusedCommandNeverStarts(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	// Stand-ins: if the policy let one through, it would only leave a mark.
	s.ssh("mia", "shop", `mkdir bin; for name in reboot kubectl; do echo 'touch ~/ran' >bin/$name; chmod +x bin/$name; done`).ok()
	for _, c := range []struct{ user, command, family string }{
		{"coder", "touch ran; bin/reboot", "power"},
		{"mia", `sh -c 'touch ran; env bin/reboot'`, "power"},
		{"ada", "touch ran; bin/reboot", "power"},
		{"coder", "touch ran; " + strings.Repeat("$(", 20000), "unclassifiable"},
	} {
		r := s.ssh(c.user, "shop", c.command)
		r.fails(126, "berth: ", "("+c.family+")")
		equal(t, "lines", strings.Count(r.stdout+r.stderr, "\n"), 1)
		s.recorded("event", "policy.refused", "user", c.user, "family", c.family)
	}
	s.reload(team + "[agents]\napproval_wait = \"0s\"\n")
	s.ssh("coder", "shop", "bin/kubectl delete namespace prod").fails(126, "(irreversible: ")
	s.ssh("coder", "shop", "touch ran; $UNKNOWN").fails(126, "(unclassifiable: ")
	run(t, withInput(s.client("coder", "shop", "-T"), "touch ran\n")).fails(126, "(unclassifiable: ")
	s.ssh("coder", "shop", "-tt").fails(126, "(unclassifiable: ")
	if _, err := os.Stat(s.home("shop") + "/ran"); err == nil {
		t.Error("a refused command ran")
	}
	equal(t, "sessions", len(having(s.trail(), "event", "session.open")), 1)

	s.ssh("mia", "shop", "bin/kubectl delete namespace prod && test -e ran").ok()
	s.berth("user", "add", "trusted", "--role", "agent", "--policy", "people", "--key", "stranger.pub", "--workspaces", "shop").ok()
	s.ssh("stranger", "shop", "bin/kubectl delete namespace prod").ok()
}

func TestPolicyCheckExplainsEveryCase(t *testing.T) {
	t.Parallel()
	s := prepare(t, "") // with no daemon
	text := readFile(t, "../../policy/testdata/cases.jsonl")
	cases, answers := objects(t, text), run(t, withInput(s.command("policy", "check", "--batch"), text)).objects()
	if len(cases) != 260 || len(answers) != 260 {
		t.Fatalf("%d cases, %d answers", len(cases), len(answers))
	}
	for i, want := range cases {
		got := answers[i]
		if got["verdict"] != want["verdict"] || got["family"] != want["family"] || got["reason"] == "" || (got["rule"] == "") != (want["family"] == "") {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestPolicyCheckOverSSHTakesTheCommandAsItStands(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	verdict := func(line string) string {
		return s.ssh("coder", "shop", "berth policy check --json "+line).objects()[0].text("verdict")
	}
	equal(t, "quoted data", verdict(`-- echo "a; git reset --hard"`), "allow")
	equal(t, "a list", verdict(`-- echo a; git reset --hard`), "ask")
	equal(t, "an open quote", verdict(`-- echo "a`), "ask")
	equal(t, "another policy", verdict(`--policy 'people' -- git reset --hard`), "allow")
	s.ssh("coder", "shop", "berth list | cat").fails(2, "no shell reads its '|'")
	equal(t, "containers", s.stateOf("shop"), "absent")
}
