package gate

import (
	"iter"
	"slices"

	"github.com/berth-ssh/berth/internal/agent"
	"github.com/berth-ssh/berth/internal/backend"
)

// Origin says who starts a program.
type Origin int

// For any origin but Other, the program is judged as if it were an exec request.
const (
	Other Origin = iota
	// Terminal is a terminal's own shell, or an interactive one within it.
	Terminal
	// Agent is an agent's program itself.
	Agent
	// AgentShell is a shell to whose input an agent's program sends commands.
	AgentShell
	// AgentText is a shell to which an agent's program gave its commands with -c.
	AgentText
)

// underAgent is the origin of an exec below an agent's program, by what the program that makes it reads.
var underAgent = map[agent.Source]Origin{agent.Script: Agent, agent.Input: AgentShell, agent.Text: AgentText}

// OriginOf walks up from the program that makes an exec, for as long as it finds shells that run no script.
func OriginOf(starters iter.Seq[backend.Starter], agents []string) Origin {
	// nearest is what the program that makes the exec reads. Text given with -c was judged when its shell started.
	nearest := agent.Script
	isAgent := func(name string) bool { return slices.Contains(agents, name) }
	for s := range starters {
		if s.Marked || agent.Identify(s.File, s.Args, func(script string) string { return script }, isAgent) != "" {
			return underAgent[nearest]
		}
		reads, _ := agent.ShellReads(s.Args)
		if reads == agent.Script {
			return Other
		}
		if nearest == agent.Script {
			nearest = reads
		}
		if s.Leader && nearest == agent.Input {
			return Terminal
		}
	}
	return Other
}

// readsInput reports whether the program that makes an exec is a shell that takes its commands from its input.
func readsInput(starters iter.Seq[backend.Starter]) bool {
	for s := range starters {
		reads, _ := agent.ShellReads(s.Args)
		return reads == agent.Input
	}
	return false
}
