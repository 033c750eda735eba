package timeline

import (
	"bytes"
	"context"
	"time"

	"github.com/berth-ssh/berth/internal/activity"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/session"
)

// Within one session, a new command begins with each line that an agent types, and with each program that an agent's program starts.

const (
	// keyPatience is how long a person's Enter waits for an agent's changes to be looked at.
	keyPatience = 200 * time.Millisecond
	// quietTime is how long a terminal must do nothing for a typed command to count as over.
	quietTime = time.Second
)

// handTo makes what follows the work of another author, once the files have been looked at. The error says that they have not.
// valid is called with the tracker's mutex held, and may call the change off.
func (a *Actor) handTo(ctx context.Context, next checkpoint.Author, say func(string), valid func() bool) (checkpoint.Author, error) {
	t := a.tracker
	t.locked(func() { t.entering++ })
	defer t.locked(func() { t.entering-- })
	var err error
	if t.automatic() {
		stop := t.showProgress(say)
		err = t.looks.FlushContext(ctx)
		stop()
	}
	a.bill()
	next.Session = a.owner.Session
	if next.Agent {
		next.Began = time.Now()
	}
	t.locked(func() {
		if !valid() {
			return
		}
		if err != nil {
			t.carry(a.current)
		}
		a.current = next
	})
	_ = t.working.Flush() // or else a crash lays its changes to people
	return next, err
}

func always() bool { return true }

// Typed is called before keys go to a terminal. The error says that an agent's command will have no checkpoint before it.
func (a *Actor) Typed(who session.Typist, keys []byte) (err error) {
	t, entered := a.tracker, bytes.ContainsAny(keys, "\r\n")
	var current checkpoint.Author
	var program string
	var midLine bool
	t.locked(func() {
		current, program, midLine = a.current, a.program, a.midLine
		a.midLine = who.Agent && !entered
	})
	typist := checkpoint.Author{User: who.Name, Agent: who.Agent}
	switch {
	case program != "": // the keys are for that
		return nil
	case who.Agent && (!midLine || current.User != who.Name):
		_, err = a.handTo(t.run.Context(), typist, nil, always)
	case !who.Agent && entered:
		ctx, cancel := context.WithTimeout(t.run.Context(), keyPatience)
		defer cancel()
		if current.Agent {
			_, _ = a.handTo(ctx, typist, nil, always)
		} else {
			t.Settle(ctx)
		}
	case !who.Agent: // it runs nothing yet, and may be only the terminal's own answer to a query
		return nil
	}
	a.acted.Store(true)
	if who.Agent && entered {
		a.count(typist, activity.Counts{Commands: 1})
		a.lookWhenQuiet(backend.Effort{})
	}
	return err
}

// lookWhenQuiet has the files looked at once the session's effort has stayed the same for a while.
func (a *Actor) lookWhenQuiet(last backend.Effort) {
	a.tracker.mu.Lock()
	defer a.tracker.mu.Unlock()
	if a.quiet != nil {
		a.quiet.Stop()
	}
	if a.gone {
		return
	}
	a.quiet = time.AfterFunc(quietTime, func() {
		if now := a.effort(); now == last {
			a.tracker.lookSoon()
		} else {
			a.lookWhenQuiet(now)
		}
	})
}

// Executed is called for each program that starts. underProgram says that an agent's program is among its ancestors.
func (a *Actor) Executed(underProgram bool) {
	t := a.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case underProgram || a.program == "":
	case a.adopted: // the shell is back, so the program has ended
		t.carry(a.current)
		a.current, a.program = a.owner, ""
	case !a.owner.Agent: // as in another window of tmux
		t.carry(a.owner)
		return
	}
	a.acted.Store(true)
}

// StartsProgram is called before an agent's program starts. What that writes by itself, between its commands, counts as a command.
// The error says that there is no checkpoint from before it.
func (a *Actor) StartsProgram(x backend.Exec, program string, say func(string)) error {
	_, err := a.handTo(a.tracker.run.Context(), a.inProgram(program), say, func() bool {
		a.program, a.adopted = program, false
		return true
	})
	ended := func(*backend.Exit) {
		_, _ = a.handTo(a.tracker.run.Context(), a.owner, nil, func() bool {
			a.program = ""
			return true
		})
	}
	if x.AfterExit(ended) != nil {
		ended(nil)
	}
	return err
}

func (a *Actor) inProgram(program string) checkpoint.Author {
	return checkpoint.Author{User: a.owner.User, Program: program, Agent: true}
}

// Command is one that an agent's program has started.
type Command struct {
	checkpoint.Author
	actor *Actor
}

// StartsCommand is StartsProgram for a command that an agent's program starts. Call its Ended, also after an error.
func (a *Actor) StartsCommand(program string, say func(string)) (Command, error) {
	author, err := a.handTo(a.tracker.run.Context(), a.inProgram(program), say, always)
	a.count(author, activity.Counts{Commands: 1})
	return Command{author, a}, err
}

// Ended lays what follows to the program itself, unless it has begun another command.
func (c Command) Ended(failed bool) {
	a := c.actor
	if failed {
		a.count(c.Author, activity.Counts{Failed: 1})
	}
	isLatest := func() bool { return a.current == c.Author }
	var latest bool
	a.tracker.locked(func() { latest = isLatest() })
	if latest {
		_, _ = a.handTo(a.tracker.run.Context(), a.inProgram(c.Program), nil, isLatest)
	}
}
