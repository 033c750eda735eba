package e2e

import (
	"net"
	"os/exec"
	"strings"
	"testing"
)

func TestABlockOffersOnlyItsOwnKeyWhateverStandsAboveIt(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.berth("user", "add", "boss", "--role", "operator").ok()
	s.berth("user", "add", "bot", "--role", "agent", "--workspaces", "shop").ok()
	host, port, _ := net.SplitHostPort(s.address)
	blocks := map[string]string{
		"boss": s.berth("ssh-config", "--user", "boss").ok(),
		"bot":  s.berth("ssh-config", "--user", "bot").ok(),
		// as release c0f949b printed it
		"old": "Host shop.berth\n  User shop\nHost berth *.berth\n  HostName " + host + "\n  Port " + port + "\n  IdentityFile " + s.path("ada") + "\n  IdentitiesOnly yes",
	}
	signsIn := func(file, destination string) string {
		t.Helper()
		cmd := exec.Command("ssh", "-F", file, "-o", "UserKnownHostsFile="+s.state+"/known_hosts", "-o", "BatchMode=yes", destination, "berth ssh-config --json")
		return run(t, cmd).objects()[0].text("user")
	}
	for _, order := range []string{"old boss bot", "bot old boss", "boss bot old"} {
		var text string
		for name := range strings.FieldsSeq(order) {
			text += blocks[name] + "\n"
		}
		writeFile(t, s.path("config"), text)
		for destination, user := range map[string]string{"shop@berth-bot": "bot", "shop.berth-bot": "bot", "shop@berth-boss": "boss"} {
			equal(t, destination+" in "+order, signsIn(s.path("config"), destination), user)
		}
		equal(t, "the shared alias is the agent's in "+order, signsIn(s.path("config"), "shop@berth") == "bot", false)
	}
	equal(t, "a file for -F", signsIn(s.state+"/clients/bot/ssh_config", "shop@berth"), "bot")
}
