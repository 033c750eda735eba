package checkpoint_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/checkpoint"
)

// nobody owns the files where a test that runs as root wants them to be another user's.
const nobody = 65534

// workspace is a real tree with its store.
type workspace struct {
	t             *testing.T
	dir, storeDir string
	tree          *checkpoint.Tree
	store         *checkpoint.Store
	live          *checkpoint.Live
	settings      checkpoint.Settings
	unwatched     bool
	// added has what the last look added.
	added []checkpoint.Checkpoint
}

func newWorkspace(t *testing.T) *workspace {
	t.Helper()
	w := &workspace{t: t, storeDir: filepath.Join(t.TempDir(), "store"), settings: checkpoint.Settings{Keep: 7 * 24 * time.Hour, Space: 1 << 30}}
	w.dir, w.tree = newTree(t, -1)
	w.open()
	t.Cleanup(w.close)
	return w
}

func newTree(t *testing.T, owner int) (dir string, tree *checkpoint.Tree) {
	t.Helper()
	dir = t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Chown(dir, owner, owner))
	top, err := os.Open(dir)
	must(t, err)
	t.Cleanup(func() {
		top.Close()
		openUp(dir)
	})
	return dir, &checkpoint.Tree{Top: top, Owner: owner}
}

// openUp lets an ordinary user remove a tree.
func openUp(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
}

func (w *workspace) open() {
	w.store = checkpoint.Open(w.storeDir)
	w.live = w.store.Attach(w.tree)
	w.live.Unwatched = w.unwatched
}

func (w *workspace) close() {
	w.live.Close()
	w.store.Close()
}

// restart forgets all that is not on the disk.
func (w *workspace) restart() {
	w.close()
	w.open()
}

// unwatch is needed in a synctest bubble, whose clock stands still while a goroutine waits for inotify.
func (w *workspace) unwatch() *workspace {
	w.unwatched, w.live.Unwatched = true, true
	return w
}

// giveAway has the tree belong to another user, as it does under a daemon that is root. It does nothing without root.
func (w *workspace) giveAway() {
	if os.Geteuid() == 0 {
		must(w.t, os.Chown(w.dir, nobody, nobody))
		w.tree.Owner = nobody
	}
}

// asOwner runs f with the rights of the tree's user.
func (w *workspace) asOwner(f func()) {
	if w.tree.Owner >= 0 {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		must(w.t, errors.Join(unix.Setfsgid(w.tree.Owner), unix.Setfsuid(w.tree.Owner)))
		defer func() { must(w.t, errors.Join(unix.Setfsuid(0), unix.Setfsgid(0))) }()
	}
	f()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func wantRefusal(t *testing.T, err error) {
	t.Helper()
	if _, ok := errors.AsType[*checkpoint.RequestError](err); !ok {
		t.Fatalf("got %v, want a refusal for the user", err)
	}
}

// command is a new command of an agent.
func command(user, session string) checkpoint.Author {
	return checkpoint.Author{User: user, Session: session, Agent: true, Began: time.Now()}
}

func (w *workspace) look(authors ...checkpoint.Author) checkpoint.Look {
	return checkpoint.Look{
		Settings: w.settings,
		Authors: func(bool) ([]checkpoint.Author, bool) {
			return authors, slices.ContainsFunc(authors, func(a checkpoint.Author) bool { return a.Agent })
		},
		Record: func(added []checkpoint.Checkpoint, _ int) { w.added = added },
	}
}

// take looks at what the authors did, or with none at what people did.
func (w *workspace) take(authors ...checkpoint.Author) {
	w.t.Helper()
	must(w.t, w.live.Take(w.t.Context(), w.look(authors...)))
}

// run has change be a command of the agent bot.
func (w *workspace) run(session string, change func()) {
	w.t.Helper()
	w.take()
	change()
	w.take(command("bot", session))
}

func (w *workspace) add(name string) checkpoint.Checkpoint {
	w.t.Helper()
	added, err := w.live.Add(w.t.Context(), w.look(), checkpoint.Add{By: checkpoint.Author{User: "ann"}, Name: name})
	must(w.t, err)
	return added
}

func (w *workspace) tryRewind(r checkpoint.Rewind) (checkpoint.Rewound, error) {
	r.Look = w.look()
	if r.Begin == nil {
		r.Begin = func(checkpoint.Checkpoint) (context.Context, error) { return w.t.Context(), nil }
	}
	return w.live.Rewind(w.t.Context(), r)
}

func (w *workspace) rewind(r checkpoint.Rewind) checkpoint.Rewound {
	w.t.Helper()
	result, err := w.tryRewind(r)
	must(w.t, err)
	equal(w.t, "skipped", result.Skipped.Names)
	return result
}

func (w *workspace) undo() checkpoint.Rewound {
	w.t.Helper()
	return w.rewind(checkpoint.Rewind{})
}

func (w *workspace) restore(name string, paths ...string) checkpoint.Rewound {
	w.t.Helper()
	return w.rewind(checkpoint.Rewind{To: name, Paths: paths})
}

func (w *workspace) export(name string) listing {
	w.t.Helper()
	dir, tree := newTree(w.t, w.tree.Owner)
	must(w.t, w.store.Export(w.t.Context(), name, tree))
	return list(w.t, dir)
}

func (w *workspace) checkpoints() []checkpoint.Checkpoint {
	w.t.Helper()
	rows, err := w.store.List()
	must(w.t, err)
	return rows
}

func (w *workspace) causes() (causes []string) {
	for _, c := range w.checkpoints() {
		causes = append(causes, c.Cause)
	}
	return causes
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

// write takes names and contents by turns.
func (w *workspace) write(pairs ...string) {
	w.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		must(w.t, os.MkdirAll(filepath.Dir(w.path(pair[0])), 0o755))
		must(w.t, os.WriteFile(w.path(pair[0]), []byte(pair[1]), 0o644))
	}
}

func (w *workspace) remove(name string) {
	w.t.Helper()
	must(w.t, os.RemoveAll(w.path(name)))
}

// absent is the content, for want, of a file that must not exist.
const absent = "(absent)"

// want takes names and contents by turns.
func (w *workspace) want(pairs ...string) {
	w.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		data, err := os.ReadFile(w.path(pair[0]))
		if errors.Is(err, fs.ErrNotExist) {
			data, err = []byte(absent), nil
		}
		if err != nil || string(data) != pair[1] {
			w.t.Fatalf("%s has %.40q (%v), want %.40q", pair[0], data, err, pair[1])
		}
	}
}

func (w *workspace) list() listing {
	w.t.Helper()
	return list(w.t, w.dir)
}

// stored is the size of the store's files.
func (w *workspace) stored() (size int64) {
	must(w.t, filepath.Walk(w.storeDir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	}))
	return size
}

// settle waits until the clock that stamps files has moved on, so that a look trusts their times.
func settle() { time.Sleep(30 * time.Millisecond) }
