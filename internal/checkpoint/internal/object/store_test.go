package object

import (
	"errors"
	"fmt"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func content(i int) []byte { return fmt.Append(nil, "object ", i) }

func open(t *testing.T, dir string) *Store {
	s, err := Open(dir)
	must(t, err)
	t.Cleanup(s.Rest)
	return s
}

func put(t *testing.T, s *Store, from, to int) {
	for i := from; i < to; i++ {
		_, err := s.Put(1, content(i))
		must(t, err)
	}
	must(t, s.Sync())
}

// wantOnly checks a sample of the first count objects, in the store and in what it has left on the disk.
func wantOnly(t *testing.T, s *Store, count int, kept func(int) bool) {
	t.Helper()
	reopened := open(t, s.dir)
	if s.Size() != reopened.Size() {
		t.Errorf("the store counts %d bytes, and has %d", s.Size(), reopened.Size())
	}
	for _, s := range []*Store{s, reopened} {
		for i := 0; i < count; i += 7 {
			if _, err := s.Get(1, idOf(1, content(i))); kept(i) && err != nil || !kept(i) && !errors.Is(err, ErrDamaged) {
				t.Fatalf("object %d: got the error %v, want it kept: %v", i, err, kept(i))
			}
		}
	}
}

func TestASweepOfSeveralPacksKeepsJustWhatIsMarked(t *testing.T) {
	const count = 2*maxPackObjects + 100
	s := open(t, t.TempDir())
	put(t, s, 0, count)
	// Some of the first pack, none of the second, and all of the third.
	kept := func(i int) bool { return i < maxPackObjects && i%10 == 0 || i >= 2*maxPackObjects }
	marks := s.NewMarks()
	for i := range count {
		if kept(i) {
			_, err := marks.Add(idOf(1, content(i)))
			must(t, err)
		}
	}
	must(t, marks.Sweep(t.Context(), 0))
	if s.Size() != marks.Size {
		t.Errorf("%d bytes are left, want %d", s.Size(), marks.Size)
	}
	wantOnly(t, s, count, kept)
}

func TestARollBackReachesOverSeveralPacks(t *testing.T) {
	s := open(t, t.TempDir())
	put(t, s, 0, 100)
	rollBack := s.Savepoint()
	put(t, s, 50, maxPackObjects+100)
	must(t, rollBack())
	put(t, s, 100, 200)
	wantOnly(t, s, maxPackObjects+100, func(i int) bool { return i < 200 })
}
