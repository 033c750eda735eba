package local

import (
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/backend"
)

// exec is a backend.Exec.
type exec struct{ *container.Exec }

func (e exec) Program() backend.Program {
	return backend.Program{Path: e.Path, Args: e.Args, Dir: e.Dir, Berth: e.Path == container.Helper}
}

func (e exec) Starters() iter.Seq[backend.Starter] {
	return func(yield func(backend.Starter) bool) {
		for s := range e.Exec.Starters() {
			if !yield(backend.Starter(s)) {
				return
			}
		}
	}
}

func (e exec) AfterExit(f func(*backend.Exit)) error {
	return e.Exec.AfterExit(func(exit *container.Exit) {
		if exit == nil {
			f(nil)
		} else {
			f(new(translateExit(*exit)))
		}
	})
}

func (e exec) Hold() (context.Context, func(), error) {
	held, release, err := e.Exec.Hold()
	if err != nil {
		return nil, nil, translate(err)
	}
	ctx, end := context.WithCancelCause(context.Background())
	context.AfterFunc(held, func() { end(translate(context.Cause(held))) })
	return ctx, release, nil
}

// Serve speaks to the script at container.Helper.
func (e exec) Serve(ctx context.Context, run func(stdout, stderr io.Writer) int) {
	pipes, err := e.Exec.Serve()
	if err != nil { // the exec has failed
		return
	}
	stdout, stderr := pipes[0], pipes[1]
	defer stderr.Close()
	deadline, _ := ctx.Deadline()
	_ = stdout.SetWriteDeadline(deadline)
	_ = stderr.SetWriteDeadline(deadline)
	code := run(stdout, stderr)
	stdout.Close()
	fmt.Fprintln(stderr, "exit", code)
}
