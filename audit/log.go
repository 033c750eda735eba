package audit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Options tune a Log. The zero value keeps everything and flushes in batches.
type Options struct {
	// SyncAlways flushes each record before Append returns.
	SyncAlways bool
	// RotateSize is the size of one file; zero means 16 MiB.
	RotateSize int64
	// MaxSize, unless zero, is the size above which the oldest files are removed.
	MaxSize int64
}

// Priority decides who may use the space that the log keeps for a full disk.
type Priority int

const (
	// Routine records are refused once the disk is full.
	Routine Priority = iota
	// Urgent records may use the reserve, except for what the open things need to close.
	Urgent
	// Owed records tell of something that has happened already, such as a close.
	// They may use all of the reserve, and one that fails is kept and tried again.
	Owed
)

// Log is the writing end of a trail. One process at a time may have a directory open.
type Log struct {
	dir   string
	fsync func(*os.File) error

	// rotating admits one rotation at a time, and syncing one sync. They are taken in this order, and before mu.
	rotating, syncing sync.Mutex

	// mu guards the rest. It is never held during a sync.
	mu      sync.Mutex
	options Options
	file    *segment
	batch   *batch // what no sync has begun on
	seq     uint64
	head    string
	open    map[string]Record // by Record.pairing
	owed    []Record          // not yet written, oldest first
	timer   *time.Timer       // set while a flush is due
	syncErr error             // from the last sync
	closed  bool
	written map[[2]string]uint64
}

// Open opens the trail in dir, making it if need be, and repairs a torn last line.
func Open(dir string, options Options) (*Log, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	l := &Log{
		dir: dir, fsync: (*os.File).Sync, options: options, batch: new(batch),
		head: genesis, open: map[string]Record{}, written: map[[2]string]uint64{},
	}
	dropped, err := l.recover()
	if err != nil {
		return nil, err
	}
	if l.file, err = openSegment(filepath.Join(dir, currentFile)); err != nil {
		return nil, err
	}
	_ = l.file.reserve(l.headroom(Routine)) // on a full disk, what was reserved before must do
	if dropped > 0 {
		if err := l.Append(Record{Event: eventRepair, Count: dropped}, Owed); err != nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	return l, nil
}

// SetOptions applies to the records that follow.
func (l *Log) SetOptions(options Options) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.options = options
}

// Reserves reports whether the file system can set space aside. If not, a full disk stops every record.
func (l *Log) Reserves() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.file.unsupported
}

// Ready returns why the Routine records of a login would be refused now, if they would.
func (l *Log) Ready() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return os.ErrClosed
	}
	return errors.Join(l.settle(), l.syncErr, l.file.reserve(loginRoom+l.headroom(Routine)))
}

// Written counts the records since Open, by event and reason.
func (l *Log) Written() map[[2]string]uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.written)
}

// Unclosed returns the records of what is open, newest first. After Open, those are an earlier process's.
func (l *Log) Unclosed() []Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unclosed()
}

func (l *Log) unclosed() []Record {
	return slices.SortedFunc(maps.Values(l.open), func(a, b Record) int { return cmp.Compare(b.Seq, a.Seq) })
}

// Append adds a record. When it returns nil, the record survives the death of this process.
// With SyncAlways, a record whose sync fails stays in the chain, and what it opened is closed as start-failed.
func (l *Log) Append(r Record, priority Priority) error {
	l.rotateIfFull()
	b, always, err := l.add(r, priority)
	if err != nil || !always {
		return err
	}
	if err := l.sync(b); err != nil {
		if subject, opens := r.pairing(); opens && subject != "" {
			_, _, _ = l.add(r.Closing("start-failed"), Owed)
		}
		return fmt.Errorf("write the audit trail: %w", err)
	}
	return nil
}

// add writes a record. It returns the record's batch, and whether the options ask to wait for that.
func (l *Log) add(r Record, priority Priority) (b *batch, always bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, false, os.ErrClosed
	}
	r.Time = time.Now().UTC().Truncate(time.Millisecond)
	err = l.settle()
	if err == nil && priority != Owed {
		err = l.syncErr
	}
	if err == nil {
		err = l.write(r, priority)
	}
	if err != nil && priority == Owed {
		l.owed = append(l.owed, r)
	}
	l.schedule(flushDelay)
	if err != nil {
		return nil, false, fmt.Errorf("write the audit trail: %w", err)
	}
	return l.batch, l.options.SyncAlways, nil
}

// settle writes what is owed, so that the trail keeps its order.
func (l *Log) settle() error {
	for len(l.owed) > 0 {
		if err := l.write(l.owed[0], Owed); err != nil {
			return err
		}
		l.owed = l.owed[1:]
	}
	return nil
}

func (l *Log) write(r Record, priority Priority) error {
	r.V, r.Seq, r.Prev = formatVersion, l.seq+1, l.head
	line, err := encode(r)
	if err != nil {
		return err
	}
	// Records must not vanish into a file that was removed or replaced.
	if path := filepath.Join(l.dir, currentFile); !stillAt(l.file.File, path) {
		file, err := openSegment(path)
		if err != nil {
			return err
		}
		l.replace(file)
	}
	if priority != Owed {
		if err := l.file.reserve(int64(len(line)) + l.headroom(priority)); err != nil {
			return err
		}
	}
	if err := l.file.append(append(line, '\n')); err != nil {
		return err
	}
	l.seq, l.head = r.Seq, hashOf(line)
	l.pair(r)
	l.written[[2]string{r.Event, r.Reason}]++
	return nil
}

// replace makes another file the current one.
func (l *Log) replace(file *segment) {
	l.batch.replaced = append(l.batch.replaced, l.file)
	l.file = file
}

func (l *Log) pair(r Record) {
	switch subject, opens := r.pairing(); {
	case opens && subject != "":
		l.open[subject] = r
	default:
		delete(l.open, subject)
	}
}

// Close writes what is owed and flushes. The reserve stays with the file.
func (l *Log) Close() error {
	l.rotating.Lock()
	defer l.rotating.Unlock()
	last, file, err := l.stop()
	if last == nil {
		return nil
	}
	return errors.Join(err, l.sync(last), file.Close())
}

// stop ends the writing, and returns the last batch and its file. A second call returns neither.
func (l *Log) stop() (*batch, *segment, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, nil, nil
	}
	l.closed = true
	if l.timer != nil {
		l.timer.Stop()
	}
	err := l.settle()
	return l.batch, l.file, err
}
