package gate

import (
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/judge"
)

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
