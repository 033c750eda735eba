package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/shell"
)

// Tools says which programs are judged by the words that they are given, for
// want of a rule about each of their commands.
type Tools struct {
	// Local lists the programs that work on the workspace alone. Like those that
	// the data describes, they are judged only by the rules that name them.
	Local map[string]*Words
	// Remote lists the clients of services. They are judged by their words,
	// wherever they lie, and even if the data describes them.
	Remote Words
	// Installed has the paths of programs that came from a package. A program
	// anywhere else is the project's own.
	Installed List
	// Live has the arguments which show that a project's own program is aimed at
	// a real service.
	Live List
	// Modules lists the tools that python -m starts. Any other module is the
	// project's own, whatever program shares its name.
	Modules Words
	// Hosts lists the debuggers and profilers, which run the script or module that
	// follows among their arguments in their own process.
	Hosts Words
	// Setups lists the commands that print settings for a shell to evaluate.
	Setups []List
}

// spokenSQL is the language of an argument that may be a statement, or prose.
const spokenSQL = "spoken"

// MatchTool calls found if the words of a command say that it destroys
// something. If the data describes the program, p is that description. It returns
// how many bytes it read as code, which is slow.
func (s *Set) MatchTool(p *Program, c shell.Command, found func(Finding)) (read int) {
	name, args := BaseName(c.Args[0]), c.Args[1:]
	client := s.Tools.Remote.Has(s.Usual(name))
	if !client && (p != nil || s.Tools.local(name)) {
		return 0
	}
	// What follows -- is another program's, or data.
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	own := !client && !s.Tools.installed(c)
	if own && !slices.ContainsFunc(args, s.Tools.live) {
		return 0
	}
	var findings []Finding
	if s.verbs.destroys(name, args, own) {
		findings = append(findings, s.Finding(DestructiveVerb))
	}
	for _, text := range s.verbs.statements(args, c.Stdin) {
		read += len(text)
		s.MatchCode(spokenSQL, text, func(f Finding) { findings = append(findings, f) })
	}
	if len(findings) > 0 && !s.verbs.rehearses(args) {
		found(findings[0])
	}
	return read
}

func (t *Tools) local(name string) bool {
	// The gate sees jest as jest.js.
	stem := strings.TrimSuffix(name, path.Ext(name))
	for _, kind := range t.Local {
		if kind.exact[stem] || kind.Has(name) {
			return true
		}
	}
	return false
}

func (t *Tools) installed(c shell.Command) bool {
	program := c.Args[0]
	return !strings.Contains(program, "/") || t.Installed.Matches(program) || t.Installed.Matches(shell.Resolve(c.Dir, program))
}

func (t *Tools) live(arg string) bool {
	if strings.HasPrefix(arg, "-") {
		if _, value, ok := strings.Cut(arg, "="); ok {
			arg = value
		}
	}
	return t.Live.Matches(arg) || strings.Contains(arg, "://") && !parseAddress(arg).loopback()
}

// Hosted returns the script or module that a debugger or profiler runs, with its
// arguments, or nil.
func (t *Tools) Hosted(args []string) []string {
	if !t.Hosts.Has(BaseName(args[0])) {
		return nil
	}
	for i := 1; i < len(args); i++ {
		if args[i-1] == "-m" || strings.HasSuffix(args[i], ".py") {
			return args[i:]
		}
	}
	return nil
}

// PrintsSetup reports whether a command prints settings for a shell to evaluate.
func (s *Set) PrintsSetup(args []string) bool {
	const longest = 8
	words := slices.Concat([]string{BaseName(args[0])}, args[1:min(len(args), longest)])
	return slices.ContainsFunc(s.Tools.Setups, func(setup List) bool { return setup.Leads(words) })
}
