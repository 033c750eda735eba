package workspace

import (
	"slices"
	"sync"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/gate"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/session"
)

const (
	// maxRecent is how many ended sessions `list --all` remembers, besides those whose output is kept.
	maxRecent = 256
	// The output of a session in memory is kept this long after its end, for this many in each workspace.
	keptFor = 15 * time.Minute
	maxKept = 32
)

// entry is a session with what the core knows of it.
type entry struct {
	*session.Session
	opener    *Caller
	workspace *workspace
	run       *run
	process   *container.Process
	open      audit.Record
	// secrets are those that it started with, and capacity is the size of its kept output.
	secrets   map[string]string
	capacity  int64
	journaled *journaled
	diary     *diary

	passes gate.Passes
	// approved are the execs that used an approval, and noted those that are in the journal.
	approved, noted gate.Attempts

	mu sync.Mutex
	// writers are the agents, other than its opener, that have written to it.
	writers       []string
	outcome       *session.Outcome
	refusals      int
	refusalsSince time.Time

	// The core's mutex guards these. places counts the lists that have the entry.
	places  int
	discard *time.Timer
}

// assemble makes e's session of a running process.
func (c *Core) assemble(e *entry, spec session.Spec) {
	e.process = spec.Process
	spec.Limits = func() session.Limits {
		t := c.Config().Terminals
		return session.Limits{Grace: t.DetachGrace, Idle: t.IdleTimeout, Lifetime: t.MaxLifetime}
	}
	spec.Parking = e.renote
	spec.Ended = func(outcome session.Outcome) { c.ended(e, spec.Output != nil, outcome) }
	if e.journaled != nil {
		e.diary = c.newDiary(e, &spec)
	}
	e.Session = session.New(spec)
}

// track lets a session run: it answers its execs, and follows it until its last process is gone.
func (c *Core) track(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sessions[e.ID] = e
	c.list(e)
	e.process.Guard(func(x *container.Exec) { c.guard(e, x) })
	c.watchers.Go(func() {
		e.Watch()
		if e.diary != nil {
			e.diary.close()
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.sessions, e.ID)
		c.remember(e)
		c.unlist(e)
	})
}

func (c *Core) ended(e *entry, hasOutput bool, outcome session.Outcome) {
	if e.Kind == session.Task {
		c.storeTask(e.Info, &outcome)
	}
	c.recordClose(e, e.Kind, outcome)
	select {
	case <-e.process.Gone():
	default:
		e.mu.Lock()
		e.outcome = &outcome
		e.mu.Unlock()
		go e.renote() // the end must not wait for a guest that does not read
	}
	if e.diary != nil {
		e.diary.end(outcome)
	}
	if e.Kind == session.Terminal {
		c.dropPrompts(e.ID)
	}
	if hasOutput {
		c.keep(e)
	}
}

func (c *Core) recordClose(e *entry, kind string, outcome session.Outcome) {
	closing := e.open.Closing(outcome.Reason)
	closing.Exit, closing.Signal, closing.By = outcome.Exit, outcome.Signal, outcome.By
	c.owe(closing)
	c.release(e.workspace, e.run, kind)
}

// keep lists an ended session for as long as its output can be read.
func (c *Core) keep(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := e.workspace
	c.list(e)
	if e.Kind == session.Task {
		w.tasks = append(w.tasks, e)
		e.Discard()
		return
	}
	if w.kept = append(w.kept, e); len(w.kept) > maxKept {
		c.dropKept(w.kept[0])
	}
	e.discard = time.AfterFunc(keptFor, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.dropKept(e)
	})
}

// dropKept undoes keep for a session in memory. The core's mutex is held.
func (c *Core) dropKept(e *entry) {
	w := e.workspace
	if i := slices.Index(w.kept, e); i >= 0 {
		w.kept = slices.Delete(w.kept, i, i+1)
		e.discard.Stop()
		e.Discard()
		c.unlist(e)
	}
}

// remember lists an ended session among the recent ones. The core's mutex is held.
func (c *Core) remember(e *entry) {
	c.list(e)
	if c.recent = append(c.recent, e); len(c.recent) > maxRecent {
		c.unlist(c.recent[0])
		c.recent = slices.Delete(c.recent, 0, 1)
	}
}

// list and unlist count the reasons for which a session can be found by its ID. The core's mutex is held.
func (c *Core) list(e *entry) {
	e.places++
	c.known[e.ID] = e
}

func (c *Core) unlist(e *entry) {
	if e.places--; e.places == 0 && c.known[e.ID] == e {
		delete(c.known, e.ID)
	}
}

// parties are the users whose policies hold in the session: its opener, and then each agent that has written to it.
func (e *entry) parties() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return append([]string{e.User}, e.writers...)
}

// typist is the caller at a terminal's keyboard. An agent's policy takes hold there before its first key does.
func (c *Caller) typist(e *entry) session.Typist {
	who := session.Typist{Name: c.name, Agent: c.role == identity.Agent}
	who.Admit = func() error {
		if _, err := c.reach(e.Workspace); err != nil {
			return err
		}
		e.mu.Lock()
		joins := who.Agent && c.name != e.User && !slices.Contains(e.writers, c.name)
		if joins {
			e.writers = append(e.writers, c.name)
		}
		e.mu.Unlock()
		if joins {
			e.renote()
		}
		return nil
	}
	return who
}
