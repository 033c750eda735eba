package checkpoint

import (
	"path"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/snapshot"
)

// caches can be fetched or built again. docs/checkpoints.md lists them, and agentState too.
var caches = []string{
	".cache", ".npm", ".cargo/registry", ".cargo/git", "go/pkg/mod", ".gradle/caches", ".bun/install/cache", ".local/share/pnpm/store",
	".vscode-server", ".vscode-server-insiders", ".vscodium-server", ".cursor-server", ".windsurf-server", ".zed_server",
}

// agentState is where agents' programs keep their conversations, and shells their histories. It changes with every command, and is nobody's work.
var agentState = []string{
	".claude", ".claude.json*", ".codex", ".gemini", ".qwen", ".copilot", ".factory", ".cline", ".crush",
	".aider", ".aider.*.history*", ".aider.input.history", ".aider.tags.cache*", ".cursor/chats", ".cursor/projects",
	".local/share/opencode", ".local/state/opencode", ".local/share/goose", ".local/state/goose", ".local/share/amp",
	".local/share/crush", ".local/share/kiro-cli",
	".*_history", ".lesshst", ".viminfo", ".local/share/fish/fish_history",
}

// matches reports whether a path is one that a pattern names. In a pattern, * stays within one name.
func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if !strings.ContainsAny(pattern, `*?[\`) {
			return pattern == name
		}
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func (s Settings) excludes(path string) bool {
	return slices.Contains(caches, path) || matches(s.Exclude, path)
}

// within reports whether path is dir or lies below it.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return dir == "" || ok && (rest == "" || rest[0] == '/')
}

// scopeOf takes in paths, or with none everything. It takes in the agents' own state only where one of paths names that.
func scopeOf(paths []string) snapshot.Scope {
	if len(paths) == 0 {
		paths = []string{""}
	}
	return func(path string) snapshot.Reach {
		reach := snapshot.Outside
		for _, named := range paths {
			switch {
			case within(path, named) && (inAgentState(named) || !inAgentState(path)):
				return snapshot.Inside
			case within(named, path):
				reach = snapshot.Above
			}
		}
		return reach
	}
}

func inAgentState(name string) bool {
	for ; strings.HasPrefix(name, ".") && name != "."; name = path.Dir(name) {
		if matches(agentState, name) {
			return true
		}
	}
	return false
}
