package audit

import (
	"errors"
	"os"
	"sync"
	"time"
)

const (
	// flushDelay leaves half of the promised 200 ms for the disk.
	flushDelay = 100 * time.Millisecond
	// retryDelay paces the attempts to write what a failing disk has refused.
	retryDelay = time.Second
)

// batch is the records that were written between the starts of two syncs. They
// share the second, and its error, which Linux reports only once.
type batch struct {
	once sync.Once
	err  error
	// replaced are the files that ceased to be the current one meanwhile. The sync closes them.
	replaced []*segment
}

// sync returns once a batch is on the disk. l.mu is not held, so records go on being written.
func (l *Log) sync(b *batch) error {
	b.once.Do(func() {
		l.syncing.Lock()
		defer l.syncing.Unlock()
		current := l.endBatch()
		for _, file := range b.replaced {
			b.err = errors.Join(b.err, l.fsync(file.File), file.Close())
		}
		if len(b.replaced) > 0 {
			b.err = errors.Join(b.err, l.syncNames())
		}
		b.err = errors.Join(b.err, l.fsync(current.File))
		l.synced(b.err)
	})
	return b.err
}

// endBatch begins the next batch, and returns the current file.
func (l *Log) endBatch() *segment {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.batch = new(batch)
	return l.file
}

func (l *Log) syncNames() error {
	dir, err := os.Open(l.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return l.fsync(dir)
}

// synced notes how a sync went. After a failure, only Owed records are taken until one succeeds.
func (l *Log) synced(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.syncErr = err
	if err != nil || len(l.owed) > 0 {
		l.schedule(retryDelay)
	}
}

// schedule is called with l.mu held.
func (l *Log) schedule(delay time.Duration) {
	if l.timer == nil && !l.closed {
		l.timer = time.AfterFunc(delay, l.flush)
	}
}

// flush syncs the records that nobody waits for.
func (l *Log) flush() {
	if b := l.due(); b != nil {
		_ = l.sync(b) // the next Append reports it
	}
}

// due writes what is owed, and returns the batch to flush. After Close there is none.
func (l *Log) due() *batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer = nil
	if l.closed {
		return nil
	}
	_ = l.settle()
	return l.batch
}
