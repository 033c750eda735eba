// Package journal keeps a workspace's command history and terminal recordings,
// and works out that history from the bytes that pass through a terminal.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	formatVersion = 1
	segmentName   = "commands-%d.jsonl"
)

// record is a line of a segment. One of another version is passed over.
type record struct {
	Version int `json:"v"`
	Entry
}

// position is a place between two records.
type position struct {
	Segment int   `json:"segment"`
	Offset  int64 `json:"offset"`
}

// Journal is one workspace's journal. It is safe for concurrent use, and holds no descriptor between calls.
type Journal struct {
	dir string

	adding    sync.Mutex // guards writes to the segments; reading takes no lock, so it never stalls a terminal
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
	j.adding.Lock()
	defer j.adding.Unlock()
	if err := makeDir(j.dir); err != nil {
		return err
	}
	file, err := j.segmentFor(len(line))
	if err != nil {
		return err
	}
	return errors.Join(file.add(line), file.Close())
}

// segmentFor opens the newest segment, or the next if that has no room for size bytes.
func (j *Journal) segmentFor(size int) (*lineFile, error) {
	segments, err := j.segments()
	if err != nil {
		return nil, err
	}
	newest := 1
	if len(segments) > 0 {
		newest = segments[len(segments)-1]
	}
	file, err := openLines(j.segmentPath(newest))
	if err != nil || file.size+int64(size) <= segmentSize {
		return file, err
	}
	file.Close()
	for ; len(segments) >= maxSegments; segments = segments[1:] {
		if err := os.Remove(j.segmentPath(segments[0])); err != nil {
			return nil, err
		}
	}
	return openLines(j.segmentPath(newest + 1))
}

// Entries returns the commands that began at or after since, oldest first.
// user is a user's or an agent program's name, or "" for everyone.
func (j *Journal) Entries(user string, since time.Time) ([]Entry, error) {
	var entries []Entry
	_, err := j.scan(position{}, func(e Entry) {
		if (user == "" || user == e.User || user == e.Program) && !e.Time.Before(since) {
			entries = append(entries, e)
		}
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(entries, byTime)
	return entries, nil
}

func byTime(a, b Entry) int { return a.Time.Compare(b.Time) }

// scan visits the entries after from, in the order of their adding, and returns where they end.
func (j *Journal) scan(from position, visit func(Entry)) (position, error) {
	segments, err := j.segments()
	if err != nil {
		return from, err
	}
	for _, segment := range segments {
		if segment < from.Segment {
			continue
		}
		if segment > from.Segment {
			from = position{Segment: segment}
		}
		from.Offset, err = scanSegment(j.segmentPath(segment), from.Offset, visit)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // it may have made room meanwhile
			return from, err
		}
	}
	return from, nil
}

func scanSegment(path string, offset int64, visit func(Entry)) (end int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	offset = min(offset, size) // a power cut can take what a reader had seen
	length, err := eachLine(io.NewSectionReader(file, offset, size-offset), func(line []byte) error {
		var r record
		if json.Unmarshal(line, &r) == nil && r.Version == formatVersion {
			visit(r.Entry)
		}
		return nil
	})
	return offset + length, err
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

// jsonLine leaves <, > and & alone: shell text is full of them, and each would take six bytes.
func jsonLine(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}
