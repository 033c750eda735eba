package timeline

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/docker/go-units"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/activity"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/flush"
	"github.com/berth-ssh/berth/internal/lifecycle"
)

const (
	// progressPause is how long a look goes on before it says how far it is, and between two such lines.
	progressPause = time.Second
	// lastLookPatience bounds the look at a workspace that has stopped.
	lastLookPatience = 10 * time.Second
	// A look that failed after more than slowFailure is not tried again by itself for restFactor times as long.
	slowFailure = time.Second
	restFactor  = 10
)

// Tracker follows the sessions of one container. It is safe for concurrent use.
type Tracker struct {
	timeline *Timeline
	run      *lifecycle.Run
	name     string
	store    backend.Checkpoints
	// looks runs those that nobody asked for by a command. Whoever comes during one shares the next.
	looks *flush.Writer
	// working stores who is at work, for the daemon after a crash.
	working *flush.Writer
	// turn is full during a look.
	turn chan struct{}
	// failure is that of the last look, if it took long. It stands for the next ones until retry. The turn guards both.
	failure error
	retry   time.Time
	// seenFiles and seenBytes are the progress of that look.
	seenFiles, seenBytes atomic.Int64
	// opening is full while opened is being set.
	opening chan struct{}
	opened  atomic.Pointer[backend.Files]
	// noted is what working wrote last, or nil.
	noted *[]checkpoint.Author
	// inherit reads what the last daemon or container left to be looked at.
	inherit sync.Once

	mu     sync.Mutex
	actors map[*Actor]bool
	// entering counts the agents that wait for the look before their session.
	entering int
	// carried may have changed files since the last look, and are no actors any more. taken are those that the present look has.
	carried, taken []checkpoint.Author
	// used is set once anyone has had a session, and tracking once the head is known to be of this container's files.
	used, tracking bool
}

func newTracker(timeline *Timeline, run *lifecycle.Run) *Tracker {
	t := &Tracker{
		timeline: timeline, run: run, name: run.Workspace.Name, store: timeline.Backend.Checkpoints(run.Workspace.Name),
		turn: make(chan struct{}, 1), opening: make(chan struct{}, 1), actors: map[*Actor]bool{},
	}
	t.looks, t.working = flush.NewWriter(t.lookByItself), flush.NewWriter(t.writeWorking)
	return t
}

// Files opens the container's files when they are first needed. The caller holds a lease.
func (t *Tracker) Files() (backend.Files, error) {
	t.opening <- struct{}{}
	defer func() { <-t.opening }()
	if files := t.opened.Load(); files != nil {
		return *files, nil
	}
	if t.run.Context().Err() != nil {
		return nil, backend.ErrStopped
	}
	files, err := t.run.Container.Files(t.timeline.Config().Workspace(t.name).Filesystem.Mounts)
	if err == nil {
		t.opened.Store(&files)
	}
	return files, err
}

// locked runs f with t.mu held.
func (t *Tracker) locked(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f()
}

func (t *Tracker) automatic() bool { return t.timeline.NotAutomatic(t.name) == nil }

func (t *Tracker) loadInherited() {
	t.inherit.Do(func() {
		authors := t.store.Working()
		t.locked(func() { t.carry(authors...) })
	})
}

// look runs an operation that looks at the files, with those who may have changed them.
func (t *Tracker) look(ctx context.Context, operation func(backend.Files, checkpoint.Look) error) error {
	t.loadInherited()
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	s := t.beginStep()
	defer s.end(false)
	files, err := t.Files()
	if err != nil {
		return err
	}
	look := checkpoint.Look{Settings: t.timeline.Settings(t.name), Progress: func(files int, bytes int64) {
		t.seenFiles.Store(int64(files))
		t.seenBytes.Store(bytes)
	}}
	if t.automatic() {
		look.Authors = s.authors
	}
	look.Record = func(added []checkpoint.Checkpoint, removed int) {
		s.end(true)
		t.record(added, removed)
		t.timeline.expireBy(t.name, look.Keep)
	}
	defer t.seenFiles.Store(0)
	return operation(files, look)
}

