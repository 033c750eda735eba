package judge

import (
	"github.com/berth-ssh/berth/policy/internal/rules"
	"github.com/berth-ssh/berth/policy/internal/shell"
)

// None is the index of no command.
const None = -1

// A Report is what a request would do.
type Report struct {
	// Commands are in the order met, so each follows the one that starts it.
	Commands []Command
	Findings []Finding
	// Redirects means that it opens a file or a connection that is no program's
	// own business: by a redirection, or as a wrapper's log.
	Redirects bool

	walker *shell.Walker
}

// A Finding is a rule's objection, with the index of the command that it is
// about, or None.
type Finding struct {
	rules.Finding
	Command int
}

// A Command is one start of a program or a builtin. Its words may hold gaps.
type Command struct {
	Args  []string
	Dir   string
	Place shell.Place
	// Parent is the index of the command that starts it, or None.
	Parent int
	Role   Role
	// Remote means that it runs on another machine or in another container.
	Remote bool
	// Altered means that the text has set a variable such as PATH for it.
	Altered bool
}

// A Role is what a command is to those that it starts.
type Role int

// The roles.
const (
	Worker      Role = iota // it has work of its own, as find and ssh have
	Wrapper                 // it only starts them, as env and sh -c do
	Runner                  // it finds one in a package or a project, as npx does
	Interpreter             // the one that it starts is its module or script
)

// Pattern returns the pattern for the arguments that a command's word becomes.
func (r *Report) Pattern(word string) string {
	if r.walker == nil {
		return new(shell.Walker).Pattern(word)
	}
	return r.walker.Pattern(word)
}

// record adds a command, and returns its index.
func (j *judge) record(c shell.Command) int {
	if j.muted {
		return j.current
	}
	j.Commands = append(j.Commands, Command{
		Args: c.Args, Dir: c.Dir, Place: c.Place, Parent: j.current, Remote: j.remote > 0, Altered: j.altered(),
	})
	return len(j.Commands) - 1
}

// cast gives the present command its role.
func (j *judge) cast(role Role) {
	if !j.muted && j.current != None {
		j.Commands[j.current].Role = role
	}
}

func (j *judge) altered() bool {
	if !j.Listed || j.walker == nil {
		return false
	}
	for _, name := range j.rules.Listing.Settings {
		if value, ok := j.walker.Assigned(name); ok && (name == "PATH" || value != "" && !j.rules.Listing.Inert.Matches(value)) {
			return true
		}
	}
	return false
}
