package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestTheReport(t *testing.T) {
	t.Parallel()
	for _, journal := range []bool{false, true} {
		s := serve(t, "[agents]\napproval_wait = \"0s\"\n"+withStandIns+fmt.Sprintln("journal =", journal)).installStandIns()
		contains(t, s.berth("report").ok(), "no agent has been at work")
		s.ssh("coder", "shop", "touch a b; timeout .3 sh -c 'while :; do :; done'; : '\x1b[2J'").ok()
		s.ssh("coder", "shop", "echo >a; exit 3").fails(3)
		s.ssh("coder", "shop", "reboot").fails(126)
		s.ssh("coder", "shop", "terraform destroy").fails(126)
		s.ssh("mia", "shop", "touch mine; false").fails(1)
		s.berth("workspace", "stop", "shop").ok()
		s.stop(syscall.SIGKILL)
		s.start()

		since := time.Now().Add(-time.Hour).Format(time.RFC3339) // which both reports then print
		rows := s.ssh("mia", "scratch-1", "berth report --json --since "+since).objects()
		equal(t, "rows", len(rows), 1)
		equal(t, "the totals", rows[0].values("user", "workspace", "commands", "failed", "refused", "files", "open_requests"), "coder|shop|2|1|1|2|1")
		equal(t, "it has used the processor", rows[0]["cpu_seconds"].(float64) > 0, true)
		text := s.berth("report", "--since", since).ok()
		contains(t, text, "coder in shop: 2 commands, 1 failed", "terraform destroy", rows[0].text("diff"), rows[0].text("undo"))
		for _, line := range []string{"ran      touch a b", `\x1b[2J`, "failed   echo >a; exit 3", "refused  reboot"} {
			equal(t, fmt.Sprintf("%q in\n%s\n", line, text), strings.Contains(text, line), journal)
		}
		equal(t, "the workspace", s.stateOf("shop"), "stopped")
		equal(t, "another agent's rows", s.berth("report", "--user", "other", "--json").ok(), "")

		contains(t, s.ssh("mia", "scratch-1", rows[0].text("diff")+" --stat").ok(), "2 files changed")
		s.ssh("mia", "scratch-1", rows[0].text("undo")).ok()
		equal(t, "after the undo", s.ssh("mia", "shop", "ls").ok(), "bin\nmine")
	}
}

func TestADiffIsAPatchAndStaysText(t *testing.T) {
	t.Parallel()
	s := serveSecrets(t, "")
	s.ssh("mia", "shop", "git init -q; seq 20 >text; printf '\\0a' >binary; echo old >gone").ok()
	s.ssh("coder", "shop", `sed -i s/10/ten/ text; printf '\0b' >binary; mv gone $'\e[31m'; printf '\e]0;title\a\n' >escapes; echo $TOKEN >leak
		git add text; echo hook >.git/hooks/pre-commit`).ok()
	diff := s.ssh("mia", "shop", "berth diff").stdout
	contains(t, diff, "-10\n+ten\n", "Binary files a/binary and b/binary differ", "+[redacted:TOKEN]", `"b/\033[31m"`, "# +hook", "of git's own changed")
	equal(t, "control characters", strings.ContainsAny(diff, "\x00\x1b\a"), false)
	contains(t, s.ssh("mia", "shop", "-tt", "berth diff --path text").stdout, "\x1b[32m+ten\x1b[m")
	launchOnTerminal(t, s.command("diff", "--workspace", "shop", "--path", "text")).expect(`\x1b\[32m\+ten`)

	s.ssh("mia", "shop", "berth workspace fork shop scratch-1 --at "+s.checkpoints()[0].text("id")).ok()
	run(t, withInput(s.client("mia", "scratch-1", "git apply"), diff)).ok()
	const show = `ls; cat text escapes $'\e[31m'`
	equal(t, "the patched files", s.ssh("mia", "scratch-1", show).ok(), s.ssh("mia", "shop", show).ok())

	s.reload(team + "policy = \"closed\"\n[policies.closed]\nsftp = \"block\"\n")
	s.ssh("coder", "shop", "berth diff").fails(126, "no SFTP")
}
