package checkpoint_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth-ssh/berth/internal/checkpoint"
)

const (
	kib = 1 << 10
	day = 24 * time.Hour
	// bookkeeping is more than a small store takes besides its files' contents.
	bookkeeping = 48 * kib
)

// noise does not compress.
func noise(seed, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data)
	return string(data)
}

func (w *workspace) wantStoredWithin(limit int64) {
	w.t.Helper()
	if size := w.stored(); size > limit {
		w.t.Fatalf("the store takes %d bytes, want at most %d", size, limit)
	}
}

func (w *workspace) expire(inUse bool) (removed int, next time.Time) {
	w.t.Helper()
	removed, next, err := w.store.Expire(w.t.Context(), w.settings, func() bool { return inUse })
	must(w.t, err)
	return removed, next
}

func TestAnAgentCannotPushOutTheCheckpointBeforeItsWork(t *testing.T) {
	w := newWorkspace(t)
	w.settings.Space = 500 * kib
	w.write("f", noise(100, 100*kib))
	w.add("named")
	w.write("f", noise(0, 100*kib))
	for i := 1; i <= 15; i++ {
		w.run(fmt.Sprint("s", i), func() { w.write("f", noise(i, 100*kib)) })
		_, err := w.live.Add(t.Context(), w.look(), checkpoint.Add{By: command("bot", "s"), Name: fmt.Sprint("agents", i)})
		must(t, err)
		w.wantStoredWithin(w.settings.Space + bookkeeping)
	}
	w.restart()
	kept := w.checkpoints()
	w.undo()
	w.want("f", noise(14, 100*kib))
	w.restore(kept[1].ID)
	w.want("f", noise(0, 100*kib))
	w.restore("named")
	w.want("f", noise(100, 100*kib))
}

func TestUndoOfASessionWorksAfterItsMiddleHasGone(t *testing.T) {
	w := newWorkspace(t)
	w.settings.Space = 400 * kib
	w.write("f", "start")
	for i := range 10 {
		w.run("s", func() { w.write("f", noise(i, 100*kib), fmt.Sprint("new", i), "1") })
	}
	if count := len(w.checkpoints()); count > 5 {
		t.Fatalf("%d checkpoints are listed", count)
	}
	w.rewind(checkpoint.Rewind{Selection: checkpoint.Selection{Session: "s"}})
	equal(t, "paths", w.list().paths(), ".", "f")
	w.want("f", "start")
}

func TestACheckpointThatDoesNotFitFailsAndLeavesNothing(t *testing.T) {
	for _, size := range []int{300 * kib, 2000 * kib} {
		w := newWorkspace(t)
		w.settings.Space = 256 * kib
		w.run("s", func() { w.write("f", "1") })
		stored, listed := w.stored(), w.checkpoints()
		w.write("large", noise(1, size), "g", "1")
		wantError(t, w.live.Take(t.Context(), w.look(command("bot", "s"))), checkpoint.ErrFull)
		_, err := w.tryRewind(checkpoint.Rewind{Force: true})
		wantError(t, err, checkpoint.ErrFull)
		w.want("f", "1")
		w.wantStoredWithin(stored)
		equal(t, "checkpoints", w.checkpoints(), listed...)

		w.remove("large")
		w.take(command("bot", "s"))
		w.undo()
		w.want("f", "1", "g", absent)
	}
}

func TestExpiryFreesTheSpaceAndSparesTheNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, start := newWorkspace(t).unwatch(), time.Now()
		w.write("f", "named")
		w.add("named")
		for i := range 3 {
			w.run("s", func() { w.write("f", noise(i, 200*kib)) })
			time.Sleep(2 * day)
		}
		// The first command's files were there until the second day.
		if removed, next := w.expire(false); removed != 0 || !next.Equal(start.Add(9*day)) {
			t.Fatalf("%d went, and the next is due after %v", removed, next.Sub(start))
		}
		time.Sleep(3 * day)
		w.expire(false)
		equal(t, "causes", w.causes(), "manual", "command", "command")
		w.wantStoredWithin(400*kib + bookkeeping)

		time.Sleep(3 * day)
		w.expire(true)
		equal(t, "causes", w.causes(), "manual")
		w.run("s", func() { w.write("f", "later") })
		w.undo()
		w.want("f", noise(2, 200*kib))

		time.Sleep(8 * day)
		if _, next := w.expire(false); !next.IsZero() {
			t.Errorf("something is still due at %v", next)
		}
		w.wantStoredWithin(bookkeeping)
		w.restore("named")
		w.want("f", "named")
	})
}

func TestRemoveTakesAllOrNone(t *testing.T) {
	w := newWorkspace(t)
	w.write("f", noise(1, 200*kib))
	w.add("large")
	w.write("f", "small")
	w.add("small")
	_, err := w.live.Add(t.Context(), w.look(), checkpoint.Add{Name: "SMALL"})
	wantRefusal(t, err)
	_, err = w.store.Remove(t.Context(), w.settings, []string{"large", "nonesuch"})
	wantRefusal(t, err)
	equal(t, "causes", w.causes(), "manual", "manual")

	removed, err := w.store.Remove(t.Context(), w.settings, []string{"large", "small", "LARGE"})
	if err != nil || len(removed) != 2 {
		t.Fatalf("got %v, %v", removed, err)
	}
	w.wantStoredWithin(bookkeeping)
	w.run("s", func() { w.remove("f") })
	w.undo()
	w.want("f", "small")
}