func (t *Tracker) record(added []checkpoint.Checkpoint, removed int) {
	for _, c := range added {
		t.timeline.Auditor.AuditDeferred(audit.Record{
			Event: "checkpoint.add", Workspace: t.name, User: c.User, Session: c.Session, Checkpoint: c.ID, Kind: c.Cause, Count: int64(c.Files),
		})
	}
	if removed > 0 {
		t.timeline.Auditor.AuditDeferred(audit.Record{Event: "checkpoint.remove", Workspace: t.name, Reason: "space", Count: int64(removed)})
	}
}

func (t *Tracker) lookByItself() error {
	ctx := t.run.Context()
	err := t.timeline.Explain("take a checkpoint", t.name, t.look(ctx, func(files backend.Files, look checkpoint.Look) error {
		began := time.Now()
		if began.Before(t.retry) {
			return t.failure
		}
		err := files.Take(ctx, look)
		if took := time.Since(began); err != nil && took > slowFailure {
			t.failure, t.retry = err, time.Now().Add(restFactor*took)
		}
		return err
	}))
	if err != nil && ctx.Err() == nil {
		t.countUnsaved()
	}
	return err
}

// countUnsaved has the report say that a look has failed, for each agent whose changes it was to find.
func (t *Tracker) countUnsaved() {
	agents := map[activity.Who]bool{}
	t.locked(func() {
		for _, a := range t.carried {
			if a.Agent {
				agents[activity.Who{Workspace: t.name, User: a.User, Program: a.Program}] = true
			}
		}
	})
	for who := range agents {
		t.timeline.Count(who, true, activity.Counts{Unsaved: 1})
	}
}

// Settle looks at the files if an agent may have changed them since the last look. It gives up when ctx ends.
func (t *Tracker) Settle(ctx context.Context) (settled bool) {
	t.loadInherited()
	var needed bool
	t.locked(func() { needed = t.agentAround() })
	return !needed || !t.automatic() || t.looks.FlushContext(ctx) == nil
}

// showProgress tells say how far a look has come, until stop is called. say may be nil.
func (t *Tracker) showProgress(say func(string)) (stop func()) {
	if say == nil {
		return func() {}
	}
	done := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		for pause := progressPause; ; pause = min(2*pause, 8*progressPause) {
			select {
			case <-done:
				return
			case <-time.After(pause):
			}
			if files := t.seenFiles.Load(); files > 0 {
				say(fmt.Sprintf("taking a checkpoint: %d files and %s so far", files, units.BytesSize(float64(t.seenBytes.Load()))))
			}
		}
	})
	return func() {
		close(done)
		showing.Wait()
	}
}

// Do runs an operation that someone has asked for, which looks at the files. It ends with ctx or with the container. say may be nil.
func (t *Tracker) Do(ctx context.Context, say func(string), operation func(context.Context, backend.Files, checkpoint.Look) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.run.Context(), cancel)()
	defer t.showProgress(say)()
	return t.look(ctx, func(files backend.Files, look checkpoint.Look) error { return operation(ctx, files, look) })
}

// close is called when no session runs any more, or when the container is left to the next daemon.
func (t *Tracker) close(goesOn bool) {
	t.billAll()
	files, err := t.Files() // which opens nothing now, and waits for an opening that is under way
	if err != nil {
		return
	}
	var tracking bool
	t.locked(func() { tracking = t.tracking })
	if tracking && !goesOn && t.automatic() {
		t.lookForTheLastTime()
	}
	t.turn <- struct{}{}
	files.Close()
}

func (t *Tracker) lookForTheLastTime() {
	patience := lastLookPatience
	if t.timeline.ctx.Err() != nil {
		patience = closePatience
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	t.locked(func() {
		for a := range t.actors {
			a.gone = true
		}
	})
	_ = t.look(ctx, func(files backend.Files, look checkpoint.Look) error { // or else the next start looks
		err := files.Take(ctx, look)
		if err == nil {
			files.Seal(look.Settings)
		}
		return err
	})
	_ = t.working.Flush()
}
