package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/object"
	"github.com/berth-ssh/berth/internal/checkpoint/internal/snapshot"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type watchedTree struct {
	t   *testing.T
	dir string
	Scan
	root object.ID
}

func newWatchedTree(t *testing.T) *watchedTree {
	w := &watchedTree{t: t, dir: t.TempDir()}
	top, err := os.Open(w.dir)
	must(t, err)
	objects, err := object.Open(t.TempDir())
	must(t, err)
	w.Scan = Scan{
		Tree: &Tree{Top: top, Owner: -1}, Store: snapshot.Store{Store: objects}, Watcher: NewWatcher(),
		Excluded: func(string) bool { return false }, Progress: func(int, int64) {},
	}
	t.Cleanup(func() {
		w.Watcher.Close()
		objects.Rest()
		top.Close()
	})
	if w.Watcher == nil {
		t.Skip("the host has no inotify instance to spare")
	}
	return w
}

func (w *watchedTree) write(path, content string) {
	must(w.t, os.MkdirAll(filepath.Join(w.dir, filepath.Dir(path)), 0o755))
	must(w.t, os.WriteFile(filepath.Join(w.dir, path), []byte(content), 0o644))
}

// want scans what has changed, and checks a file in the result.
func (w *watchedTree) want(path, content string) {
	w.t.Helper()
	scan := w.Scan
	top, err := scan.Run(w.t.Context(), w.root, w.Tree.Changes(w.Watcher))
	must(w.t, err)
	w.root, err = w.Store.PutRoot(top)
	must(w.t, err)
	e, err := w.Store.Lookup(top, path)
	must(w.t, err)
	got, err := w.Store.Bytes(w.t.Context(), e)
	if err != nil || string(got) != content {
		w.t.Fatalf("%s has %q (%v), want %q", path, got, err, content)
	}
}

func TestChangesAreSeenAfterTheKernelsQueueOverflows(t *testing.T) {
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	must(t, err)
	events, err := strconv.Atoi(strings.TrimSpace(string(limit)))
	if err != nil || events > 1<<17 {
		t.Skipf("the host queues %s events", limit)
	}
	w := newWatchedTree(t)
	w.write("0", "old")
	w.write("1", "old")
	w.want("0", "old")

	func() {
		w.Watcher.mu.Lock() // so that no event is read
		defer w.Watcher.mu.Unlock()
		for i := range events + 1 { // the kernel merges an event with the last if they are alike
			must(t, os.Chmod(filepath.Join(w.dir, fmt.Sprint(i%2)), 0o644))
		}
		w.write("new/f", "lost")
	}()
	w.want("new/f", "lost")
	w.write("new/f", "watched")
	w.want("new/f", "watched")
}

func TestChangesAreSeenOnceTheWatchesAreUsedUp(t *testing.T) {
	w := newWatchedTree(t)
	w.write("f", "0")
	w.want("f", "0")
	spare := watches.limit() - watches.used.Load()
	watches.used.Add(spare)
	w.write("d/f", "0")
	w.want("d/f", "0")
	w.write("d/f", "1")
	w.want("d/f", "1")
	watches.used.Add(-spare)
	if watches.used.Load() != 0 || instances.used.Load() != 0 {
		t.Errorf("%d watches and %d instances are still counted", watches.used.Load(), instances.used.Load())
	}
}

func TestAPassingLockFileCostsNoLookAtEverything(t *testing.T) {
	w := newWatchedTree(t)
	w.write("a", "old")
	w.want("a", "old")
	w.write("index.lock", "passing")
	must(t, os.Remove(filepath.Join(w.dir, "index.lock")))
	if w.Tree.Changes(w.Watcher).whole {
		t.Error("every file is to be looked at")
	}
}
