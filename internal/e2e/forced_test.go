package e2e

import "testing"

func TestAForcedCommandCanBeOneOfBerthsOwn(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	for user, command := range map[string]string{"mia": "berth run -- echo hi", "coder": "berth mcp"} {
		writeFile(t, s.path(user+".pub"), `command="`+command+`" `+readFile(t, s.path(user+".pub")))
	}
	s.start()
	equal(t, "berth run", s.ssh("mia", "shop", "echo other").ok(), "hi")
	equal(t, "berth mcp", s.mcp("").call("terminal_exec", object{"command": "echo hi"}).values("exit", "text"), "0|hi\n")
}
