package object

import (
	"context"
	"errors"
	"slices"
)

// wasteShare is the part of a pack that must be unused before it is worth writing anew.
const wasteShare = 16

// Marks are the objects that are still needed. Put nothing in the store while they are in use.
type Marks struct {
	// Size is the space that they take.
	Size  int64
	store *Store
	packs map[*pack]*packMarks
}

type packMarks struct {
	marked []bool // by position
	space  int64
}

// NewMarks returns a set that has no object yet. Call Sync first.
func (s *Store) NewMarks() *Marks {
	m := &Marks{store: s, packs: map[*pack]*packMarks{}}
	for _, p := range s.packs {
		m.packs[p] = &packMarks{marked: make([]bool, len(p.keys))}
	}
	return m
}

// Add reports whether an object is in the store, and was not marked before.
func (m *Marks) Add(id ID) (added bool, err error) {
	at, err := m.store.find(id)
	if at.pack == nil || m.packs[at.pack].marked[at.position] {
		return false, err
	}
	m.packs[at.pack].marked[at.position] = true
	m.packs[at.pack].space += at.space()
	m.Size += at.space()
	return true, nil
}

// Sweep frees the space of the objects that are not marked. It leaves a little in each pack, as long as the store is within limit.
func (m *Marks) Sweep(ctx context.Context, limit int64) error {
	s := m.store
	for _, p := range slices.Clone(s.packs) { // first those that need no room
		if m.packs[p].space == 0 {
			if err := s.drop(p); err != nil {
				return err
			}
		}
	}
	for _, p := range slices.Backward(slices.Clone(s.packs)) { // the last first, before anything is moved into it
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		waste := p.space() - m.packs[p].space
		if waste > p.space()/wasteShare || waste > 0 && s.Size() > limit {
			rollBack := s.Savepoint()
			if err := s.move(p, m.packs[p].marked); err != nil {
				return errors.Join(err, rollBack())
			}
			if err := s.drop(p); err != nil {
				return err
			}
		}
	}
	return nil
}

// move copies the marked objects of a pack to the end of the store.
func (s *Store) move(p *pack, marked []bool) error {
	records, err := p.records()
	if err == nil && p == s.last() {
		err = s.beginPack()
	}
	if err != nil {
		return err
	}
	for position, r := range records[:min(len(records), len(marked))] {
		if !marked[position] {
			continue
		}
		data, err := s.read(place{r, p, position})
		if err == nil {
			err = s.add(r.id, data, r.compressed)
		}
		if err != nil && !errors.Is(err, ErrDamaged) {
			return err
		}
	}
	return s.Sync()
}

func (s *Store) drop(p *pack) error {
	s.packs = slices.DeleteFunc(s.packs, func(other *pack) bool { return other == p })
	return p.remove()
}
