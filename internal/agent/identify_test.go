package agent

import (
	"cmp"
	"slices"
	"strings"
	"testing"
)

func TestIdentify(t *testing.T) {
	links := map[string]string{
		"agent": "/workspace/.local/share/cursor-agent/versions/2026.1/cursor-agent",
		"cc":    "/workspace/.local/share/claude/versions/2.1.0",
		"./x":   "/usr/lib/node_modules/@openai/codex/bin/codex.js",
	}
	resolve := func(path string) string { return cmp.Or(links[path], path) }
	for text, want := range map[string]string{
		"/usr/bin/aider": "aider", "python3.12 -u -m aider": "aider", "node --no-warnings /x/aider run": "aider", "bun run aider": "aider",
		"sh ./aider": "aider", "agent -p": "cursor-agent", "cc": "claude", "node ./x": "codex", "kiro-cli-chat": "kiro-cli",
		"/workspace/.claude/remote/ccd-cli/2.1.0 -p": "claude", "node /x/@anthropic-ai/claude-code/cli.js": "claude",
		"man aider": "", "sh -c aider": "", "python3 test.py aider": "", "aider-lint": "", "/opt/monitor/agent": "",
		"cat /workspace/.claude/remote/ccd-cli/2.1.0": "", "/x/codex-demo/target/x86_64-unknown-linux-gnu/debug/app": "",
		"/x/codex-x86_64-unknown-linux-musl": "codex",
	} {
		args := strings.Fields(text)
		file := resolve(args[0])
		if !strings.Contains(file, "/") {
			file = "/usr/bin/" + file
		}
		if got := Identify(file, args, resolve, func(name string) bool { return slices.Contains(Names(), name) }); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
		if got := Identify(file, args, resolve, func(string) bool { return false }); got != "" {
			t.Errorf("%s, with no agent_programs: got %q", text, got)
		}
	}
}
