package registry

import (
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/session"
)

// Journaled is what a session needs to be journaled, also under the next daemon.
type Journaled struct {
	// Entry is the session's own, with its text redacted.
	Entry journal.Entry `json:"entry"`
	// Token tells the markers of a terminal's shell from any other output.
	Token string `json:"token,omitempty"`
	// Quiet keeps the tail out, for a transfer of files.
	Quiet  bool `json:"quiet,omitempty"`
	Record bool `json:"record,omitempty"`
	// Interactive means that the session has no entry of its own, only those of its commands.
	Interactive bool `json:"interactive,omitempty"`
}

// AddToJournal drops the entry if the journal has been turned off meanwhile.
func (r *Registry) AddToJournal(w *lifecycle.Workspace, entry journal.Entry) {
	if !r.Access.Config().Workspace(w.Name).Journal {
		return
	}
	if err := w.Journal.Add(entry); err != nil && !errors.Is(err, fs.ErrNotExist) {
		_ = problem.Fault(r.Log, "add to the journal", w.Name, err) // logged there
	}
}

// Diary is one session's part in the journal.
type Diary struct {
	*Journaled
	// Add adds an entry of the session's, which has been redacted.
	Add func(journal.Entry)

	secrets  *redact.Set
	tracker  *journal.Tracker
	recorder *journal.Recorder
	closed   sync.Once

	mu   sync.Mutex
	tail journal.Tail
	// streams redact on the way to the tail, since a person's output on pipes is not.
	streams [2]*redact.Writer
	// begun are the commands of agents' programs that still run.
	begun map[*journal.Entry]bool
}

func (r *Registry) newDiary(e *Entry) *Diary {
	d := &Diary{Journaled: e.note.Journaled, secrets: e.Secrets, begun: map[*journal.Entry]bool{}}
	d.Add = func(entry journal.Entry) {
		entry.Session = e.Open.Session
		r.AddToJournal(e.Run.Workspace, entry)
	}
	for i := range d.streams {
		d.streams[i] = d.secrets.NewWriter(&d.tail)
	}
	return d
}

// Begin notes a command that an agent's program has started. end adds it to the journal, and takes nil for an end that is not known.
func (d *Diary) Begin(entry journal.Entry) (end func(*backend.Exit)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.begun[&entry] = true
	return func(exit *backend.Exit) {
		ended := entry
		ended.Reason, ended.DurationMS = "started", time.Since(entry.Time).Milliseconds()
		if exit != nil {
			outcome := session.OutcomeOf(*exit, "")
			ended.Exit, ended.Signal, ended.Reason = outcome.Exit, outcome.Signal, outcome.Reason
		}
		d.Add(ended)
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.begun, &entry)
	}
}

// Begun lists the commands that have begun and not ended.
func (d *Diary) Begun() (entries []journal.Entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for entry := range d.begun {
		entries = append(entries, *entry)
	}
	return entries
}

// follow sets the hooks of a session that is about to run.
func (d *Diary) follow(e *Entry, spec *session.Spec) {
	spec.Printed = d.printed
	if spec.Kind != session.Terminal {
		return
	}
	d.tracker = journal.NewTracker(d.Token, journal.Typist{User: d.Entry.User, By: d.Entry.By}, d.secrets.String, d.Add)
	output := e.process.Output()
	log, _ := output.Acquire() // its maker still holds it
	defer output.Release()
	size := log.Size()
	d.tracker.Resize(size.Cols)
	if d.Record {
		var err error
		d.recorder, err = e.Run.Workspace.Journal.Record(spec.ID, size.Rows, size.Cols)
		if err != nil {
			log.Note(problem.Fault(e.registry.Log, "record this terminal", spec.Workspace, err).Error())
		}
	}
	spec.Typing = func(who session.Typist, keys []byte, hidden bool) {
		d.tracker.Input(journal.Typist{User: who.Name, By: journal.By(who.Agent)}, keys, hidden, func() string { return e.process.Foreground().Dir })
	}
	spec.Resized = func(size backend.Size) {
		d.tracker.Resize(int(size.Cols))
		if d.recorder != nil {
			d.recorder.Resize(int(size.Rows), int(size.Cols))
		}
	}
}

func (d *Diary) printed(stream int, output []byte) {
	if d.tracker != nil {
		d.tracker.Output(output)
	}
	if d.recorder != nil {
		d.recorder.Output(output)
	}
	if !d.Interactive && !d.Quiet {
		d.mu.Lock()
		defer d.mu.Unlock()
		_, _ = d.streams[stream-1].Write(output) // into memory
	}
}

// end adds the session's own entry.
func (d *Diary) end(outcome session.Outcome) {
	d.close()
	if d.Interactive {
		return
	}
	entry := d.Entry
	entry.Exit, entry.Signal, entry.Reason = outcome.Exit, outcome.Signal, outcome.Reason
	entry.DurationMS = time.Since(entry.Time).Milliseconds()
	entry.Tail = d.finalTail(outcome.Reason == session.Exited)
	d.Add(entry)
}

// finalTail leaves out the end of output that is not whole, since that may be the first part of a secret.
func (d *Diary) finalTail(whole bool) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if whole {
		for _, stream := range d.streams {
			_ = stream.Flush() // into memory
		}
	}
	return d.secrets.String(d.tail.String()) // removing escape sequences can join the parts of one
}

func (d *Diary) close() {
	d.closed.Do(func() {
		if d.tracker != nil {
			d.tracker.Close()
		}
		if d.recorder != nil {
			_ = d.recorder.Close() // what could be written has been
		}
	})
}
