package workspace

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/gate"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/session"
)

const (
	journalNotice = "this terminal is journaled; its commands go to `berth history`"
	// maxNoted is more of a command than the journal keeps.
	maxNoted = 16 << 10
)

func journalIsOff(workspace string) string {
	return fmt.Sprintf("the journal of %s is off; an operator turns it on with `journal = true` under [workspaces.%[1]s] or [defaults]", workspace)
}

// journaled is what a session needs to be journaled, also under the next daemon.
type journaled struct {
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

func by(agent bool) string {
	if agent {
		return "agent"
	}
	return "person"
}

func (p *plan) journaled(secrets *redact.Set) *journaled {
	source, text := "exec", secrets.String(p.text())
	if p.Mode == Background {
		source = "task"
	}
	return &journaled{
		Token: rand.Text(), Quiet: redact.IsTransfer(p.Command), Record: p.Record, Interactive: p.Shell && p.Terminal != nil,
		Entry: journal.Entry{
			Time: time.Now(), User: p.user.Name, By: by(p.user.Role == identity.Agent), Session: p.info.ID, Source: cmp.Or(p.Door, source),
			Command: text[:min(len(text), maxNoted)], Directory: secrets.String(p.dir),
		},
	}
}

// addToJournal drops the entry if the journal has been turned off meanwhile.
func (c *Core) addToJournal(w *workspace, e journal.Entry) {
	if !c.Config().Workspace(w.name).Journal {
		return
	}
	if err := w.journal.Add(e); err != nil && !errors.Is(err, fs.ErrNotExist) {
		_ = c.fault("add to the journal", w.name, err) // logged there
	}
}

// diary is one session's part in the journal.
type diary struct {
	*journaled
	secrets  *redact.Set
	add      func(journal.Entry)
	tracker  *journal.Tracker
	recorder *journal.Recorder
	closed   sync.Once

	mu   sync.Mutex
	tail journal.Tail
	// streams redact on the way to the tail, since a person's output on pipes is not.
	streams [2]*redact.Writer
}

// newDiary hooks into spec, which is nil for a session that is over.
func (c *Core) newDiary(e *entry, spec *session.Spec) *diary {
	d := &diary{journaled: e.journaled, secrets: redact.New(e.secrets)}
	d.add = func(entry journal.Entry) {
		entry.Session = e.open.Session
		c.addToJournal(e.workspace, entry)
	}
	for i := range d.streams {
		d.streams[i] = d.secrets.NewWriter(&d.tail)
	}
	if spec == nil {
		return d
	}
	spec.Printed = d.printed
	if spec.Kind != session.Terminal {
		return d
	}
	d.tracker = journal.NewTracker(d.Token, journal.Typist{User: d.Entry.User, By: d.Entry.By}, d.secrets.String, d.add)
	size := spec.Output.Size()
	d.tracker.Resize(size.Cols)
	if d.Record {
		var err error
		if d.recorder, err = e.workspace.journal.Record(spec.ID, size.Rows, size.Cols); err != nil {
			spec.Output.Note(c.fault("record this terminal", spec.Workspace, err).Error())
		}
	}
	spec.Typing = func(who session.Typist, keys []byte, hidden bool) {
		d.tracker.Input(journal.Typist{User: who.Name, By: by(who.Agent)}, keys, hidden, func() string { return e.process.Foreground().Dir })
	}
	spec.Resized = func(size container.Size) {
		if d.tracker.Resize(int(size.Cols)); d.recorder != nil {
			d.recorder.Resize(int(size.Rows), int(size.Cols))
		}
	}
	return d
}

func (d *diary) printed(stream int, output []byte) {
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
func (d *diary) end(outcome session.Outcome) {
	d.close()
	if d.Interactive {
		return
	}
	entry := d.Entry
	entry.Exit, entry.Signal, entry.Reason = outcome.Exit, outcome.Signal, outcome.Reason
	entry.DurationMS = time.Since(entry.Time).Milliseconds()
	d.mu.Lock()
	// Output that was cut off may end in the first part of a secret.
	for i := 0; i < len(d.streams) && outcome.Reason == session.Exited; i++ {
		_ = d.streams[i].Flush()
	}
	entry.Tail = d.secrets.String(d.tail.String()) // removing escape sequences can join the parts of one
	d.mu.Unlock()
	d.add(entry)
}

func (d *diary) close() {
	d.closed.Do(func() {
		if d.tracker != nil {
			d.tracker.Close()
		}
		if d.recorder != nil {
			_ = d.recorder.Close() // what could be written has been
		}
	})
}

func (p *passage) journalEntry(user identity.User, program string) journal.Entry {
	secrets := p.entry.diary.secrets
	return journal.Entry{
		Time: time.Now(), User: user.Name, By: by(user.Role == identity.Agent || program != ""), Program: program, Source: "gate",
		Command: question{args: p.readings[0]}.redacted(secrets), Directory: secrets.String(p.Dir),
	}
}

// journalStart notes a program that an agent's program starts. The gate does not see it end.
func (p *passage) journalStart() {
	e := p.entry
	if gate.OriginOf(p.Starters(), p.programs) != gate.Agent {
		return
	}
	if caller, err := p.Caller(); err == nil && !e.noted.Has(caller, p.readings[0]) {
		e.noted.Add(caller, p.readings[0])
		entry := p.journalEntry(identity.User{Name: e.User}, p.programs[len(p.programs)-1])
		entry.Reason = "started"
		e.diary.add(entry)
	}
}
