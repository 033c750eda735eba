package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestWhatRunsUnderTheLatestReleaseSurvivesTheUpgrade(t *testing.T) {
	t.Parallel()
	s := prepare(t, withSecrets+"journal = true\n")
	s.binary = os.Getenv("BERTH_TEST_RELEASE")
	if s.binary == "" {
		t.Skip("BERTH_TEST_RELEASE names no earlier berth; `make test` builds one if git has its commit")
	}
	writeFile(t, s.path("token"), token)
	writeFile(t, s.path("key"), "first line\nsecond line\n")
	s.start()
	s.installStandIns()
	shell := s.shell("mia")
	shell.press("kept=before; echo $TOKEN\r")
	shell.expect("redacted")
	parked := s.berth("list", "--json").objects()[0].text("id")
	joined := s.ssh("mia", "shop", "berth open").ok()
	s.write("coder", joined, "true\n")
	s.put("job", "#!/bin/sh\nterraform destroy\nexit 5\n")
	task := s.ssh("coder", "shop", "berth run --background -- ./job").ok()
	request := s.request().text("id")
	s.stop(syscall.SIGTERM)

	s.binary = binary
	s.start()
	s.reload(strings.SplitN(readFile(t, s.path("berth.toml")), "\n", 3)[2] + strings.Replace(credentialTable("workspaces.shop"), "TOKEN]\nfile = \"token.txt", "LATER]\nfile = \"token", 1))
	s.ssh("mia", "shop", "test -z $LATER").fails(0, "no credentials, since an earlier release started shop")
	s.write("mia", parked, "echo $kept-$TOKEN-after\n")
	s.await(parked, `(?s)redacted.*before-\[redacted:TOKEN\]-after`)
	s.journaled("command", "echo $kept-$TOKEN-after")
	s.berth("approve", request).ok()
	s.berth("wait", task).fails(5)

	s.ssh("coder", "shop", "echo >job").ok()
	s.ssh("mia", "shop", "berth undo").ok()
	contains(t, readFile(t, s.home("shop")+"/job"), "exit 5")

	s.write("mia", joined, "terraform destroy\n")
	equal(t, "whose policy holds where an agent had typed", s.request().text("user"), "coder")
	s.ssh("coder", "shop", "berth run -- true").ok()
	s.stillWorks(s.ssh("mia", "shop", "berth open").ok())
	equal(t, "starts", len(having(s.trail(), "event", "workspace.start")), 1)
	s.stop(syscall.SIGINT)
	s.balanced()
}
