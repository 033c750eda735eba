package fake

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
)

// maxUnread is how many writes a program gets ahead of its reader.
const maxUnread = 64

// Program is a started command, as a test sees it. It understands `echo TEXT`, `write FILE TEXT`, `printf TEXT >FILE`,
// `cat FILE`, `rm ... FILE` and `exit CODE`, joined by "; ". After anything else it runs until the test or a signal ends it.
type Program struct {
	backend.Command
	c      *Container
	unread chan string
	// first ends with its first process, and tree with its last.
	first, tree       context.Context
	endFirst, endTree context.CancelFunc

	// The backend's mutex guards the rest.
	exit    backend.Exit
	effort  backend.Effort
	marked  bool
	typed   string
	reader  string
	signals []syscall.Signal
	size    backend.Size
	judge   func(backend.Exec)
	// note and files are what was handed over. closed is set once a daemon is done with them.
	note   []byte
	files  []*os.File
	closed bool
}

func (c *Container) launch(command backend.Command) *Program {
	p := &Program{Command: command, c: c, unread: make(chan string, maxUnread), effort: backend.Effort{Known: true}}
	p.tree, p.endTree = context.WithCancel(c.life)
	p.first, p.endFirst = context.WithCancel(p.tree)
	c.b.locked(func() { c.programs = append(c.programs, p) })
	for statement := range strings.SplitSeq(command.Text, "; ") {
		switch verb, rest, _ := strings.Cut(statement, " "); verb {
		case "echo":
			p.Print(rest + "\n")
		case "write":
			file, text, _ := strings.Cut(rest, " ")
			p.Write(file, text)
		case "printf":
			text, file, _ := strings.Cut(rest, " >")
			p.Write(file, text)
		case "cat":
			text, err := os.ReadFile(filepath.Join(c.b.dir.Home(c.name), filepath.Clean("/"+rest)))
			if err != nil {
				p.Exit(1)
			}
			p.Print(string(text))
		case "rm":
			_ = os.RemoveAll(filepath.Join(c.b.dir.Home(c.name), filepath.Clean("/"+rest[strings.LastIndex(rest, " ")+1:])))
		case "exit":
			code, _ := strconv.Atoi(rest)
			p.Exit(code)
		default:
			return p
		}
	}
	p.Exit(0)
	return p
}

// GiveTerminalTo has another program read its terminal from now on.
func (p *Program) GiveTerminalTo(name string) { p.c.b.locked(func() { p.reader = name }) }

// Print writes to its output.
func (p *Program) Print(text string) { p.unread <- text }

// Exit ends all of it.
func (p *Program) Exit(code int) {
	p.Daemonize(code)
	p.endTree()
}

// Daemonize ends its first process, and leaves others running.
func (p *Program) Daemonize(code int) { p.finish(backend.Exit{Code: code}) }

func (p *Program) finish(exit backend.Exit) {
	p.c.b.mu.Lock()
	defer p.c.b.mu.Unlock()
	if p.first.Err() == nil {
		p.exit = exit
		p.endFirst()
	}
}

// Alive reports whether any process of it is left.
func (p *Program) Alive() bool { return p.tree.Err() == nil }

// Typed is all that its terminal was sent.
func (p *Program) Typed() string {
	p.c.b.mu.Lock()
	defer p.c.b.mu.Unlock()
	return p.typed
}

// Signals are those that it was sent, and has ignored.
func (p *Program) Signals() []syscall.Signal {
	p.c.b.mu.Lock()
	defer p.c.b.mu.Unlock()
	return slices.Clone(p.signals)
}

// Size is what its terminal was last resized to.
func (p *Program) Size() backend.Size {
	p.c.b.mu.Lock()
	defer p.c.b.mu.Unlock()
	return p.size
}

// kept reports whether the next daemon hears of it.
func (p *Program) kept() bool {
	p.c.b.mu.Lock()
	defer p.c.b.mu.Unlock()
	return p.Alive() || !p.closed
}

// Write has the program write a file of its workspace, which takes it a second.
func (p *Program) Write(file, text string) {
	path := filepath.Join(p.c.b.dir.Home(p.c.name), filepath.Clean("/"+file))
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		panic(err)
	}
	p.Compute(time.Second)
	p.c.b.locked(func() { p.effort.Written++ })
}

// Compute has the program use the processor.
func (p *Program) Compute(d time.Duration) { p.c.b.locked(func() { p.effort.CPU += d }) }
