package container

import (
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func TestNoGoroutineCanTakeTheMainThread(t *testing.T) {
	// Together they need every thread that is free.
	const goroutines = 64
	var locked, ended sync.WaitGroup
	locked.Add(goroutines)
	for range goroutines {
		ended.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			if unix.Gettid() == unix.Getpid() {
				t.Error("a goroutine runs on the main thread")
			}
			locked.Done()
			locked.Wait()
		})
	}
	ended.Wait()
}
