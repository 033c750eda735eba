package timeline

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/berth-ssh/berth/internal/activity"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/session"
)

// personPatience is how long a person's session waits for an agent's changes to be looked at, so that the two are told apart.
const personPatience = 2 * time.Second

// Actor is a session, for as long as it has processes or its changes have not been looked at.
type Actor struct {
	tracker *Tracker
	kind    string
	// owner is who started it.
	owner   checkpoint.Author
	process atomic.Pointer[backend.Process]
	// acted is set by a sign of work, and cleared when a look begins.
	acted atomic.Bool

	// The tracker's mutex guards the rest.
	// current is whose work it is now. In a terminal, or under an agent's program, that changes with each command.
	current checkpoint.Author
	// seen is its effort when the last look began, and billed the processor time that the report has of it.
	seen        backend.Effort
	billed      time.Duration
	ended, gone bool
	// program is the agent's program that runs in it, if any. adopted says that its end will not be heard of.
	program string
	adopted bool
	// midLine is set while an agent has typed only a part of a line.
	midLine bool
	quiet   *time.Timer
}

// Enter comes before a session starts. For an agent it returns when the files as they are can be returned to, or with why they cannot.
// It returns an actor even then. Call Started next, or else Gone. say may be nil.
func (t *Tracker) Enter(ctx context.Context, who checkpoint.Author, kind string, say func(string)) (a *Actor, err error) {
	t.loadInherited()
	settled := true
	if who.Agent {
		t.locked(func() { t.entering++ })
		defer t.locked(func() { t.entering-- })
		err = t.beforeAgent(ctx, say)
		who.Began = time.Now()
	} else {
		ctx, cancel := context.WithTimeout(ctx, personPatience)
		defer cancel()
		settled = t.Settle(ctx)
	}
	a = &Actor{tracker: t, kind: kind, owner: who, current: who}
	a.acted.Store(true)
	t.locked(func() { t.actors[a], t.used = true, true })
	if who.Agent || !settled {
		_ = t.working.Flush() // or else a crash lays its changes to people
	}
	return a, err
}

// beforeAgent needs no look if nobody has been in a container that started with its files as they were last seen.
func (t *Tracker) beforeAgent(ctx context.Context, say func(string)) error {
	if !t.automatic() {
		return nil
	}
	files, err := t.Files()
	untouched := err == nil && files.Untouched(t.timeline.Settings(t.name))
	t.locked(func() {
		untouched = untouched && !t.used && len(t.carried) == 0
		t.tracking = t.tracking || untouched
	})
	if untouched {
		return nil
	}
	defer t.showProgress(say)()
	return t.looks.FlushContext(ctx)
}

// Adopt is Enter and Started for a session of an earlier daemon.
func (t *Tracker) Adopt(who checkpoint.Author, kind string, process backend.Process) *Actor {
	t.loadInherited()
	a := &Actor{tracker: t, kind: kind, owner: who, current: who, adopted: true}
	a.process.Store(&process)
	a.seen = a.effort()
	a.billed = a.seen.CPU
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, noted := range slices.Concat(t.taken, t.carried) {
		if noted.Session == who.Session && noted.Agent {
			a.current, a.program = noted, noted.Program
		}
	}
	t.actors[a], t.used = true, true
	return a
}

// Resume comes after the sessions of an earlier daemon have been adopted.
func (t *Tracker) Resume() {
	t.loadInherited()
	t.locked(func() { t.used = true })
	t.lookSoon()
}

// lookSoon has the files looked at in the background, if an agent may have changed them.
func (t *Tracker) lookSoon() {
	var needed bool
	t.locked(func() { needed = t.agentAround() })
	if needed && t.automatic() {
		t.looks.Request()
	}
}

// Started gives the actor its process. isCommand is false for a shell that only waits for commands.
func (a *Actor) Started(process backend.Process, isCommand bool) {
	a.process.Store(&process)
	if isCommand {
		a.count(a.owner, activity.Counts{Commands: 1})
	}
}

func (a *Actor) effort() backend.Effort {
	if process := a.process.Load(); process != nil {
		return (*process).Effort()
	}
	return backend.Effort{}
}

// Ended is called when the session has its outcome.
func (a *Actor) Ended(outcome session.Outcome) {
	a.acted.Store(true)
	a.tracker.locked(func() { a.ended = true })
	wasEnded := []string{session.Closed, session.Disconnected, session.Idle, session.Lifetime, session.WorkspaceStopped, session.Revoked}
	if outcome.Code() != 0 && !slices.Contains(wasEnded, outcome.Reason) {
		a.count(a.owner, activity.Counts{Failed: 1})
	}
	a.tracker.lookSoon()
}

// Gone is called when the session has no process left.
func (a *Actor) Gone() {
	t := a.tracker
	a.bill()
	t.locked(func() {
		a.gone = true
		if a.quiet != nil {
			a.quiet.Stop()
		}
		// With no agent around, or no looks, nothing will ask whose the changes were.
		if !t.agentAround() || !t.automatic() {
			delete(t.actors, a)
			t.carry(checkpoint.Author{})
		}
	})
	t.lookSoon()
}

// Refused counts a program that the gate has stopped, under the policy of a user or of an agent's program.
func (a *Actor) Refused(who checkpoint.Author) { a.count(who, activity.Counts{Refused: 1}) }

func (a *Actor) count(who checkpoint.Author, counts activity.Counts) {
	if who.Agent && counts != (activity.Counts{}) {
		a.tracker.timeline.Count(activity.Who{Workspace: a.tracker.name, User: who.User, Program: who.Program}, true, counts)
	}
}

// bill adds the processor time so far to the report of whoever has been at work.
func (a *Actor) bill() {
	var who checkpoint.Author
	var due time.Duration
	cpu := a.effort().CPU
	a.tracker.locked(func() { who, due, a.billed = a.current, max(cpu-a.billed, 0), max(cpu, a.billed) })
	a.count(who, activity.Counts{CPU: due})
}

func (t *Tracker) billAll() {
	for _, a := range t.present() {
		a.bill()
	}
}
