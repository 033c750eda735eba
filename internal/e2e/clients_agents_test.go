//go:build clients

package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"net"
	"path/filepath"
	"strings"
	"testing"
)

// A realAgent is a coding agent's own program. It only ever runs in a workspace, where it reaches nothing but the test's servers.
type realAgent struct {
	name string
	// start is shell text that has it work for the model at $MODEL until that stops.
	start string
	// addServer is shell text that gives it the MCP server whose command is in "$@".
	addServer string
	shell     func(command string) step
}

var realAgents = []realAgent{
	{
		name:      "claude",
		start:     `ANTHROPIC_BASE_URL=$MODEL ANTHROPIC_API_KEY=none claude -p go --dangerously-skip-permissions`,
		addServer: `claude mcp add shop -- "$@"`,
		shell:     func(command string) step { return step{"Bash", object{"command": command}} },
	},
	{
		name: "codex",
		start: `KEY=none codex exec --skip-git-repo-check -m stand-in -c model_provider=test ` +
			`-c "model_providers.test={name='test', env_key='KEY', base_url='$MODEL/v1'}" go`,
		addServer: `codex mcp add shop -- "$@" && echo 'default_tools_approval_mode = "approve"' >>~/.codex/config.toml`,
		shell: func(command string) step {
			return step{"exec_command", object{"cmd": command, "yield_time_ms": 30_000}}
		},
	},
	{
		name: "opencode",
		start: `ANTHROPIC_API_KEY=none OPENCODE_CONFIG_CONTENT='{"provider": {"anthropic": {"options": {"baseURL": "{env:MODEL}/v1"}}}}' ` +
			`opencode run -m anthropic/claude-sonnet-4-5 go`,
		addServer: `python3 -c 'import json, sys; print(json.dumps({"mcp": {"shop": {"type": "local", "command": sys.argv[1:]}}}))' "$@" >opencode.json`,
		shell:     func(command string) step { return step{"bash", object{"command": command, "description": "a step"}} },
	},
}

// withAgents is the keys of a workspace that has the agents' programs, and reaches a model and other ports of the host's loopback.
func withAgents(t *testing.T, m *model, ports ...string) string {
	programs, err := filepath.Abs("../../bin/clients/agents")
	must(t, err)
	_, port, _ := net.SplitHostPort(m.Listener.Addr().String())
	hosts := []string{"host.berth.internal:" + port}
	for _, port := range ports {
		hosts = append(hosts, "host.berth.internal:"+port)
	}
	allowed, _ := json.Marshal(hosts)
	return fmt.Sprintf(`network = "allowlist"
allow_hosts = %s
mounts = [{ host = %q, at = "/opt/agents", read_only = true }]
env.PATH = "/workspace/bin:/opt/agents/node_modules/.bin:/usr/bin:/bin"
env.MODEL = "http://%s"
env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = "1"
env.ENABLE_TOOL_SEARCH = "false"
env.OPENCODE_DISABLE_MODELS_FETCH = "1"
`, allowed, programs, hosts[0])
}

