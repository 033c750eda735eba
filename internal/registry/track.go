package registry

import (
	"fmt"

	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/timeline"
)

// assemble makes e's session of its running process.
func (r *Registry) assemble(e *Entry, spec session.Spec) {
	spec.Process = e.process
	spec.Limits = func() session.Limits {
		t := r.Access.Config().Terminals
		return session.Limits{Grace: t.DetachGrace, Idle: t.IdleTimeout, Lifetime: t.MaxLifetime}
	}
	spec.Parking = func() { _ = e.StoreNote() } // at worst, the next daemon starts the grace afresh
	spec.Ended = func(outcome session.Outcome) { r.ended(e, outcome) }
	if e.note.Journaled != nil {
		e.Diary = r.newDiary(e)
		e.Diary.follow(e, &spec)
	}
	journal := spec.Typing
	spec.Typing = func(who session.Typist, keys []byte, hidden bool) {
		if err := e.Actor.Typed(who, keys); err != nil {
			e.Note(timeline.Warning(err))
		}
		if journal != nil {
			journal(who, keys, hidden)
		}
	}
	e.Session = session.New(spec)
}

// track lets a session run: it answers its execs, and follows it until its last process is gone.
func (r *Registry) track(e *Entry) {
	r.locked(func() {
		r.live[e.ID] = e
		r.list(e)
	})
	e.process.Guard(r.Guard(e))
	if e.lease != nil {
		e.lease.OnEnd(e.endWithRun)
	}
	go r.watch(e) // Wait waits for it
	r.enforce(e)  // a revocation until now has not seen this session
}

func (r *Registry) watch(e *Entry) {
	defer close(e.watched)
	e.Watch()
	e.Actor.Gone()
	if e.Diary != nil {
		e.Diary.close()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.live, e.ID)
	r.remember(e)
	r.unlist(e)
}

// endWithRun is called before the session's container is stopped, or left to the next daemon.
func (e *Entry) endWithRun(ending lifecycle.Ending) {
	if !ending.GoesOn || !e.Lasting {
		e.End(ending.Cause)
		return
	}
	closeStreams := e.Release(&session.Cause{Reason: ending.Reason, Message: fmt.Sprintf(
		"the server is stopping, and the %s %s goes on; use that ID again when the server is back", e.Kind, e.ID)})
	go func() { // watch ends only after this
		<-e.Run.Container.Done()
		closeStreams()
	}()
}

// ended gives up the lease last, so that whoever has stopped a workspace finds all of this done.
func (r *Registry) ended(e *Entry, outcome session.Outcome) {
	defer e.lease.Release()
	e.Actor.Ended(outcome)
	if e.Kind == session.Task {
		r.storeOutcome(e.Info, outcome)
	}
	closing := e.Open.Closing(outcome.Reason)
	closing.Exit, closing.Signal, closing.By = outcome.Exit, outcome.Signal, outcome.By
	r.Auditor.AuditDeferred(closing)
	select {
	case <-e.process.Gone():
	default:
		e.editNote(func(n *note) { n.Outcome = &outcome })
		e.noteFile.Request() // the end must not wait for a guest that does not read; at worst it is listed as lost
	}
	if e.Diary != nil {
		e.Diary.end(outcome)
	}
	if e.Output() != nil {
		r.retain(e)
	}
	r.Ended(e)
}
