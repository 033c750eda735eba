package audit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var routine = Record{Event: "policy.refused"}

func openWith(t *testing.T, options Options, fsync func(*Log, *os.File) error) *Log {
	t.Helper()
	log, err := Open(t.TempDir(), options)
	must(t, err)
	log.fsync = func(file *os.File) error { return fsync(log, file) }
	return log
}

// await only bounds a hang.
func await(t *testing.T, what string, happened func() bool) {
	for deadline := time.Now().Add(10 * time.Second); !happened(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("gave up waiting for %s", what)
			return
		}
	}
}

func TestNoSyncHoldsTheMutex(t *testing.T) {
	for _, options := range []Options{{}, {SyncAlways: true}, {RotateSize: 1 << 10}, {MaxSize: 4 << 10}} {
		var syncs atomic.Int64
		log := openWith(t, options, func(log *Log, _ *os.File) error {
			syncs.Add(1)
			if !t.Failed() {
				await(t, fmt.Sprintf("the mutex, with %+v", options), log.mu.TryLock)
			}
			if !t.Failed() {
				log.mu.Unlock()
			}
			return nil
		})
		for range 50 {
			must(t, log.Append(routine, Routine))
		}
		must(t, log.Close())
		if syncs.Load() == 0 {
			t.Errorf("%+v: nothing was synced", options)
		}
	}
}

func TestAppendersShareASyncAndItsError(t *testing.T) {
	const appenders = 20
	for _, failure := range []error{nil, syscall.EIO} {
		var begun, returned atomic.Int64
		var all sync.WaitGroup
		log := openWith(t, Options{SyncAlways: true}, func(log *Log, _ *os.File) error {
			switch begun.Add(1) {
			case 1: // the others arrive during the first record's sync
				for i := range appenders {
					all.Go(func() {
						if err := log.Append(Record{Event: "session.open", Session: fmt.Sprint(i)}, Routine); !errors.Is(err, failure) {
							t.Errorf("got %v, want %v", err, failure)
						}
						returned.Add(1)
					})
				}
				await(t, "their records", func() bool { return len(log.Unclosed()) == appenders })
			case 2:
				if n := returned.Load(); n > 0 {
					t.Errorf("%d returned before their sync", n)
				}
				return failure // like Linux, which reports it only once
			}
			return nil
		})
		must(t, log.Append(routine, Routine))
		all.Wait()
		if n := begun.Load(); failure == nil && n > 3 { // the timer may add one
			t.Errorf("%d syncs", n)
		}
		must(t, log.Close())
		if open := log.Unclosed(); failure != nil && len(open) > 0 {
			t.Errorf("%d refused sessions have no close", len(open))
		}
		_, err := verify(log.dir, "")
		must(t, err)
	}
}

// Records keep coming during each sync, so a rotation seldom finds a quiet moment by luck.
func TestRotationUnderLoad(t *testing.T) {
	const size, appenders, each = 8 << 10, 4, 100
	var onDisk sync.Map // the synced size of each inode
	inode := func(info os.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
	log := openWith(t, Options{RotateSize: size}, func(log *Log, file *os.File) error {
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if named, err := os.Stat(filepath.Join(log.dir, currentFile)); err == nil && os.SameFile(info, named) {
			onDisk.Store(inode(info), info.Size())
		}
		time.Sleep(2 * time.Millisecond)
		return nil
	})
	var all sync.WaitGroup
	for range appenders {
		all.Go(func() {
			for range each {
				if err := log.Append(routine, Routine); err != nil {
					t.Error(err)
				}
				time.Sleep(100 * time.Microsecond)
			}
		})
	}
	all.Wait()
	must(t, log.Close())
	files, _ := rotatedFiles(log.dir)
	if report, err := verify(log.dir, ""); err != nil || report.Records != appenders*each || len(files) < 4 {
		t.Fatalf("%+v, %v, %d files", report, err, len(files))
	}
	for _, file := range files {
		info, err := os.Stat(file.path)
		must(t, err)
		if synced, _ := onDisk.Load(inode(info)); synced != info.Size() || info.Size() > size*3/2 {
			t.Errorf("%s has %d bytes, of which %v were synced before it got its name", file.path, info.Size(), synced)
		}
	}
}
