package workspace

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/vault"
)

// maxDir is the longest path that Linux takes.
const maxDir = 4095

// Mode says who gets a session's output.
type Mode int

const (
	// Attended output goes to the client that asked; see Caller.Run.
	Attended Mode = iota
	// Opened is a terminal with no client, which stays until it ends.
	Opened
	// Background is a task, whose output goes to disk.
	Background
	// Captured is a command whose output is kept in memory, with or without a terminal.
	Captured
)

// Request asks for a session in the caller's workspace.
type Request struct {
	// Shell asks for a login shell, and SFTP for the file server. Otherwise the shell runs Command.
	Shell, SFTP bool
	Command     string
	// Env is what the door has accepted. It goes over the configured variables.
	Env      map[string]string
	Terminal *backend.Terminal

	Mode Mode
	Name string
	// Dir is relative to Subroot, and that to the user's workdir. Each must stay within the one before.
	Subroot, Dir string
	// Timeout is zero for the default.
	Timeout time.Duration
	// Patience shortens the wait for a person's approval, unless it is nil.
	Patience *time.Duration
	// Record keeps a terminal's output in the journal.
	Record bool
	// Door names the way in for the journal, if that is not plain SSH.
	Door string
	// EndsWithShell is for a Captured command that is not to wait for what it leaves in the background.
	EndsWithShell bool

	// fileTool puts a file tool in the place of the SFTP server, and changesFiles says that it is to write.
	fileTool, changesFiles bool
}

// plan is a request that has been checked against its user's bounds.
type plan struct {
	Request
	user identity.User
	info session.Info
	// dir is where it starts, as far as the text of the paths tells.
	dir string
	// open is its record for the trail.
	open audit.Record
	// readOnly is its policy's verdict on SFTP, and approved has the argument lists that a person has approved.
	readOnly bool
	approved [][]string
	// asked is set once it has used up an approval, and lifted if a checkpoint has taken the place of one.
	asked, lifted bool
	// script is set if its command gives the client's input to a shell.
	script *script
	// warnings are to stand beside the output of a session that has no client.
	warnings []string
	kit      vault.Kit
}

func (c *Caller) plan(request Request) (p plan, err error) {
	p.user, err = c.User()
	if err != nil {
		return p, err
	}
	cfg := c.core.Config()
	p.Request = request
	p.info = session.Info{ID: session.NewID(), Workspace: c.Workspace(), User: p.user.Name, Name: p.Name, Lasting: p.Mode != Attended}
	if p.Mode == Opened {
		p.Terminal = cmp.Or(p.Terminal, &backend.Terminal{})
	}
	switch badName := session.CheckName(p.Name); {
	case c.Workspace() == "":
		return p, problem.Failed("%v", errNoWorkspace)
	case strings.Contains(p.Dir+p.Subroot, "\x00"):
		return p, problem.Failed("a directory cannot hold a NUL byte")
	case badName != nil:
		return p, problem.Failed("%v", badName)
	case p.Record && !cfg.Workspace(c.Workspace()).Journal:
		return p, problem.Failed("recordings are part of the journal, and %s", journalIsOff(c.Workspace()))
	case p.SFTP:
		p.info.Kind, p.Command, p.Terminal = session.SFTP, "", nil
	case p.Mode == Background:
		p.info.Kind, p.info.Name, p.Terminal = session.Task, cmp.Or(p.Name, "task"), nil
	case p.Terminal == nil:
		p.info.Kind, p.info.EndsWithShell = session.Command, p.EndsWithShell && p.Mode == Captured
	case c.Restrictions().NoPTY:
		return p, problem.Refused("this key may not have a terminal; connect with ssh -T")
	default:
		p.info.Kind, p.info.Parks = session.Terminal, p.Shell && p.Mode == Attended
		p.info.Lasting = p.info.Lasting || p.info.Parks
	}
	if p.Terminal != nil && p.Mode != Attended {
		p.furnishTerminal()
	}
	p.open = c.Record("session.open", p.user.Role)
	p.open.Kind = p.info.Kind
	if !p.Shell && !p.SFTP {
		p.open.CommandHash = c.core.judge.Hash(p.Command)
	}
	if err := p.setTimeout(cfg.Agents); err != nil {
		return p, err
	}
	return p, p.setDir()
}

// MayStartIn returns what a request with this Subroot would be refused for, as far as that can be told without starting one.
func (c *Caller) MayStartIn(subroot string) error {
	_, err := c.plan(Request{Mode: Captured, Subroot: subroot})
	return err
}

// furnishTerminal stands in for the client that a terminal does not have yet.
func (p *plan) furnishTerminal() {
	size := p.Terminal.Size
	p.Terminal = &backend.Terminal{Size: backend.Size{Rows: cmp.Or(size.Rows, 24), Cols: cmp.Or(size.Cols, 80)}}
	env := map[string]string{"TERM": "xterm-256color"}
	maps.Copy(env, p.Env)
	p.Env = env
}

func (p *plan) setTimeout(agents config.Agents) error {
	usual, most, key := agents.Timeout, agents.MaxTimeout, "max_timeout"
	switch {
	case p.user.Role != identity.Agent:
		p.info.Timeout = p.Timeout
		return nil
	case p.Mode == Background:
		usual, most, key = agents.TaskTimeout, agents.TaskTimeout, "task_timeout"
	case p.SFTP, p.Mode == Opened, p.info.Parks: // terminals have limits of their own
		usual = 0
	}
	p.info.Timeout = cmp.Or(p.Timeout, usual)
	if p.info.Timeout > most {
		return problem.Failed("a timeout of %s is over the limit of %s (agents.%s); ask for less", p.Timeout, most, key)
	}
	return nil
}

// setDir refuses what the text of a path gives away. Only the container can tell where a link leads.
func (p *plan) setDir() error {
	bound := p.user.Workdir
	p.dir = cmp.Or(bound, identity.Home)
	for _, dir := range []*string{&p.Subroot, &p.Dir} {
		if *dir == "" {
			continue
		}
		*dir = identity.ResolveDir(p.dir, *dir)
		if len(*dir) > maxDir {
			return problem.Failed("the directory's path is over the limit of %d bytes; use a shorter one", maxDir)
		}
		if bound != "" && !names.Within(*dir, bound) {
			return outside(*dir, bound)
		}
		bound, p.dir = *dir, *dir
	}
	return nil
}

func outside(dir, bound string) error {
	return problem.Refused("%.200q leads outside the workdir %q; choose a directory within it", dir, bound)
}

// dirError explains a directory that the container could not enter.
func (p *plan) dirError(err *backend.DirError) error {
	switch {
	case err.Errno != 0:
		return problem.Failed("cannot start in %.200q: %v; choose a directory that is there", err.Dir, err.Errno)
	case err.Dir == p.Subroot:
		return outside(err.Dir, p.user.Workdir)
	}
	return outside(err.Dir, cmp.Or(p.Subroot, p.user.Workdir))
}

// text is what people are shown of the request.
func (p *plan) text() string {
	switch {
	case p.SFTP:
		return "(sftp)"
	case p.Shell && p.Terminal != nil:
		return "(a shell on a terminal)"
	case p.Shell:
		return "(a shell that reads standard input)"
	}
	return p.script.shown(p.Command)
}
