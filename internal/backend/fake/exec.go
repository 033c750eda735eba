package fake

import (
	"context"
	"crypto/rand"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/backend"
)

// Verdict is the gate's answer to an exec.
type Verdict struct {
	Allowed bool
	// Code is the exit code of one that was refused or served, and Output what was written for it.
	Code   int
	Output string
}

// Exec has the program start another, and returns when the gate has answered.
func (p *Program) Exec(args ...string) Verdict {
	x := &exec{verdict: make(chan Verdict, 1), program: p, args: args, caller: rand.Text()}
	var judge func(backend.Exec)
	p.c.b.locked(func() { judge = p.judge })
	judge(x)
	return <-x.verdict
}

// exec is a backend.Exec of a new child of a program's first process.
type exec struct {
	verdict chan Verdict
	program *Program
	args    []string
	caller  string
	output  strings.Builder
}

func (x *exec) Program() backend.Program {
	return backend.Program{Path: "/usr/bin/" + x.args[0], Args: x.args, Dir: "/workspace", Berth: x.args[0] == "berth"}
}

func (x *exec) Starters() iter.Seq[backend.Starter] {
	shell := []string{"bash"}
	return slices.Values([]backend.Starter{{ID: x.caller, Args: shell}, {ID: x.program.ID, Args: shell, Leader: x.program.Terminal != nil}})
}

func (x *exec) Caller() (string, error)  { return x.caller, nil }
func (*exec) List(string) []string       { return nil }
func (*exec) Resolve(path string) string { return path }
func (*exec) Marks() ([]string, error)   { return nil, nil }
func (x *exec) Allow()                   { x.verdict <- Verdict{Allowed: true, Output: x.output.String()} }
func (x *exec) Refuse(code int)          { x.verdict <- Verdict{Code: code, Output: x.output.String()} }

// Mark counts only for Activity.
func (x *exec) Mark(string) error {
	x.program.c.b.locked(func() { x.program.marked = true })
	return nil
}

func (x *exec) AfterExit(f func(*backend.Exit)) error {
	context.AfterFunc(x.program.tree, func() { f(nil) })
	return nil
}

func (x *exec) Say(line string) (delivered bool) {
	x.output.WriteString(line + "\n")
	return true
}

func (x *exec) Hold() (context.Context, func(), error) { return x.program.tree, func() {}, nil }

func (x *exec) Serve(_ context.Context, run func(stdout, stderr io.Writer) int) {
	x.Refuse(run(&x.output, &x.output))
}
