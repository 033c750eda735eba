package audit

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/berth-ssh/berth/internal/disk"
)

const defaultRotateSize = 16 << 20

func (o Options) rotateSize() int64 {
	size := cmp.Or(o.RotateSize, defaultRotateSize)
	if o.MaxSize > 0 {
		size = min(size, o.MaxSize/4) // so that pruning drops a small part at a time
	}
	return size
}

// rotateIfFull starts a new file. Whoever finds the file full does the work, while others go on writing to it.
//
// A file gets its final name only when all of it is on the disk, or a power cut could leave a gap in the chain.
// So a record that comes during the sync spoils the attempt. To end that, all wait once the file is a quarter over its size.
func (l *Log) rotateIfFull() {
	switch size, limit := l.fill(); {
	case size < limit:
		return
	case size >= limit+limit/4:
		l.rotating.Lock()
	case !l.rotating.TryLock():
		return
	}
	defer l.rotating.Unlock()
	if size, limit := l.fill(); size >= limit {
		l.rotate()
	}
}

// fill returns the current file's size, and that at which it is full. A closed log is never full.
func (l *Log) fill() (size, limit int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return 0, 1
	}
	return l.file.size, max(1, l.options.rotateSize())
}

// rotation is the state of the log when an attempt began.
type rotation struct {
	checkpoint checkpoint
	batch      *batch
	headroom   int64
	options    Options
}

func (l *Log) beginRotation() rotation {
	l.mu.Lock()
	defer l.mu.Unlock()
	return rotation{checkpoint{Seq: l.seq, Head: l.head, Open: l.unclosed()}, l.batch, l.headroom(Routine), l.options}
}

// rotate is one attempt. If it fails, as on a full disk, the current file and its reserve serve on, and the next record tries again.
func (l *Log) rotate() {
	next, err := openSegment(filepath.Join(l.dir, currentFile+".next"))
	if err != nil {
		return
	}
	r := l.beginRotation()
	if next.reserve(r.headroom) != nil || l.sync(r.batch) != nil || !l.switchTo(next, r.checkpoint.Seq) {
		next.Close()
		_ = os.Remove(next.Name())
		return
	}
	// Without the checkpoint, Open reads the older files, so they must stay.
	if r.checkpoint.write(l.dir) == nil && r.options.MaxSize > 0 {
		l.prune(r.options)
	}
}

// switchTo makes next the current file, if last is still the last record.
func (l *Log) switchTo(next *segment, last uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	current := filepath.Join(l.dir, currentFile)
	if l.seq != last || os.Rename(current, rotatedPath(l.dir, last)) != nil {
		return false
	}
	_ = os.Rename(next.Name(), current) // should this fail, write finds no current file and makes one
	_ = l.file.trim()
	l.replace(next)
	return true
}

// prune removes the oldest files until the trail fits, counting the current
// file as full. Each removal is on record before it happens.
func (l *Log) prune(options Options) {
	files, _ := rotatedFiles(l.dir)
	keep, total := len(files), options.rotateSize()
	for ; keep > 0; keep-- {
		info, err := os.Stat(files[keep-1].path)
		if err != nil {
			return
		}
		total += info.Size()
		if total > options.MaxSize {
			break
		}
	}
	for _, file := range files[:keep] {
		var last []byte
		err := eachLine(file.path, func(line []byte) error {
			last = append(last[:0], line...)
			return nil
		})
		if err != nil {
			return
		}
		b, _, err := l.add(Record{Event: eventPrune, Through: file.last, ThroughHash: hashOf(last)}, Urgent)
		if err != nil || l.sync(b) != nil || os.Remove(file.path) != nil {
			return
		}
	}
}

// checkpoint is the log's memory at the last rotation. It spares Open the older
// files, and remembers opens whose files have been pruned. It is no part of the chain.
type checkpoint struct {
	Seq  uint64   `json:"seq"`
	Head string   `json:"head"`
	Open []Record `json:"open"`
}

func (c checkpoint) write(dir string) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return disk.WriteFile(filepath.Join(dir, checkpointFile), data, 0o600)
}
