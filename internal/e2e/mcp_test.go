package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// mcpClient is the official TypeScript client, over real ssh.
type mcpClient struct {
	*process
	calls io.WriteCloser
	tools []any
}

func (s *server) mcp(options string) *mcpClient {
	s.t.Helper()
	modules, err := filepath.Abs("../../bin/clients/mcp/node_modules")
	must(s.t, err)
	cmd := exec.Command("node", append([]string{"testdata/mcp/client.js"}, s.client("coder", "shop", "berth mcp "+options).Args...)...)
	cmd.Env = []string{"PATH=/usr/bin:/bin", "NODE_PATH=" + modules}
	calls, err := cmd.StdinPipe()
	must(s.t, err)
	c := &mcpClient{process: launch(s.t, cmd), calls: calls}
	c.tools = c.answer()["tools"].([]any)
	return c
}

func (c *mcpClient) answer() object {
	c.t.Helper()
	from := c.seen
	c.expect("\n")
	return objects(c.t, c.stdout.String()[from:c.seen])[0]
}

// call returns the structured result, with isError added.
func (c *mcpClient) call(tool string, arguments object) object {
	c.t.Helper()
	must(c.t, json.NewEncoder(c.calls).Encode(object{"name": tool, "arguments": arguments}))
	answer := c.answer()
	structured, ok := answer["structuredContent"].(map[string]any)
	if !ok || structured["untrusted"] != true || len(answer["content"].([]any)) != 1 {
		c.t.Fatalf("%s: %v", tool, answer)
	}
	structured["isError"] = answer["isError"] == true
	return structured
}

func (o object) values(keys ...string) string {
	var values []string
	for _, key := range keys {
		values = append(values, fmt.Sprint(o[key]))
	}
	return strings.Join(values, "|")
}

func TestMCPCommands(t *testing.T) {
	t.Parallel()
	s := serveSecrets(t, "journal = true\n"+strings.TrimPrefix(withStandIns, "[workspaces.shop]\n")).installStandIns()
	c := s.mcp("")
	var tools []string
	for _, tool := range c.tools {
		tool := object(tool.(map[string]any))
		hints := tool["annotations"].(map[string]any)
		tools = append(tools, fmt.Sprint(tool["name"], ":", hints["readOnlyHint"] == true, ":", hints["destructiveHint"]))
		equal(t, "schemas", tool["inputSchema"] != nil && (tool["outputSchema"] != nil) == (tool["name"] != "file_read"), true)
	}
	equal(t, "tools", strings.Join(tools, " "), "checkpoint_add:false:false checkpoint_list:true:false "+
		"file_edit:false:true file_list:true:false file_read:true:false file_search:true:false file_write:false:true "+
		"tasks_run:false:true terminal_close:false:true terminal_exec:false:true terminal_history:true:false "+
		"terminal_list:true:false terminal_open:false:true terminal_read:true:false terminal_request_input:false:false "+
		"terminal_signal:false:true terminal_wait:true:false terminal_write:false:true workspace_diff:true:false workspace_undo:false:true")

	exec := func(command string) object { return c.call("terminal_exec", object{"command": command}) }
	equal(t, "a command", exec("echo $TOKEN; echo err >&2; exit 3").values("isError", "reason", "exit", "text"), "false|exited|3|[redacted:TOKEN]\nerr\n")
	equal(t, "a signal", exec("kill -9 $$").values("exit", "signal"), "<nil>|KILL")
	equal(t, "a refusal", exec("reboot").values("isError", "reason"), "true|refused")
	equal(t, "bounded output", len(exec("seq 100000").text("text")) <= 16384, true)
	equal(t, "a timeout", c.call("terminal_exec", object{"command": "sleep 300", "timeout_seconds": 0.1}).values("isError", "reason"), "true|timeout")

	slow := c.call("terminal_exec", object{"command": "until test -e go; do sleep .1; done; echo went", "wait_seconds": 0})
	equal(t, "a long command", slow.values("isError", "state"), "false|running")
	s.ssh("mia", "shop", "touch go").ok()
	equal(t, "its end", c.call("terminal_wait", object{"id": slow["id"]}).values("exit", "text"), "0|went\n")

	held := c.call("terminal_exec", object{"command": "terraform destroy", "wait_seconds": 0})
	equal(t, "a held command", held.values("isError", "state", "approval"), "true|held|"+s.request().text("id"))
	s.berth("approve", held.text("approval")).ok()
	equal(t, "the approved command", exec("terraform destroy").values("exit", "text"), "0|ran terraform\n")
	s.put("job", "#!/bin/sh\nkubectl delete ns a\n")
	held = exec("./job")
	equal(t, "held at the gate", held.values("state", "approval"), "running|"+s.request().text("id"))
	s.berth("deny", held.text("approval")).ok()
	equal(t, "denied at the gate", c.call("terminal_wait", object{"id": held["id"]}).values("exit"), "126")
	equal(t, "calls", s.calls(), "terraform destroy\n")

	task := c.call("tasks_run", object{"command": "echo listening; exec sleep 300", "name": "dev"})
	equal(t, "a task", c.call("terminal_wait", object{"id": task["id"], "for": "^listen"}).values("matched", "state"), "true|running")
	contains(t, c.call("terminal_list", object{}).values("sessions"), "name:dev")
	c.call("terminal_signal", object{"id": task["id"], "signal": "TERM"})
	equal(t, "its end", c.call("terminal_wait", object{"id": task["id"]}).values("signal"), "TERM")
	contains(t, c.call("terminal_history", object{"since": "1h"}).values("entries"), "command:seq 100000", "source:mcp")
	contains(t, c.call("terminal_history", object{"digest": true}).text("text"), "./job")
	equal(t, "a stale ID", c.call("terminal_close", object{"id": "none"}).values("isError"), "true")
	s.recorded("event", "session.close", "user", "coder", "session", task.text("id"))

	must(t, c.calls.Close())
	c.wait().ok()
}

