package backend

import (
	"context"
	"io"
	"iter"
)

// Gate answers the execs of one Process.
type Gate struct {
	// Judge is called with each exec, one at a time.
	Judge func(Exec)
	// A backend that is far from its processes may spare Judge those that a Screen made of Brief lets pass. It tells Passed of them.
	Brief  func() []byte
	Passed func(Passed)
}

// Screen reports whether an exec may start with nobody asked and nothing recorded. It does not answer the exec. It takes one at a time.
type Screen func(Exec) (passes, underProgram bool)

// Passed counts the execs that a Screen has let pass: under an agent's program, and others.
type Passed struct{ UnderProgram, Others int }

// Exec is a program that a process wants to start. The process waits until
// exactly one of Allow, Refuse and Serve is called, from any goroutine.
type Exec interface {
	Program() Program
	// Caller returns an ID that is equal for the execs of one process, and only for those.
	Caller() (string, error)
	// Starters yields the program that makes the exec, then the one that started that, and so on.
	Starters() iter.Seq[Starter]
	// List returns the names in a directory, as the process sees it.
	List(dir string) []string
	// Resolve returns where a path of the process's leads, once its links are followed. It is "" if nothing is there.
	Resolve(path string) string
	// Marks returns the labels on the process, oldest first.
	Marks() ([]string, error)
	// Mark puts a label on the process and on all that descend from it from now on, under whichever daemon.
	Mark(label string) error
	// AfterExit has f called when the process or its container has ended. Call it before the answer.
	// f gets nil if there is no telling how it ended.
	AfterExit(f func(*Exit)) error

	// Say writes a line to the process's standard error, and reports whether that leads to the session's client.
	Say(line string) (delivered bool)
	// Hold is for an exec that will wait long. The context ends when the process has gone, or with the
	// cause ErrInterrupted or ErrStopped. Call release before the answer. The error can be a *LimitError.
	Hold() (ctx context.Context, release func(), err error)

	Allow()
	// Refuse ends the process with an exit code, as if the program had run.
	Refuse(code int)
	// Serve answers the `berth` command with what run prints and returns. Writes fail at ctx's deadline.
	Serve(ctx context.Context, run func(stdout, stderr io.Writer) (code int))
}

// Program is what an Exec is about.
type Program struct {
	// Path is as the process gave it. A search of PATH asks once for each directory.
	Path string
	Args []string
	Dir  string
	// Berth is set for the workspace's `berth` command, which needs Serve.
	Berth bool
}

// Starter is a running program that had a part in an Exec.
type Starter struct {
	// ID is what Caller returns for its own execs.
	ID   string
	Args []string
	// Leader is set for a terminal's first process, and Marked for one that Mark was called for.
	Leader, Marked bool
	// File is where its program really is.
	File string
}
