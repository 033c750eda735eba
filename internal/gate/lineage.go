package gate

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/backend"
)

// Origin says who starts a program.
type Origin int

// For any origin but Other, the program is judged as if it were an exec request.
const (
	Other Origin = iota
	// Terminal is a terminal's own shell, or an interactive one within it.
	Terminal
	// Agent is an agent's program, or a shell to which it sends commands.
	Agent
	// AgentText is a shell to which an agent's program gave its commands with -c.
	AgentText
)

// OriginOf walks up from the program that makes an exec, for as long as it finds shells that run no script.
func OriginOf(starters iter.Seq[backend.Starter], agents []string) Origin {
	// nearest is what the program that makes the exec reads. Text given with -c was judged when its shell started.
	nearest := script
	for s := range starters {
		if s.Marked || AgentProgram(s.Args, func(name string) bool { return slices.Contains(agents, name) }) != "" {
			if nearest == text {
				return AgentText
			}
			return Agent
		}
		reads := shellReads(s.Args)
		if reads == script {
			return Other
		}
		if nearest == script {
			nearest = reads
		}
		if s.Leader && nearest == input {
			return Terminal
		}
	}
	return Other
}

// source is where a shell takes its commands from.
type source int

const (
	script source = iota // also for a program that is no shell
	text
	input
)

func isShell(name string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "fish", "csh", "tcsh", "nu"}, name)
}

func programName(arg string) string { return strings.TrimPrefix(path.Base(arg), "-") }

func shellReads(args []string) source {
	if len(args) == 0 || !isShell(programName(args[0])) {
		return script
	}
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--rcfile", arg == "--init-file", slices.Contains([]string{"-o", "+o", "-O", "+O"}, arg):
			i++
		case strings.HasPrefix(arg, "--"), arg == "-":
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+"):
			return script
		case strings.Contains(arg, "c"):
			return text
		case strings.Contains(arg, "s"):
			return input
		case strings.HasSuffix(arg, "o"): // as in -euo pipefail
			i++
		}
	}
	return input
}

// AgentProgram returns the name of the agent that these arguments start, or "". It may be
// the program, or the script or module that an interpreter is given.
func AgentProgram(args []string, isAgent func(name string) bool) string {
	if len(args) == 0 {
		return ""
	}
	name := programName(args[0])
	if isAgent(name) {
		return name
	}
	if !slices.Contains([]string{"node", "nodejs", "bun", "deno", "python", "ruby", "perl"}, strings.TrimRight(name, "0123456789.")) &&
		(!isShell(name) || shellReads(args) != script) {
		return ""
	}
	for _, arg := range args[1:] {
		if !strings.HasPrefix(arg, "-") && arg != "run" {
			name = path.Base(arg)
			if isAgent(name) {
				return name
			}
			break
		}
	}
	return ""
}
