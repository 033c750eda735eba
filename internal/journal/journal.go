// Package journal keeps a workspace's command history and terminal recordings,
// and works out that history from the bytes that pass through a terminal.
package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

const (
	formatVersion = 1
	segmentName   = "commands-%d.jsonl"
	indexName     = "commands-%d.index"
)

// record is a line of a segment. One of another version is passed over.
type record struct {
	Version int `json:"v"`
	Entry
}

func parseRecord(line []byte) (e Entry, ok bool) {
	var r record
	err := json.Unmarshal(line, &r)
	return r.Entry, err == nil && r.Version == formatVersion
}

// position is a place between two records.
type position struct {
	Segment int   `json:"segment"`
	Offset  int64 `json:"offset"`
}

func (a position) compare(b position) int {
	return cmp.Or(cmp.Compare(a.Segment, b.Segment), cmp.Compare(a.Offset, b.Offset))
}

// Journal is one workspace's journal. It is safe for concurrent use, and holds no descriptor between calls.
type Journal struct {
	dir string

	adding    sync.Mutex // guards writes to the segments; reading does not take it, so it never stalls a terminal
	indexing  sync.Mutex // guards the reading and writing of an index's file
	digesting sync.Mutex // guards the readers' file

	recordings sync.Mutex // guards live, and the making and removal of recordings
	live       map[string]bool
}

// Open returns the journal in dir. The first write makes dir, but not its parents.
// A directory may have one Journal at a time.
func Open(dir string) *Journal { return &Journal{dir: dir} }

// Add keeps an entry, which the caller has redacted. Long texts are clipped, and the oldest entries make room.
func (j *Journal) Add(e Entry) error {
	line, err := jsonLine(record{formatVersion, e.clipped()})
	if err != nil {
		return err
	}
	end, err := j.appendRecord(line)
	if err == nil && end.Offset%blockSize < int64(len(line)) {
		// Once in every block, so that no reader finds much left to index. If it fails, the reader tries again.
		_, _ = j.updateIndex(end.Segment)
	}
	return err
}

// appendRecord writes a record's line, and returns where it ends.
func (j *Journal) appendRecord(line []byte) (position, error) {
	j.adding.Lock()
	defer j.adding.Unlock()
	if err := makeDir(j.dir); err != nil {
		return position{}, err
	}
	segment, file, err := j.segmentFor(len(line))
	if err != nil {
		return position{}, err
	}
	err = errors.Join(file.add(line), file.Close())
	return position{segment, file.size}, err
}

// segmentFor opens the newest segment, or the next if that has no room for size bytes.
func (j *Journal) segmentFor(size int) (int, *lineFile, error) {
	segments, err := j.segments()
	if err != nil {
		return 0, nil, err
	}
	newest := 1
	if len(segments) > 0 {
		newest = segments[len(segments)-1]
	}
	file, err := openLines(j.segmentPath(newest))
	if err != nil || file.size+int64(size) <= segmentSize {
		return newest, file, err
	}
	file.Close()
	for ; len(segments) >= maxSegments; segments = segments[1:] {
		if err := os.Remove(j.segmentPath(segments[0])); err != nil {
			return 0, nil, err
		}
		_ = os.Remove(j.indexPath(segments[0])) // it may have none
	}
	file, err = openLines(j.segmentPath(newest + 1))
	return newest + 1, file, err
}

// segments returns the numbers of the segments, oldest first.
func (j *Journal) segments() ([]int, error) {
	files, err := os.ReadDir(j.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var numbers []int
	for _, file := range files {
		var n int
		if _, err := fmt.Sscanf(file.Name(), segmentName, &n); err == nil && file.Name() == fmt.Sprintf(segmentName, n) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, nil
}

func (j *Journal) segmentPath(n int) string { return filepath.Join(j.dir, fmt.Sprintf(segmentName, n)) }

func (j *Journal) indexPath(n int) string { return filepath.Join(j.dir, fmt.Sprintf(indexName, n)) }

// jsonLine leaves <, > and & alone: shell text is full of them, and each would take six bytes.
func jsonLine(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}
