package journal

import (
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"time"
)

// An index describes a segment's records, so that a search can pass over most of them.
// It is only a cache: what it lacks is read from the segment, and one that does not match is made again.
type index struct {
	Blocks []block `json:"blocks"`
	// Checksum is that of the last bytes that Blocks cover. It differs once a power cut or an editor has moved records.
	Checksum uint32 `json:"checksum"`
}

// A block is a run of about blockSize bytes of whole records.
type block struct {
	Segment int   `json:"segment"`
	Start   int64 `json:"start"`
	End     int64 `json:"end"`
	Count   int   `json:"count"`
	// Newest has the latest time among the entries of each user and each program, and under "" among all.
	Newest map[string]time.Time `json:"newest"`
	// Oldest is the earliest time among all. It is zero in a block that an earlier release began.
	Oldest time.Time `json:"oldest,omitzero"`
}

// between returns the part of the block that lies between two positions.
func (b block) between(from, to position) block {
	if from.Segment == b.Segment {
		b.Start = max(b.Start, from.Offset)
	}
	if to.compare(position{b.Segment, b.End}) < 0 {
		b.End = b.Start
		if to.Segment == b.Segment {
			b.End = max(b.Start, to.Offset)
		}
	}
	return b
}

// blocks returns the blocks of all segments, in the order of adding.
func (j *Journal) blocks() ([]block, error) {
	segments, err := j.segments()
	if err != nil {
		return nil, err
	}
	var blocks []block
	for _, segment := range segments {
		x, err := j.updateIndex(segment)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // it may have made room meanwhile
			return nil, err
		}
		blocks = append(blocks, x.Blocks...)
	}
	return blocks, nil
}

// readBlock returns a block's entries, in the order of adding.
func (j *Journal) readBlock(b block) ([]Entry, error) {
	file, err := os.Open(j.segmentPath(b.Segment))
	if errors.Is(err, fs.ErrNotExist) { // it has made room meanwhile
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	var entries []Entry
	err = eachLine(file, b.Start, b.End, func(line []byte, _ int64) error {
		if e, ok := parseRecord(line); ok {
			entries = append(entries, e)
		}
		return nil
	})
	return entries, err
}

// updateIndex returns an index of all that a segment now has, and saves it if that is more than before.
func (j *Journal) updateIndex(segment int) (index, error) {
	x := j.loadIndex(segment)
	file, err := os.Open(j.segmentPath(segment))
	if err != nil {
		return index{}, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return index{}, err
	}
	if x.end() > size || x.Checksum != checksumBefore(file, x.end()) {
		x = index{}
	}
	known := x.end()
	err = eachLine(file, known, size, func(line []byte, end int64) error {
		x.add(segment, line, end)
		return nil
	})
	if err == nil && x.end() > known {
		x.Checksum = checksumBefore(file, x.end())
		j.saveIndex(segment, x)
	}
	return x, err
}

func (x *index) end() int64 {
	if len(x.Blocks) == 0 {
		return 0
	}
	return x.Blocks[len(x.Blocks)-1].End
}

// add takes in the segment's next line, which stops at end.
func (x *index) add(segment int, line []byte, end int64) {
	if n := len(x.Blocks); n == 0 || x.end()-x.Blocks[n-1].Start >= blockSize {
		x.Blocks = append(x.Blocks, block{Segment: segment, Start: x.end(), Newest: map[string]time.Time{}})
	}
	b := &x.Blocks[len(x.Blocks)-1]
	b.End = end
	e, ok := parseRecord(line)
	if !ok {
		return
	}
	if b.Count == 0 || e.Time.Before(b.Oldest) {
		b.Oldest = e.Time
	}
	b.Count++
	for _, name := range e.names() {
		if newest, ok := b.Newest[name]; !ok || e.Time.After(newest) {
			b.Newest[name] = e.Time
		}
	}
}

func checksumBefore(file *os.File, end int64) uint32 {
	data := make([]byte, min(end, checksumSize))
	n, _ := file.ReadAt(data, end-int64(len(data))) // a short read gives another sum
	return crc32.ChecksumIEEE(data[:n])
}

// loadIndex returns an empty index in place of one that is missing or damaged.
func (j *Journal) loadIndex(segment int) index {
	j.indexing.Lock()
	defer j.indexing.Unlock()
	var x index
	data, err := os.ReadFile(j.indexPath(segment))
	if err != nil || json.Unmarshal(data, &x) != nil {
		return index{}
	}
	for _, b := range x.Blocks {
		if b.Segment != segment || b.Start < 0 || b.End < b.Start || b.Newest == nil {
			return index{}
		}
	}
	return x
}

// saveIndex ignores failure: on a full disk the journal can still be read, only more slowly.
func (j *Journal) saveIndex(segment int, x index) {
	j.indexing.Lock()
	defer j.indexing.Unlock()
	if data, err := json.Marshal(x); err == nil {
		_ = os.WriteFile(j.indexPath(segment), data, 0o600)
	}
}
