package workspace

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/gate"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/session"
)

// note is what the next daemon needs to take a session over. The container keeps it, in memory.
// That daemon may be of a later release, so fields can be added and none may change its meaning.
type note struct {
	Info   session.Info `json:"info"`
	Open   audit.Record `json:"open"`
	Opener opener       `json:"opener"`

	Secrets  map[string][]byte `json:"secrets,omitempty"`
	Capacity int64             `json:"capacity,omitempty"`
	Writers  []string          `json:"writers,omitempty"`
	Passes   []gate.Pass       `json:"passes,omitempty"`
	Parked   time.Time         `json:"parked,omitzero"`
	// Outcome is set if the session has ended and left processes behind.
	Outcome   *session.Outcome `json:"outcome,omitempty"`
	Journaled *journaled       `json:"journaled,omitempty"`
}

// note is called with e.mu held, or before e is shared.
func (e *entry) note() []byte {
	n := note{
		Info: e.Info, Open: e.open, Opener: e.opener.asOpener(),
		Capacity: e.capacity, Writers: e.writers, Passes: e.passes.Unused(), Journaled: e.journaled, Outcome: e.outcome,
	}
	if _, n.Parked = e.Presence(); len(e.secrets) > 0 && (e.Lasting || e.journaled != nil) {
		n.Secrets = map[string][]byte{}
		for name, value := range e.secrets {
			n.Secrets[name] = []byte(value)
		}
	}
	data, _ := json.Marshal(n) // nothing in it can fail
	return data
}

// renote tells the container of a change. If that fails, the guest has gone, and the session with it.
func (e *entry) renote() {
	e.mu.Lock()
	defer e.mu.Unlock()
	_ = e.process.Renote(e.note())
}

// takeOver adopts the containers that still run, with their sessions, and closes the record of everything else that was open.
func (c *Core) takeOver() {
	unclosed := c.trail.Unclosed()
	open := map[string]bool{}
	for _, r := range unclosed {
		open[r.Event+" "+r.Workspace+" "+r.Session] = true
	}
	goesOn := map[string]bool{}
	for _, name := range c.runtime.Names() {
		w, home := c.workspaces[name], ""
		if w != nil {
			home = c.dir.Home(name)
		}
		box, err := c.runtime.Adopt(name, home)
		if err != nil {
			c.log.Warn("removed what was left of a container", "workspace", name, "error", err)
			continue
		}
		if foreign, _ := box.Foreign(); foreign {
			c.log.Warn("cannot adopt a workspace that another version of berth started, and left it running; "+
				"`berth workspace stop` ends it", "workspace", name)
		}
		recorded := open["workspace.start "+name+" "]
		if goesOn["workspace.start "+name+" "] = true; !recorded { // the trail was moved away
			c.owe(audit.Record{Event: "workspace.start", Workspace: name})
		}
		w.transition.Lock()
		c.attach(w, box)
		for _, a := range box.Adopted() {
			if id := c.adopt(w, a, func(r audit.Record) bool {
				if !recorded {
					c.owe(r)
				}
				return !recorded || open["session.open "+name+" "+r.Session]
			}); id != "" {
				goesOn["session.open "+name+" "+id] = true
			}
		}
		w.transition.Unlock()
	}

	for _, w := range c.workspaces {
		c.loadTasks(w)
	}
	for _, r := range unclosed {
		if !goesOn[r.Event+" "+r.Workspace+" "+r.Session] {
			c.owe(r.Closing(session.Lost))
			c.listLost(r)
		}
	}
	c.inbox.Revoke(func(r approval.Record) bool {
		return r.Kind == approval.Input && !goesOn["session.open "+r.Workspace+" "+r.Session]
	})
}

func lost() session.Outcome {
	return session.Outcome{Cause: session.Cause{Reason: session.Lost, Message: "this session was lost when the server or its host stopped; start it again"}}
}

func (c *Core) listLost(r audit.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.Event == "session.open" && c.known[r.Session] == nil {
		info := session.Info{ID: r.Session, Workspace: r.Workspace, User: r.User, Kind: r.Kind, Started: r.Time}
		c.remember(&entry{Session: session.Over(info, lost(), nil)})
	}
}

// adopt takes over one process, and returns its session's ID if that goes on. isOpen says whether the trail has it as open.
// A session that needed its client is over, but what it left running stays under its gate and its timeout.
func (c *Core) adopt(w *workspace, a container.Adopted, isOpen func(audit.Record) bool) (id string) {
	var n note
	e := &entry{workspace: w, run: w.run, process: a.Process}
	closeFiles := func() {
		for _, file := range a.Files {
			file.Close()
		}
	}
	err := json.Unmarshal(a.Note, &n)
	if err == nil {
		e.opener, err = c.callerOf(n.Open, n.Opener)
	}
	if err != nil { // the relay, or a start that was cut short: nothing says what it may do
		_ = a.Kill()
		a.Close()
		closeFiles()
		return ""
	}
	e.open, e.capacity, e.writers, e.journaled, e.secrets = n.Open, n.Capacity, n.Writers, n.Journaled, map[string]string{}
	for name, value := range n.Secrets {
		e.secrets[name] = string(value)
	}
	for _, pass := range n.Passes {
		e.passes.Add(pass.Holder, pass.Args)
	}

	if len(a.Files) > 0 && a.Stdout != nil && isOpen(n.Open) {
		path := ""
		if n.Info.Kind == session.Task {
			path = c.dir.TaskOutput(w.name, n.Info.ID)
		}
		output, err := session.OpenOutput(path, n.Capacity, a.Files, n.Info.Kind == session.Terminal, redact.New(e.secrets))
		if err == nil {
			c.count(w, n.Info.Kind)
			c.assemble(e, session.Spec{Info: n.Info, Process: a.Process, Output: output, Parked: n.Parked})
			c.track(e)
			return n.Info.ID
		}
		c.log.Error("cannot take over a session's output", "session", n.Info.ID, "error", err)
	}
	closeFiles()
	e.outcome = cmp.Or(n.Outcome, new(lost()))
	e.Session = session.Remains(n.Info, *e.outcome, a.Process)
	if e.journaled != nil {
		e.diary = c.newDiary(e, nil)
	}
	c.track(e)
	return ""
}
