package gate

import (
	"slices"
	"sync"

	"github.com/berth-ssh/berth/internal/agent"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/timeline"
)

// maxExcused bounds the shells that a session remembers. Losing one costs a question.
const maxExcused = 64

// identify finds out whether the exec starts an agent's program.
func (p *passage) identify(path string) {
	if len(p.terms.Programs) == 0 {
		return
	}
	file := p.Resolve(path)
	for _, args := range p.readings {
		if name := agent.Identify(file, args, p.Resolve, func(name string) bool { return p.terms.Programs[name] != "" }); name != "" {
			p.starts = name
		}
	}
}

// program is the innermost of the agents' programs that the exec runs under.
func (p *passage) program() string { return p.programs[len(p.programs)-1] }

// read takes the wrapper off what an agent's program starts, and tells the model's commands from the program's own.
func (p *passage) read() {
	switch {
	case p.origin == Agent && len(p.readings) == 1:
		c := agent.Read(p.program(), p.readings[0])
		p.readings[0], p.text, p.housekeeping = c.Args, c.Text, c.Housekeeping
	case p.origin == AgentText:
		p.housekeeping = agent.InWrapper(p.readings[0])
	}
	if p.housekeeping {
		p.excuseShell()
	}
}

// excuseShell is for text that a person has approved, or that is housekeeping. As in an
// exec request, the programs that it starts then need no rule of their own.
func (p *passage) excuseShell() {
	if p.text == "" {
		return
	}
	if caller, err := p.Caller(); err == nil {
		p.excused.add(caller)
	}
}

// needsNoRule reports whether the exec may be one that no rule lists.
func (p *passage) needsNoRule() bool {
	if p.origin == AgentText && !p.housekeeping {
		for s := range p.Starters() {
			if p.excused.has(s.ID) {
				return true
			}
		}
	}
	return p.housekeeping
}

// shells holds the IDs of the latest that were added. The zero value is empty.
type shells struct {
	mu  sync.Mutex
	ids []string
}

func (s *shells) add(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ids = append(s.ids[max(0, len(s.ids)-maxExcused+1):], id)
}

func (s *shells) has(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.ids, id)
}

func (p *passage) startsProgram() bool {
	return p.starts != "" && !slices.Contains(p.programs, p.starts)
}

// isModels reports whether a model has asked an agent's program for the exec.
func (p *passage) isModels() bool {
	return (p.origin == Agent || p.origin == AgentShell) && !p.housekeeping
}

// beginsCommand reports, once for each start, whether this is an agent's program or a command that one starts.
func (p *passage) beginsCommand() bool {
	if p.startsProgram() {
		return true
	}
	if !p.isModels() {
		return false
	}
	caller, err := p.Caller()
	if err != nil || p.begun.Has(caller, p.readings[0]) {
		return false
	}
	p.begun.Add(caller, p.readings[0])
	return true
}

// begin lets a command start, once the files as they are can be returned to.
func (p *passage) begin() {
	var unsaved error
	if p.startsProgram() {
		if err := p.Mark(p.starts); err != nil {
			p.refuse(p.fault("put "+p.starts+" under its policy", err))
			return
		}
		unsaved = p.entry.Actor.StartsProgram(p.Exec, p.starts, p.tell)
	} else {
		unsaved = p.followCommand()
	}
	if unsaved != nil {
		p.tell(timeline.Warning(unsaved))
	}
	p.Allow()
}

// followCommand gives a command of an agent's program its place in the timeline and the journal. The error is that of its checkpoint.
func (p *passage) followCommand() error {
	e := p.entry
	command, unsaved := e.Actor.StartsCommand(p.program(), p.tell)
	journal := func(*backend.Exit) {}
	if e.Diary != nil {
		entry := p.journalEntry(identity.User{Name: e.User}, p.program())
		entry.Time = command.Began // by which an undo finds it
		journal = e.Diary.Begin(entry)
	}
	ended := func(exit *backend.Exit) {
		journal(exit)
		command.Ended(exit != nil && (exit.Code != 0 || exit.Signal != 0))
	}
	if p.AfterExit(ended) != nil { // it has gone already
		ended(nil)
	}
	return unsaved
}
