package timeline

import (
	"maps"
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/session"
)

// maxCarried bounds the authors that gather while no look succeeds.
const maxCarried = 256

// step is one look at the files. What it finds happened between the start of the last look and the end of this one.
type step struct {
	tracker *Tracker
	// samples are the actors as they were when it began, and carried the authors who had left by then.
	samples map[*Actor]sample
	carried []checkpoint.Author
	ended   bool
}

type sample struct {
	author      checkpoint.Author
	effort      backend.Effort
	acted, gone bool
}

func (t *Tracker) present() []*Actor {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.actors))
}

func (t *Tracker) beginStep() *step {
	s := &step{tracker: t, samples: map[*Actor]sample{}}
	t.locked(func() {
		s.carried, t.carried = t.carried, nil
		t.taken = s.carried
		for a := range t.actors {
			s.samples[a] = sample{author: a.current, acted: a.acted.Swap(false), gone: a.gone}
		}
	})
	for a, sample := range s.samples {
		sample.effort = a.effort()
		s.samples[a] = sample
	}
	return s
}

// authors is for checkpoint.Look.
//
// Nothing says which process changed a file. So a change is laid to each session that showed signs of work: it began, ended,
// started a program, was typed in or wrote to a file. Only if there is none does it go to those that merely ran, as servers do.
// A removal, a rename or a change of mode leaves no such sign. With traceless, others who merely ran therefore count too.
func (s *step) authors(traceless bool) (authors []checkpoint.Author, agentAtWork bool) {
	t := s.tracker
	efforts := map[*Actor]backend.Effort{}
	for _, a := range t.present() {
		efforts[a] = a.effort()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	worked := slices.Concat(s.carried, t.carried)
	var ran []checkpoint.Author
	for a, effort := range efforts {
		before, sampled := s.samples[a]
		if a.acted.Load() || !sampled {
			worked = append(worked, a.current)
		}
		if a.program != "" && !a.owner.Agent && effort.Unmarked != a.seen.Unmarked { // as the editor that has started the program
			worked = append(worked, a.owner)
		}
		// What an agent's command or a transfer does is work, whatever it is.
		busy := a.kind == session.SFTP || a.kind == session.Command && before.author.Agent && !a.ended
		switch used := effort.CPU != a.seen.CPU || !effort.Known && (before.author.Agent || a.kind != session.Terminal); {
		case !sampled:
		case before.acted, used && (busy || effort.Written != a.seen.Written):
			worked = append(worked, before.author)
		case used:
			ran = append(ran, before.author)
		}
	}
	agentAtWork = slices.ContainsFunc(slices.Concat(worked, ran), isAgent)
	if len(worked) == 0 {
		worked = ran
	}
	for _, a := range ran {
		if traceless && !slices.ContainsFunc(worked, func(w checkpoint.Author) bool { return w.User == a.User && w.Program == a.Program }) {
			worked = append(worked, a)
		}
	}
	slices.SortStableFunc(worked, func(a, b checkpoint.Author) int { return b.Began.Compare(a.Began) })
	for _, a := range worked {
		if !slices.Contains(authors, a) {
			authors = append(authors, a)
		}
	}
	return authors, agentAtWork
}

func isAgent(a checkpoint.Author) bool { return a.Agent }

// end is safe twice. If the look failed, all that the step stood for goes to the next.
func (s *step) end(succeeded bool) {
	t := s.tracker
	if s.ended {
		return
	}
	s.ended = true
	defer t.working.Request()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.taken = nil
	if succeeded {
		t.tracking, t.retry = true, time.Time{}
	} else {
		t.carry(s.carried...)
	}
	for a, sample := range s.samples {
		switch {
		case succeeded:
			a.seen = sample.effort
		case sample.acted, sample.gone:
			t.carry(sample.author)
		}
		if sample.gone {
			delete(t.actors, a)
		}
	}
}

// carry and agentAround are called with t.mu held.
func (t *Tracker) carry(authors ...checkpoint.Author) {
	for _, a := range authors {
		if len(t.carried) >= maxCarried {
			a = checkpoint.Author{}
		}
		if !slices.Contains(t.carried, a) {
			t.carried = append(t.carried, a)
		}
	}
}

// agentAround reports whether the next look may find an agent's changes.
func (t *Tracker) agentAround() bool {
	for a := range t.actors {
		if a.current.Agent {
			return true
		}
	}
	return slices.ContainsFunc(t.carried, isAgent) || slices.ContainsFunc(t.taken, isAgent)
}

func (t *Tracker) inUse() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.entering > 0 || t.agentAround()
}

// writeWorking leaves out people's terminals, most of which are idle.
func (t *Tracker) writeWorking() error {
	var authors []checkpoint.Author
	t.locked(func() {
		if t.agentAround() {
			authors = slices.Concat(t.taken, t.carried)
			for a := range t.actors {
				if a.current.Agent || a.kind != session.Terminal {
					authors = append(authors, a.current)
				}
			}
		}
	})
	if t.opened.Load() == nil || !t.automatic() || t.noted != nil && slices.Equal(*t.noted, authors) {
		return nil
	}
	t.noted = nil
	if err := t.store.NoteWorking(authors); err != nil {
		return err
	}
	t.noted = &authors
	return nil
}
