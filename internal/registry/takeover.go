package registry

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/scrollback"
	"github.com/berth-ssh/berth/internal/session"
)

func lost() session.Outcome {
	return session.Outcome{Cause: session.Cause{Reason: session.Lost, Message: "this session was lost when the server or its host stopped; start it again"}}
}

// TakeOver adopts the sessions in a container that an earlier daemon left, and closes the records of the workspace's other ones.
// run is nil if the container has gone. If TakeOver fails, it has released the container and harmed nothing, so it can be tried again.
func (r *Registry) TakeOver(workspace string, run *lifecycle.Run) error {
	var entries []*Entry
	if run != nil {
		var err error
		entries, err = r.resumeAll(run)
		if err != nil {
			return err
		}
	}
	goesOn := map[string]bool{}
	for _, e := range entries {
		goesOn[e.Open.Session] = e.process.Output() != nil
	}
	r.loadTasks(workspace, goesOn) // first, so that the adopted tasks, which can end at once, come after them
	for _, e := range entries {
		r.adopt(e)
	}
	if run != nil {
		r.Timeline.Of(run).Resume()
	}
	for _, open := range r.Auditor.Inherited(workspace, openEvent) {
		if !goesOn[open.Session] {
			r.closeLost(open)
		}
	}
	r.locked(func() {
		maps.DeleteFunc(r.inherited, func(_ string, open audit.Record) bool { return open.Workspace == workspace })
	})
	return nil
}

// resumeAll does all that can fail, before any session is touched. It kills the processes of which nothing says what they may do.
func (r *Registry) resumeAll(run *lifecycle.Run) (entries []*Entry, err error) {
	processes := run.Container.Adopted()
	var strays []backend.Adopted
	for _, process := range processes {
		e := r.readNote(run, process)
		if e == nil { // the relay, or a start that was cut short
			strays = append(strays, process)
			continue
		}
		if err := r.resumeOutput(e, process); err != nil {
			run.Container.Release() // first, or closing a terminal would hang it up
			for _, process := range processes {
				process.Output().Close()
				process.Close()
			}
			return nil, err
		}
		entries = append(entries, e)
	}
	for _, process := range strays {
		_ = process.Kill() // what survives is found when the workspace stops
		process.Close()
	}
	return entries, nil
}

// readNote returns nil for a process that has no valid one.
func (r *Registry) readNote(run *lifecycle.Run, process backend.Adopted) *Entry {
	var n note
	if json.Unmarshal(process.Note(), &n) != nil {
		return nil
	}
	owner, err := r.Access.Restore(n.Open, n.Proof)
	if err != nil {
		return nil
	}
	e := r.newEntry(run, owner, n)
	e.process = process
	return e
}

// resumeOutput gives a process its Output if its session can go on. It fails only where a later attempt may succeed.
func (r *Registry) resumeOutput(e *Entry, process backend.Adopted) error {
	info := e.note.Info
	isOpen := func(open audit.Record) bool { return open.Session == info.ID }
	if e.note.Outcome != nil || !r.trailWasMoved(info.Workspace) && !slices.ContainsFunc(r.Auditor.Inherited(info.Workspace, openEvent), isOpen) {
		return nil
	}
	options := scrollback.Options{Capacity: e.note.Capacity, Secrets: e.Secrets, OnDisk: info.Kind == session.Task}
	if info.Kind == session.Terminal {
		options.Screen = backend.Size{}.Screen()
	}
	err := process.ResumeOutput(options)
	if errno, ok := errors.AsType[syscall.Errno](err); ok && errno != syscall.ENOENT {
		return fmt.Errorf("take over the output of the session %s: %w", info.ID, err)
	}
	if err != nil && !errors.Is(err, scrollback.ErrNotKept) {
		r.Log.Error("cannot take over a session's output", "session", info.ID, "error", err)
	}
	return nil
}

// trailWasMoved reports whether the trail knows nothing of a container that runs.
func (r *Registry) trailWasMoved(workspace string) bool {
	return len(r.Auditor.Inherited(workspace, "workspace.start")) == 0
}

// adopt goes on with a session. One that needed its client is over, but what it left running stays under its gate and its timeout.
func (r *Registry) adopt(e *Entry) {
	n := e.note
	owner := checkpoint.Author{User: n.Info.User, Session: n.Info.ID, Agent: n.Open.Role == string(identity.Agent)}
	e.Actor = r.Timeline.Of(e.Run).Adopt(owner, n.Info.Kind, e.process)
	if e.process.Output() == nil {
		e.note.Outcome = cmp.Or(n.Outcome, new(lost()))
		e.Session = session.Remains(n.Info, *e.note.Outcome, e.process)
		if n.Journaled != nil {
			e.Diary = r.newDiary(e)
		}
	} else {
		if r.trailWasMoved(n.Info.Workspace) {
			r.Auditor.AuditDeferred(n.Open)
		}
		e.lease = e.Run.AdoptLease(n.Info.Kind)
		r.assemble(e, session.Spec{Info: n.Info, Parked: n.Parked})
	}
	r.track(e)
}

// closeLost records the end of a session that did not outlive the last daemon, and lists it.
func (r *Registry) closeLost(open audit.Record) {
	r.Auditor.AuditDeferred(open.Closing(session.Lost))
	info := session.Info{ID: open.Session, Workspace: open.Workspace, User: open.User, Kind: open.Kind, Started: open.Time}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known[info.ID] == nil {
		r.remember(r.endedEntry(session.Over(info, lost(), nil)))
	}
}
