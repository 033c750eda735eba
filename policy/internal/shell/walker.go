// Package shell follows shell text as bash would run it, without running it,
// and reports each program that it may start. It knows the language and its
// builtins, and nothing about any other program.
//
// Every branch is taken. Variables, functions, the working directory and the
// contents of pipes are followed as far as the text reveals them.
package shell

import "mvdan.cc/sh/v3/syntax"

// A Command is one start of a program. Any of its strings may hold gaps.
type Command struct {
	Args  []string // never empty
	Dir   string
	Stdin string // what it can read
	// Connected means that its output goes to a raw network connection.
	Connected bool
	// Place is the same for two commands only if they are written at the same
	// place in the text, as in a loop.
	Place Place
}

// A Place is where a command stands in the text.
type Place struct{ call *syntax.CallExpr }

// An Event is something that only the shape of the text shows.
type Event int

// The events of a walk.
const (
	BadSyntax       Event = iota // some of the text does not parse
	ForkingFunction              // a function starts copies of itself without end
	ForkingLoop                  // an endless loop only starts background jobs
)

// An Observer is told what the text does.
type Observer interface {
	// Run returns what the command prints. It may call back into the Walker
	// for whatever the command would start.
	Run(Command) (output string)
	// Builtin is told of a command that the Walker follows by itself.
	Builtin(Command)
	// Write is given the resolved target of each output redirection, and of each
	// redirection that opens a connection.
	Write(path string)
	Notice(Event)
}

// A Walker follows one text. Its other methods may be called only by the
// Observer, during [Walker.Walk].
type Walker struct {
	observer Observer
	parser   *syntax.Parser
	scope

	place Place
	// parsed holds the texts that commands have run, so that one which is run
	// again has the same places.
	parsed map[source][]*syntax.Stmt
	// patterns maps each word with an unquoted wildcard to its pattern.
	patterns map[string]string

	steps, depth int
	// forks and conditions count the pipelines or background jobs, and the
	// branches, that enclose the present statement.
	forks, conditions int
	calls             []*call
	// atExit is what is left to walk when the present subshell ends.
	atExit []func()
	// pipes holds what each process substitution prints.
	pipes []string
	// readers are the >(...) substitutions that wait for the present
	// statement's output.
	readers []*syntax.ProcSubst
}

// NewWalker returns a Walker for a shell that starts in home.
func NewWalker(observer Observer, home string) *Walker {
	w := &Walker{observer: observer}
	w.values = make(map[string]value)
	w.export("HOME", home)
	w.export("SHELL", "/bin/bash")
	w.Chdir(home)
	return w
}

// Walk follows text, whose standard input is unknown. After an error the
// Observer has seen only a part of it.
func (w *Walker) Walk(text string) error {
	return w.follow(func() string { return w.list(w.parse(Literal(text))) })
}

// WalkArgs is like Walk for a program's real arguments, which must have passed
// through [Literal]. It may take spare steps beyond the usual limit.
func (w *Walker) WalkArgs(args []string, spare int) error {
	w.steps -= spare
	return w.follow(func() string { return w.Exec(args) })
}

func (w *Walker) follow(run func() string) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case giveUp:
			err = cause.err
		default:
			err = ErrPanic
		}
	}()
	w.Subshell(run)
	return nil
}

// Subshell calls run, and then undoes its changes to the shell's state.
func (w *Walker) Subshell(run func() string) string {
	mark, outer := len(w.changes), w.atExit
	w.atExit = nil
	output := run()
	for len(w.atExit) > 0 {
		next := w.atExit[0]
		w.atExit = w.atExit[1:]
		next()
	}
	w.atExit = outer
	w.undo(mark)
	return output
}

// Script follows text in a new shell, which inherits only what is exported.
// The args are its $1 and onwards.
func (w *Walker) Script(text string, args []string) string {
	w.shell++
	defer func() { w.shell-- }()
	return w.Subshell(func() string {
		w.set(keyArgs, args...)
		return w.eval(text)
	})
}

// A source is a text, with the place of the command that runs it.
type source struct {
	place Place
	text  string
}

func (w *Walker) eval(text string) string {
	key := source{w.place, text}
	stmts, ok := w.parsed[key]
	if !ok {
		if w.parsed == nil {
			w.parsed = make(map[source][]*syntax.Stmt)
		}
		stmts = w.parse(text)
		w.parsed[key] = stmts
	}
	w.SpendBytes(len(text))
	return w.list(stmts)
}

// Exec follows a builtin or a program, as `command` does: functions and
// aliases do not apply.
func (w *Walker) Exec(args []string) string {
	if len(args) == 0 {
		return ""
	}
	w.enter()
	defer w.leave()
	c := Command{
		Args:      args,
		Dir:       w.get(keyDir),
		Stdin:     w.get(keyStdin),
		Connected: w.get(keyStdout) == Socket,
		Place:     w.place,
	}
	if output, ok := w.builtin(args); ok {
		w.observer.Builtin(c)
		return output
	}
	return w.observer.Run(c)
}
