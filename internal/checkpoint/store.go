package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/object"
	"github.com/berth-ssh/berth/internal/checkpoint/internal/snapshot"
)

const (
	objectsDir = "objects"
	// workingFile lists who may have changed files since the head was seen, for the daemon after a crash.
	workingFile = "working"
)

// Store is safe for concurrent use. Its operations take turns, but List waits for none.
type Store struct {
	dir string
	// life ends with Close.
	life    context.Context //nolint:containedctx // as a lifetime
	end     context.CancelCauseFunc
	closing sync.Once
	// known is nil until the log has been read.
	known atomic.Pointer[history]

	// turn is full during an operation, which alone uses the rest.
	turn chan struct{}
	// objects is nil unless an operation or a Live needs it.
	objects *object.Store
	lives   int
	// pinned counts the diffs that are reading each tree.
	pinned map[object.ID]int
	// damaged has the next checkpoint read every file, which stores anew what was found damaged.
	damaged bool
}

// Open touches nothing. The first checkpoint makes the directory.
func Open(dir string) *Store {
	s := &Store{dir: dir, turn: make(chan struct{}, 1), pinned: map[object.ID]int{}}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s
}

// Close ends the operation that is under way, and refuses later ones. Nothing is written after it.
func (s *Store) Close() {
	s.closing.Do(func() {
		s.end(ErrClosed)
		s.turn <- struct{}{}
	})
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Store) history() (history, error) {
	if h := s.known.Load(); h != nil {
		return *h, nil
	}
	h, err := readLog(s.path(logFile))
	if err != nil {
		return h, err
	}
	s.known.CompareAndSwap(nil, &h)
	return *s.known.Load(), nil
}

// List returns the checkpoints, oldest first.
func (s *Store) List() (rows []Checkpoint, err error) {
	h, err := s.history()
	for _, p := range h.points {
		rows = append(rows, p.row())
	}
	return rows, err
}

// operation is one turn at a store.
type operation struct {
	*Store
	history
	ctx context.Context //nolint:containedctx // for the length of the turn
	// trees is set by load.
	trees snapshot.Store
	// away is set while it has given up its turn.
	away bool
}

// untilClosed returns a context that also ends with Close.
func (s *Store) untilClosed(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	stop := context.AfterFunc(s.life, func() { cancel(ErrClosed) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// operate runs work in its turn.
func (s *Store) operate(ctx context.Context, work func(*operation) error) (err error) {
	ctx, cancel := s.untilClosed(ctx)
	defer cancel()
	op := &operation{Store: s, ctx: ctx}
	if err := op.enter(ctx); err != nil {
		return err
	}
	defer op.leave()
	op.history, err = s.history()
	if err == nil {
		err = work(op)
	}
	if errors.Is(err, ErrDamaged) && !op.away {
		op.noteDamage()
	}
	return err
}

// noteDamage has the objects opened anew, since an index may not be what it was when it was read.
func (op *operation) noteDamage() {
	if op.objects != nil {
		op.objects.Rest()
	}
	op.objects, op.damaged = nil, true
}

func (op *operation) enter(ctx context.Context) error {
	select {
	case op.turn <- struct{}{}:
		op.away = false
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (op *operation) leave() {
	if op.away {
		return
	}
	if op.objects != nil {
		op.objects.Rest()
		if op.lives == 0 && len(op.pinned) == 0 {
			op.objects = nil
		}
	}
	op.away = true
	<-op.turn
}

// load makes the objects ready for use.
func (op *operation) load() (err error) {
	if op.objects == nil {
		if err := op.makeDirs(); err != nil {
			return err
		}
		op.objects, err = object.Open(op.path(objectsDir))
	}
	op.trees = snapshot.Store{Store: op.objects}
	return err
}

func (s *Store) makeDirs() error {
	for _, dir := range []string{s.dir, s.path(objectsDir)} {
		if err := os.Mkdir(dir, 0o700); err != nil && !os.IsExist(err) {
			return err
		}
	}
	return nil
}

// attempt leaves no new object behind if work fails.
func (op *operation) attempt(work func() error) error {
	if err := op.load(); err != nil {
		return err
	}
	rollBack := op.objects.Savepoint()
	err := work()
	if err == nil {
		err = op.objects.Sync()
	}
	if err != nil && rollBack() != nil {
		op.objects = nil
	}
	return err
}

// commit makes a change, whose objects are on the disk.
func (op *operation) commit(c change) error {
	if err := appendLog(op.path(logFile), c); err != nil {
		return err
	}
	op.history = op.with(c)
	if op.lines > 2*len(op.points)+spareLines {
		if lines, err := rewriteLog(op.path(logFile), op.history); err == nil { // or else at the next change
			op.lines = lines
		}
	}
	op.known.Store(new(op.history))
	return nil
}

// Working returns what NoteWorking was last given.
func (s *Store) Working() (authors []Author) {
	if file, err := os.Open(s.path(workingFile)); err == nil {
		defer file.Close()
		_ = json.NewDecoder(file).Decode(&authors) // after a power cut, their changes count as people's
	}
	return authors
}

// NoteWorking keeps a list of authors over the death of this process. It does not wait for the disk.
// One goroutine at a time may call it, and not after Close.
func (s *Store) NoteWorking(authors []Author) error {
	data, _ := json.Marshal(authors) // nothing in it can fail
	// What an earlier, longer list leaves at the end is never read. To cut it off would make ext4 write the file at once.
	file, err := os.OpenFile(s.path(workingFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(data, '\n'))
	return errors.Join(err, file.Close())
}
