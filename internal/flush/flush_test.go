package flush

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestCallersWhoComeDuringAWriteShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var state, written, writes atomic.Int32
		w := NewWriter(func() error {
			snapshot := state.Load()
			time.Sleep(time.Second)
			written.Store(snapshot)
			writes.Add(1)
			return nil
		})
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() {
				mine := state.Add(1)
				if err := w.Flush(); err != nil || written.Load() < mine {
					t.Errorf("change %d is not written: %v", mine, err)
				}
			})
			synctest.Wait()
		}
		callers.Wait()
		if writes.Load() != 2 {
			t.Errorf("%d writes, want 2", writes.Load())
		}
	})
}

func TestAFailureIsNotRemembered(t *testing.T) {
	full := errors.New("full")
	result := full
	w := NewWriter(func() error { return result })
	if err := w.Flush(); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	result = nil
	if err := w.Flush(); err != nil {
		t.Errorf("got %v", err)
	}
}
