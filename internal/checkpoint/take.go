package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/snapshot"
)

// workPause is how long an agent must have changed nothing for its next command to begin new work.
const workPause = time.Hour

// Look is a look at the files as they are now.
type Look struct {
	Settings
	// Thorough looks at every file, and not only at those that the kernel has named.
	Thorough bool
	// Progress is called often, with the counts so far. It may be nil.
	Progress func(files int, bytes int64)
	// Authors is called after the look, and says who may have changed files since the last. It may be nil.
	// If any agent has been at work, even one that seems to have written nothing, a change leaves checkpoints.
	// traceless says that a file has gone or has another mode, which takes no writing.
	Authors func(traceless bool) (authors []Author, agentAtWork bool)
	// Record is told of the checkpoints that have been added, and of how many were removed to make room. It may be nil.
	Record func(added []Checkpoint, removed int)
}

// Add asks for a checkpoint, whether or not an agent has changed something.
type Add struct {
	By Author
	// Name may be empty. A checkpoint that a person has named stays until it is removed.
	Name string
	// Before says that it comes before By's command. It is then protected, and one that has the same files will do.
	Before bool
}

// Take looks at the files. If an agent has changed them, it adds checkpoints of before and after.
func (l *Live) Take(ctx context.Context, look Look) error {
	return l.store.operate(ctx, func(op *operation) error { return l.take(op, look, nil) })
}

// Add is Take, and returns a checkpoint of the files as they are.
func (l *Live) Add(ctx context.Context, look Look, add Add) (added Checkpoint, err error) {
	err = l.store.operate(ctx, func(op *operation) error {
		if _, err := index(op.points, add.Name); err == nil {
			return refuse("there is already a checkpoint named %s; choose another name, or have a person remove that one", add.Name)
		}
		err := l.take(op, look, func(d *draft) {
			if add.Before {
				d.catchUpWithState()
				d.protect(d.listHead(add.By))
				return
			}
			p := d.addHead(add.By, Manual)
			p.Name, p.Pinned, p.AgentsOwn = add.Name, add.Name != "" && !add.By.Agent, add.By.Agent
		})
		if err == nil {
			added = op.points[len(op.points)-1].row()
		}
		return err
	})
	return added, err
}

// draft is a history that is being added to.
type draft struct {
	history
	op *operation
	// first is the index of the first point that is new or changed.
	first int
	// seen is when the head was last known to be true.
	seen time.Time
}

func (op *operation) draft(seen time.Time) *draft {
	d := &draft{history: op.history, op: op, first: len(op.points), seen: seen}
	d.points = slices.Clip(d.points) // they are copied only if they change, which most looks do not do
	return d
}

// take is the one way by which checkpoints are added. finish may add more to the draft, and may be nil.
func (l *Live) take(op *operation, look Look, finish func(*draft)) error {
	began, d := time.Now(), op.draft(l.confirmed)
	var removed []string
	err := op.attempt(func() (err error) {
		// Until the look is over, there is no telling what will have to go. So for a moment the store may take twice its space.
		op.objects.Limit = max(op.objects.Size(), look.Space) + look.Space
		defer func() { op.objects.Limit = 0 }()
		now, err := l.scan(op, look)
		if err != nil {
			return err
		}
		if err := d.advance(now, look); err != nil {
			return err
		}
		if finish != nil {
			finish(d)
		}
		removed, err = d.makeRoom(look.Settings)
		return err
	})
	if err != nil {
		return err
	}
	added := d.added()
	if err := d.commit(removed); err != nil {
		return err
	}
	l.seen, l.exclude, l.confirmed, op.damaged = op.head.Root, look.Exclude, began, false
	if look.Record != nil {
		look.Record(added, len(removed))
	}
	if op.objects.Size() > look.Space {
		_ = op.collect(look.Space) // the checkpoint stands, and the next one tries again
	}
	return nil
}

func (d *draft) added() (rows []Checkpoint) {
	for _, p := range d.points[len(d.op.points):] {
		rows = append(rows, p.row())
	}
	return rows
}

func (d *draft) commit(removed []string) error {
	if d.first == len(d.points) && len(removed) == 0 && d.head.Root == d.op.head.Root && slices.Equal(d.head.Exclude, d.op.head.Exclude) {
		return nil
	}
	c := d.without(removed)
	c.Put = append(slices.Clone(d.points[d.first:]), c.Put...)
	c.Head = &d.head
	if !d.head.Ahead && len(d.points) > 0 && slices.Contains(removed, d.points[len(d.points)-1].ID) {
		d.head.Ahead = true
	}
	return d.op.commit(c)
}

