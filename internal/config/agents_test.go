package config

import (
	"strings"
	"testing"
	"time"
)

func TestWhatCannotWorkIsRefusedWithItsLine(t *testing.T) {
	t.Setenv("BERTH_TEST_SHORT", "hunter2")
	for text, want := range map[string]string{
		"[policies.ci]\nallow = [\n  \"go test\",\n  \"ls | wc\",\n]":                   ":4: policies.ci.allow",
		"[policies.ci]\n\nallow = [\"git push --force\"]":                               ":3: policies.ci.allow",
		"[policies.ci]\nblock = [\"\"]":                                                 ":2: policies.ci.block",
		"[policies.ci]\nfamilies = { power = \"allow\" }":                               ":2: policies.ci.families.power",
		"[policies.ci]\nfamilies = { tunel = \"ask\" }":                                 "tunnel",
		"[policies.ci]\nextends = \"lax\"":                                              `:2: policies.ci.extends: "lax" is not available`,
		"[policies.a]\nextends = \"b\"\n[policies.b]\nextends = \"a\"":                  "extends itself",
		"[policies.strict]":                                                             "built in",
		"[defaults]\nagent_programs = { claude = \"lax\" }":                             ":2: defaults.agent_programs.claude",
		"[defaults]\nagent_programs = { \"/bin/claude\" = \"strict\" }":                 "without a directory",
		"[defaults]\nsecrets = { A = \"hunter2-in-the-file\" }":                         "say where the secret is",
		"[defaults]\nsecrets = { A = { env = \"BERTH_TEST_SHORT\" } }":                  "too short",
		"[defaults]\nsecrets = { A = { env = \"BERTH_TEST_UNSET\" } }":                  "is not set",
		"[defaults]\nsecrets = { A = { file = \"none\" } }":                             "no such file",
		"[agents]\nnotify = \"notify-send berth\"":                                      "list the words",
		"[agents]\ntimeout = \"2h\"\nmax_timeout = \"1h\"":                              ":3: agents.max_timeout",
		"[terminals]\nscrollback = \"1GiB\"":                                            "above the most",
		"[users.a]\nrole = \"agent\"\nworkdir = \"../etc\"":                             "within /workspace",
		"[users.a]\nrole = \"agent\"\npolicy = \"ci\"\n[policies.c1]\nsftp = \"block\"": `use "c1" or`,
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAgentsSettings(t *testing.T) {
	c := mustLoad(t, `[agents]
max_timeout = "10m"
[policies.a]
extends = "Z"
[policies.z]
extends = "strict"
allow = ["go test"]
[defaults]
agent_programs = { bot = "a" }
[workspaces.free]
agent_programs = {}
`)
	programs := c.Workspace("shop").AgentPrograms
	if programs["bot"] != "a" || programs["claude"] != "guarded" || len(c.Workspace("free").AgentPrograms) != 0 || c.Agents.Timeout != 10*time.Minute {
		t.Errorf("%v, %+v", programs, c.Agents)
	}
	if a := c.Policies["a"]; a.Check("go test ./...").Verdict != "allow" || a.Check("ls").Verdict != "ask" {
		t.Error("a does not extend z")
	}
}