func TestClientAgentsInsideAWorkspace(t *testing.T) {
	for _, agent := range realAgents {
		t.Run(agent.name, func(t *testing.T) {
			m := newModel(t)
			config := "[workspaces.shop]\njournal = true\nagent_programs = { " + agent.name + " = \"strict\" }\n" + withAgents(t, m)
			s := serve(t, config+"[agents]\napproval_wait = \"0s\"\n").installStandIns()
			s.ssh("mia", "shop", "/bin/rm bin/rm bin/curl; git init -q shop").ok()
			s.put(".bashrc", "alias ll='ls -l'\nup() { cd ..; }\n") // with which the programs' snapshots do more
			work := func() *process { return launch(t, s.client("mia", "shop", "cd shop; "+agent.start)) }
			const command = `deploy "it's" >made; cat made; exit 3`

			m.plan(agent.shell(command), agent.shell(command))
			work().waitLong().ok()
			contains(t, m.heard()[1], "no answer yet")
			equal(t, "requests", len(having(s.trail(), "event", "approval.requested")), 1)
			equal(t, "the request", s.request().values("command", "program"), command+"|"+agent.name)
			s.berth("approve", s.request().text("id")).ok()
			m.plan(agent.shell(command))
			work().waitLong().ok()
			contains(t, m.heard()[0], "ran deploy")
			entries := having(s.ssh("mia", "shop", "berth history --json").objects(), "program", agent.name)
			for _, entry := range entries {
				equal(t, "a command in the journal", entry.text("command"), command)
			}
			equal(t, "its exit code", entries[len(entries)-1].values("exit"), "3")
			contains(t, s.ssh("mia", "shop", "berth undo --path shop/made").ok(), command, "exit 3")
			equal(t, "its file after the undo", s.exists(s.home("shop")+"/shop/made"), false)

			s.reload(team + config)
			m.plan(agent.shell("deploy again"), agent.shell("terraform destroy"))
			p := work()
			s.berth("approve", s.request().text("id")).ok()
			s.berth("deny", s.request().text("id"), "--reason", "ask me on Monday").ok()
			p.waitLong().ok()
			contains(t, m.heard()[0], "the command now runs", "ran deploy")
			contains(t, m.heard()[1], "says: ask me on Monday")
			equal(t, "calls", s.calls(), "deploy it's\ndeploy again\n")
			equal(t, "requests in all", len(having(s.trail(), "event", "approval.requested")), 3)
		})
	}
}

func TestClientAgentsOverMCP(t *testing.T) {
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 16, 16))))
	for _, agent := range realAgents {
		t.Run(agent.name, func(t *testing.T) {
			m := newModel(t)
			s := serve(t, withStandIns).installStandIns()
			_, port, _ := net.SplitHostPort(s.address)
			s.reload(team + withStandIns + "[workspaces.laptop]\n" + withAgents(t, m, port))
			s.put("shot.png", picture.String())
			hostKey := strings.SplitN(readFile(t, s.state+"/known_hosts"), " ", 2)[1]
			for name, text := range map[string]string{"key": readFile(t, s.path("coder")), "known_hosts": "* " + hostKey} {
				run(t, withInput(s.client("ada", "laptop", "umask 077; cat >"+name), text)).ok()
			}
			s.ssh("ada", "laptop", "set -- ssh -F none -i ~/key -o UserKnownHostsFile=~/known_hosts -p "+port+" shop@host.berth.internal berth mcp; "+agent.addServer).ok()

			m.plan(
				step{"file_write", object{"path": "src/a.txt", "content": "one '$two'\n"}},
				step{"file_edit", object{"path": "src/a.txt", "old": "one", "new": "three"}},
				step{"file_read", object{"path": "src/a.txt"}},
				step{"file_search", object{"pattern": "thr.e", "glob": "*.txt"}},
				step{"terminal_exec", object{"command": `printf 'old text\rnew text\n'; exit 3`}},
				step{"terminal_exec", object{"command": "terraform destroy"}},
				step{"file_read", object{"path": "shot.png"}},
				step{"workspace_undo", object{}},
			)
			launch(t, s.client("ada", "laptop", agent.start)).waitLong().ok()
			heard := m.heard()
			contains(t, heard[2], "three '$two'")
			contains(t, heard[3], "src/a.txt")
			contains(t, heard[4], `\"exit\":3`, `\"text\":\"new text`)
			contains(t, heard[5], s.request().text("id"))
			contains(t, heard[6], base64.StdEncoding.EncodeToString(picture.Bytes()[:12]))
			equal(t, "the file after the undo", readFile(t, s.home("shop")+"/src/a.txt"), "one '$two'\n")
			equal(t, "calls", s.calls(), "")
		})
	}
}
