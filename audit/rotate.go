package audit

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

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

// rotateIfFull starts a new file. If that fails, as on a full disk, the current
// file and its reserve serve on, and the next record tries again.
func (l *Log) rotateIfFull() {
	if l.file.size < max(1, l.options.rotateSize()) {
		return
	}
	current := filepath.Join(l.dir, currentFile)
	next, err := openSegment(current + ".next")
	if err != nil {
		return
	}
	if next.reserve(l.headroom(Routine)) != nil || l.file.Sync() != nil || l.writeCheckpoint() != nil ||
		os.Rename(current, rotatedPath(l.dir, l.seq)) != nil {
		next.Close()
		_ = os.Remove(next.Name())
		return
	}
	// Should this fail, write finds no current file and makes one.
	_ = disk.Rename(next.Name(), current)
	_ = l.file.trim()
	l.file.Close()
	l.file = next
	l.prune()
}

// prune removes the oldest files until the trail fits, counting the current
// file as full. Each removal is on record before it happens.
func (l *Log) prune() {
	if l.options.MaxSize == 0 {
		return
	}
	files, _ := rotatedFiles(l.dir)
	keep, total := len(files), l.options.rotateSize()
	for ; keep > 0; keep-- {
		info, err := os.Stat(files[keep-1].path)
		if err != nil {
			return
		}
		if total += info.Size(); total > l.options.MaxSize {
			break
		}
	}
	for _, file := range files[:keep] {
		r := Record{Time: time.Now().UTC().Truncate(time.Millisecond), Event: eventPrune, Through: file.last}
		var last []byte
		err := eachLine(file.path, func(line []byte) error {
			last = append(last[:0], line...)
			return nil
		})
		r.ThroughHash = hashOf(last)
		if err != nil || l.write(r, Urgent) != nil || l.file.Sync() != nil || os.Remove(file.path) != nil {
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

func (l *Log) writeCheckpoint() error {
	data, err := json.Marshal(checkpoint{Seq: l.seq, Head: l.head, Open: l.unclosed()})
	if err != nil {
		return err
	}
	return disk.WriteFile(filepath.Join(l.dir, checkpointFile), data, 0o600)
}
