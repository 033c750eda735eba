package checkpoint

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/files"
	"github.com/berth-ssh/berth/internal/checkpoint/internal/object"
	"github.com/berth-ssh/berth/internal/checkpoint/internal/snapshot"
)

// untouchedFile exists while a workspace is stopped with its files as the head has them. It holds a fingerprint.
const untouchedFile = "untouched"

// Live is a Store with the files of its running workspace.
type Live struct {
	store *Store
	tree  *Tree
	// Unwatched has every checkpoint look at every file.
	Unwatched bool

	// The store's turn guards the rest.
	started, closed bool
	watcher         *files.Watcher
	// seen is the root since which the watcher has gathered changes, with exclude as it was then.
	seen    object.ID
	exclude []string
	// confirmed is when the files were last found to be as the head has them.
	confirmed time.Time
}

// Attach returns a Live, which the caller closes before the tree.
func (s *Store) Attach(tree *Tree) *Live { return &Live{store: s, tree: tree} }

// Close waits for an operation that is under way. It is safe twice.
func (l *Live) Close() {
	_ = l.store.operate(context.Background(), func(op *operation) error { // fails once the store has closed, and needs nothing
		if l.started && !l.closed {
			op.lives--
		}
		l.closed = true
		return nil
	})
	l.watcher.Close()
}

// fingerprint changes if the files are replaced while the workspace is stopped, or are to be covered differently.
func (l *Live) fingerprint(settings Settings) string {
	var top unix.Stat_t
	if unix.Fstat(int(l.tree.Top.Fd()), &top) != nil || len(l.tree.Mounts) > 0 { // the host can change its directories at any time
		return ""
	}
	return fmt.Sprintf("%d %v %q", top.Ino, top.Ctim, settings.Exclude)
}

// Seal notes that the head has the files as they are, and that nothing will change them. The next start then needs no checkpoint.
func (l *Live) Seal(settings Settings) {
	_ = os.WriteFile(l.store.path(untouchedFile), []byte(l.fingerprint(settings)), 0o600) // or else the next start takes one
}

// Sealed reports whether the workspace is stopped, and the head has its files.
func (s *Store) Sealed() bool {
	info, err := os.Stat(s.path(untouchedFile))
	return err == nil && info.Size() > 0
}

// Unseal comes before anything can change a workspace's files. It returns what Matches needs.
func (s *Store) Unseal() (seal string, err error) {
	data, err := os.ReadFile(s.path(untouchedFile))
	if err != nil {
		return "", nil //nolint:nilerr // there is none
	}
	return string(data), os.Remove(s.path(untouchedFile))
}

// Matches reports whether the files were as the head has them when the store was unsealed.
func (l *Live) Matches(seal string, settings Settings) bool {
	return seal != "" && seal == l.fingerprint(settings)
}

// scan stores the files as they are now, and returns them as a point with no ID. It is the head if nothing has changed.
func (l *Live) scan(op *operation, look Look) (point, error) {
	if !l.started && !l.closed {
		l.started = true
		op.lives++
		if !l.Unwatched {
			l.watcher = files.NewWatcher()
		}
	}
	whole := look.Thorough || l.seen.IsZero() || l.seen != op.head.Root || !slices.Equal(l.exclude, look.Exclude)
	changes := l.tree.Changes(l.watcher)
	if changes == nil && !whole && !op.damaged {
		return op.head.point, nil
	}

	l.seen = object.ID{} // the changes are used up, also if this fails
	scan := files.Scan{
		Tree: l.tree, Store: op.trees, Watcher: l.watcher, Excluded: look.excludes, Whole: whole, Reread: op.damaged, Progress: look.Progress,
	}
	if scan.Progress == nil {
		scan.Progress = func(int, int64) {}
	}
	top, err := scan.Run(op.ctx, op.head.Root, changes)
	if err != nil {
		return point{}, err
	}
	p := point{Since: scan.Latest, Exclude: look.Exclude}
	p.Time = time.Now()
	// A file's clock lags a little, and may have been set.
	if p.Since.Before(l.confirmed) {
		p.Since = l.confirmed
	}
	if p.Since.IsZero() || p.Since.After(p.Time) {
		p.Since = p.Time
	}
	p.Root, err = op.trees.PutRoot(top)
	return p, err
}

// Gaps returns the paths that the head lacks though they are not excluded or mounted, up to a limit. With more, it returns the top.
func (l *Live) Gaps(ctx context.Context) (paths []string, err error) {
	err = l.store.operate(ctx, func(op *operation) error {
		top, err := op.root(op.head.point)
		if err != nil {
			return err
		}
		return op.trees.Gaps(top, snapshot.Everything, func(path string, gap snapshot.Gap) {
			if gap == snapshot.Unreadable && len(paths) <= maxNamed {
				paths = append(paths, path)
			}
		})
	})
	if len(paths) > maxNamed {
		paths = []string{""}
	}
	return paths, err
}

func (op *operation) root(p point) (snapshot.Entry, error) {
	if err := op.load(); err != nil {
		return snapshot.Entry{}, err
	}
	return op.trees.Root(p.Root)
}