// advance makes now the head.
func (d *draft) advance(now point, look Look) error {
	if d.head.Root.IsZero() {
		d.head, d.seen = head{now, true}, now.Time
		return nil
	}
	step, err := d.op.count(d.head.point, now)
	if err != nil {
		return err
	}
	var authors []Author
	var agentAtWork bool
	if look.Authors != nil {
		authors, agentAtWork = look.Authors(step.traceless)
	}
	agent := Author{}
	if i := slices.IndexFunc(authors, func(a Author) bool { return a.Agent }); i >= 0 {
		agent = authors[i]
	}
	// An agent's program writes its own state all the time. That is worth a checkpoint only where some of it goes.
	stateMatters := step.stateRemoved || step.state && agent.Agent && agent.Program == ""
	switch {
	case agentAtWork && (step.files > 0 || stateMatters):
		if stateMatters {
			d.catchUpWithState()
		}
		if i := d.listHead(agent); d.beginsWork(agent) {
			d.protect(i)
		}
		d.head, d.seen = head{now, true}, now.Time
		if !agent.Agent && len(authors) > 0 {
			agent = authors[0]
		}
		p := d.addHead(agent, Command)
		p.Authors, p.StateRemoved = authors, step.stateRemoved && agent.Program == ""
	case step.files > 0:
		d.head, d.seen = head{now, true}, now.Time
	case d.op.coversMore(d.head.point, now): // the last checkpoint cannot stand for these files
		d.head, d.seen = head{now, true}, now.Time
	default:
		d.head.Root = now.Root
	}
	return nil
}

// catchUpWithState has the head count as ahead even if only the agents' own state is not as the last checkpoint has it.
func (d *draft) catchUpWithState() {
	if !d.head.Ahead && len(d.points) > 0 {
		step, err := d.op.count(d.points[len(d.points)-1], d.head.point)
		d.head.Ahead = step.state || err != nil
	}
}

// coversMore reports whether to covers what from does not. It takes a tree that cannot be read for one that does.
func (op *operation) coversMore(from, to point) bool {
	if !slices.Equal(from.Exclude, to.Exclude) {
		return true
	}
	if from.Root == to.Root {
		return false
	}
	first, firstErr := op.root(from)
	second, secondErr := op.root(to)
	more, err := op.trees.CoversMore(first, second)
	return more || errors.Join(firstErr, secondErr, err) != nil
}

// addHead adds the head as a checkpoint. The result is valid until the next is added.
func (d *draft) addHead(by Author, cause string) *point {
	p := d.head.point
	p.Checkpoint = Checkpoint{
		ID: strings.ToLower(rand.Text()[:10]), Time: time.Now(), User: by.User, Program: by.Program, Session: by.Session, Cause: cause,
	}
	if cause == before+Command {
		p.Time = later(d.head.Time, d.seen)
	}
	if len(d.points) > 0 {
		last := d.points[len(d.points)-1]
		step, _ := d.op.count(last, p) // the count is only shown
		p.Files, p.Time = step.files, later(p.Time, last.Time)
	}
	d.points, d.head.Ahead = append(d.points, p), false
	return &d.points[len(d.points)-1]
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// listHead returns the index of a checkpoint that has the head's files. It adds one if there is none.
func (d *draft) listHead(by Author) int {
	if d.head.Ahead || len(d.points) == 0 {
		d.addHead(by, before+Command)
	}
	return len(d.points) - 1
}

func (d *draft) protect(i int) {
	if !d.points[i].Protected {
		d.points = slices.Clone(d.points)
		d.points[i].Protected, d.first = true, min(d.first, i)
	}
}

// beginsWork reports whether an agent's next step is the first since it paused, or since anyone but an agent changed the files.
func (d *draft) beginsWork(agent Author) bool {
	for _, p := range slices.Backward(d.points) {
		switch {
		case time.Since(p.Time) > workPause, p.Files > 0 && !p.byAgent():
			return true
		case slices.ContainsFunc(p.Authors, func(a Author) bool { return a.Agent && a.User == agent.User && a.Program == agent.Program }):
			return false
		}
	}
	return true
}

// stepSize is how much differs between two points.
type stepSize struct {
	files int
	// state is set if the agents' own state differs, and stateRemoved if some of that has gone.
	state, stateRemoved bool
	// traceless is set if another file has gone, or has another mode.
	traceless bool
}

// count takes a damaged tree for one that differs.
func (op *operation) count(from, to point) (size stepSize, err error) {
	if from.Root == to.Root {
		return size, nil
	}
	err = op.compare(from, to, snapshot.Everything, func(path string, from, to snapshot.Entry) error {
		if inAgentState(path) {
			size.state, size.stateRemoved = true, size.stateRemoved || !to.Exists()
		} else {
			size.files++
			size.traceless = size.traceless || from.Exists() && from.Mode != to.Mode
		}
		return nil
	})
	if errors.Is(err, ErrDamaged) {
		return stepSize{files: size.files + 1}, nil
	}
	return size, err
}

func (op *operation) compare(from, to point, scope snapshot.Scope, visit func(path string, from, to snapshot.Entry) error) error {
	first, firstErr := op.root(from)
	second, secondErr := op.root(to)
	if err := errors.Join(firstErr, secondErr); err != nil {
		return err
	}
	return op.trees.Compare(op.ctx, first, second, scope, visit)
}
