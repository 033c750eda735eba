package gate

import (
	"slices"

	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/timeline"
)

func (p *passage) startsProgram() bool {
	return p.starts != "" && !slices.Contains(p.programs, p.starts)
}

// beginsCommand reports, once for each start, whether this is an agent's program or a command that one starts.
func (p *passage) beginsCommand() bool {
	if p.startsProgram() {
		return true
	}
	if len(p.programs) == 0 || p.starts != "" || OriginOf(p.Starters(), p.programs) != Agent {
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
	e := p.entry
	var unsaved error
	if p.startsProgram() {
		if err := p.Mark(p.starts); err != nil {
			p.refuse(p.fault("put "+p.starts+" under its policy", err))
			return
		}
		unsaved = e.Actor.StartsProgram(p.Exec, p.starts, p.tell)
	} else {
		program := p.programs[len(p.programs)-1]
		unsaved = e.Actor.StartsCommand(p.Exec, program, p.tell)
		if e.Diary != nil { // the gate does not learn how it ends
			entry := p.journalEntry(identity.User{Name: e.User}, program)
			entry.Reason = "started"
			e.Diary.Add(entry)
		}
	}
	if unsaved != nil {
		p.tell(timeline.Warning(unsaved))
	}
	p.Allow()
}

func (p *passage) author(q judge.Question) checkpoint.Author {
	return checkpoint.Author{User: q.User.Name, Program: q.Program, Session: p.entry.ID, Agent: q.User.Role == identity.Agent || q.Program != ""}
}

// lift reports whether a checkpoint has taken the place of a person's approval. If not, q says why.
func (p *passage) lift(q *judge.Question) bool {
	run := p.entry.Run
	if q.NotLifted == nil {
		q.NotLifted = p.gate.Timeline.Of(run).Cover(run.Context(), p.author(*q), q.Reach, p.tell)
	}
	if q.NotLifted == nil {
		q.NotLifted = p.gate.Judge.Lift(*q)
	}
	if caller, err := p.Caller(); err == nil && q.NotLifted == nil {
		p.approved.Add(caller, p.readings[0])
	}
	return q.NotLifted == nil
}

// recheck is for a program in a command that needed no approval because a checkpoint covered what its
// text showed. The real arguments may reach further, as through a link that the command has made.
func (p *passage) recheck() {
	run := p.entry.Run
	if q := p.strictest(true); q.Liftable {
		q.NotLifted = p.gate.Timeline.Of(run).Uncovered(run.Context(), q.Reach)
		if q.NotLifted != nil {
			p.stop(q)
			return
		}
	}
	p.allow()
}
