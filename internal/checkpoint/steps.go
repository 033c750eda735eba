package checkpoint

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/snapshot"
)

// maxNamed bounds each list of paths that is returned.
const maxNamed = 1000

// Selection picks agents' commands. The zero value picks the latest one that changed files.
type Selection struct {
	Session string
	Since   time.Time
	// User is an agent, or an agent's program.
	User string
	// After and Through are checkpoints. Only the steps between them count.
	After, Through string
}

// onlyLatest reports whether it picks one command.
func (s Selection) onlyLatest() bool { return s == Selection{User: s.User} }

// span returns the indexes of After and Through, or those of the ends where one is not given.
func (s Selection) span(points []point) (after, through int, err error) {
	after, through = -1, len(points)-1
	if s.After != "" {
		after, err = index(points, s.After)
	}
	if err == nil && s.Through != "" {
		through, err = index(points, s.Through)
	}
	return after, through, err
}

func (s Selection) has(a Author) bool {
	return a.Agent && (s.Session == "" || strings.EqualFold(a.Session, s.Session)) && (s.User == "" || a.User == s.User || a.Program == s.User)
}

// steps are those of a Selection, oldest first, by the indexes of their points.
type steps struct {
	indexes []int
	// authors are the ones selected, with one entry for each session. others may have made some of the same steps.
	authors, others []Author
	// commands has an author for each command, where authors has one for each session.
	commands []Author
	// shared are the steps that others had a part in.
	shared []int
}

// steps leaves out those that have been undone, unless withUndone is set, and those whose index matters rejects.
// own is whose latest command is preferred.
func (h history) steps(s Selection, own string, withUndone bool, matters func(int) bool) (picked steps, err error) {
	after, through, err := s.span(h.points)
	if err != nil {
		return picked, err
	}
	counts := func(i int) bool {
		p := h.points[i]
		return after < i && i <= through && p.byAgent() && (withUndone || p.Undone.IsZero()) && !p.Since.Before(s.Since) && matters(i)
	}
	has := s.has
	if s.onlyLatest() {
		latest := h.latest(counts, func(a Author) bool { return s.has(a) && a.User == own })
		if !latest.Agent {
			latest = h.latest(counts, s.has)
		}
		has = func(a Author) bool { return a.Agent && a.sameCommand(latest) }
	}
	for i, p := range h.points {
		if !slices.ContainsFunc(p.Authors, has) || !counts(i) {
			continue
		}
		if i == 0 {
			if withUndone || s.onlyLatest() && i < len(h.points)-1 {
				continue
			}
			return picked, refuse("the checkpoint from before %s's command in the session %s has gone; "+
				"see `berth checkpoint list`, and choose a later time", p.User, p.Session)
		}
		picked.add(i, p.Authors, has)
	}
	return picked, nil
}

func (h history) latest(counts func(int) bool, has func(Author) bool) (latest Author) {
	for i, p := range h.points {
		for _, a := range p.Authors {
			if has(a) && !a.Began.Before(latest.Began) && counts(i) {
				latest = a
			}
		}
	}
	return latest
}

func (s *steps) add(i int, authors []Author, has func(Author) bool) {
	s.indexes = append(s.indexes, i)
	for _, a := range authors {
		if has(a) && !slices.ContainsFunc(s.authors, a.sameSession) {
			s.authors = append(s.authors, a)
		}
		if has(a) && !slices.ContainsFunc(s.commands, a.sameCommand) {
			s.commands = append(s.commands, a)
		}
	}
	for _, a := range authors {
		if slices.ContainsFunc(authors, func(other Author) bool { return has(other) && other.sameSession(a) }) {
			continue
		}
		if !slices.Contains(s.shared, i) {
			s.shared = append(s.shared, i)
		}
		if !slices.ContainsFunc(s.others, a.sameSession) {
			s.others = append(s.others, a)
		}
	}
}

// Paths is a list that may have been cut short.
type Paths struct {
	// Names are relative to the top, which is "".
	Names []string
	// More counts those that are not named. It can count one twice.
	More int
}

func (p *Paths) add(path string) {
	switch {
	case slices.Contains(p.Names, path):
	case len(p.Names) < maxNamed:
		p.Names = append(p.Names, path)
	default:
		p.More++
	}
}

// Any reports whether there are some.
func (p Paths) Any() bool { return len(p.Names) > 0 }

// plan is a tree that is made of others.
type plan struct {
	op        *operation
	scope     snapshot.Scope
	conflicts Paths
	left      Paths
}

// revert takes the step from one point to another out of a tree.
func (p *plan) revert(tree snapshot.Entry, from, to point) (snapshot.Entry, error) {
	before, beforeErr := p.op.root(from)
	after, afterErr := p.op.root(to)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return tree, err
	}
	// What was excluded and absent has no entry that would say so.
	scope := func(path string) snapshot.Reach {
		reach := p.scope(path)
		if reach != snapshot.Outside && (matches(from.Exclude, path) || matches(to.Exclude, path)) {
			p.left.add(path)
			return snapshot.Outside
		}
		return reach
	}
	reverter := snapshot.Reverter{Store: p.op.trees, Scope: scope, Conflict: p.conflicts.add, Left: p.left.add, Alike: p.op.sameIndex}
	return reverter.Revert(p.op.ctx, tree, before, after)
}

func (p *plan) revertSteps(tree snapshot.Entry, indexes []int) (_ snapshot.Entry, err error) {
	for _, i := range slices.Backward(indexes) {
		tree, err = p.revert(tree, p.op.points[i-1], p.op.points[i])
		if err != nil {
			break
		}
	}
	return tree, err
}