func TestMCPTerminals(t *testing.T) {
	t.Parallel()
	s := serve(t, "workdir = \"api\"\n")
	s.ssh("coder", "shop", "mkdir -p tree/sub other; ln -s /tmp out").ok()
	s.ssh("coder", "shop", "berth mcp --workdir ..").fails(126, "outside the workdir")
	equal(t, "a root that is a link out", s.mcp("--workdir out").call("terminal_exec", object{"command": "pwd"}).values("reason"), "refused")
	c := s.mcp("--workdir tree")
	equal(t, "leaving it", c.call("terminal_exec", object{"command": "pwd", "cwd": "../other"}).values("reason"), "refused")

	visible := c.call("terminal_exec", object{"command": "pwd; read line; echo got $line", "cwd": "sub", "visible": true, "wait_seconds": 0})
	s.attach("mia", visible.text("id")).press("hello\r")
	contains(t, c.call("terminal_wait", object{"id": visible["id"]}).text("text"), "/workspace/api/tree/sub\n", "got hello")

	id := c.call("terminal_open", object{"cols": 100})["id"]
	next := c.call("terminal_write", object{"id": id, "text": "stty size; read -sp 'code? ' code; echo ${#code} long\n"})["next"]
	c.call("terminal_wait", object{"id": id, "for": `^code\? $`, "since": next})
	asked := c.call("terminal_request_input", object{"id": id, "prompt": "the code", "hidden": true, "wait_seconds": 0})
	run(t, withInput(s.command("answer", asked.text("approval")), "123456\n")).ok()
	contains(t, c.call("terminal_wait", object{"id": id, "for": `\d long`}).values("text", "notes"), "6 long", "hidden input · 6 characters")
	contains(t, c.call("terminal_read", object{"id": id, "screen": true}).text("text"), "24 100")
	equal(t, "closed", c.call("terminal_close", object{"id": id}).values("state", "reason"), "ended|closed")
	equal(t, "the answer is somewhere", strings.Contains(c.stdout.String(), "123456"), false)

	// Removing the user ends the server.
	s.reload(strings.Split(team, "[users.coder]")[0])
	s.recorded("event", "connection.close", "user", "coder", "reason", "revoked")
}
