package checkpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/disk"
)

// The log has a line for each change to the list of checkpoints: a checksum, and a change in JSON. A line counts whole or not
// at all. Each begins with a newline, so that one which a crash cut short spoils no other.
const (
	logFile = "log"
	// spareLines is how many more lines than checkpoints the log may have before it is written anew.
	spareLines = 256
)

// history is what the log adds up to. It does not change once made.
type history struct {
	points []point // oldest first
	head   head
	lines  int
}

// head is the files as they were last seen. It has no Root before the first look, or once it has expired.
type head struct {
	point
	// Ahead says that the files differ from those of the last checkpoint.
	Ahead bool `json:"ahead,omitempty"`
}

type change struct {
	// Put adds points, or replaces those with the same IDs.
	Put    []point  `json:"put,omitempty"`
	Remove []string `json:"remove,omitempty"`
	Head   *head    `json:"head,omitempty"`
}

func (c change) line() []byte {
	data, _ := json.Marshal(c) // nothing in it can fail
	return fmt.Appendf(nil, "\n%08x %s", crc32.ChecksumIEEE(data), data)
}

func parseLine(line []byte) (c change, ok bool) {
	sum, data, _ := bytes.Cut(line, []byte(" "))
	if string(sum) != fmt.Sprintf("%08x", crc32.ChecksumIEEE(data)) || json.Unmarshal(data, &c) != nil {
		return change{}, false
	}
	for i := range c.Put {
		c.Put[i].Time = monotonic(c.Put[i].Time)
	}
	if c.Head != nil {
		c.Head.Time = monotonic(c.Head.Time)
	}
	return c, true
}

// monotonic gives a stored time a place on the clock that no change of the date moves.
func monotonic(t time.Time) time.Time {
	now := time.Now()
	return now.Add(t.Sub(now))
}

func (h history) with(c change) history {
	h.points = slices.Clone(h.points)
	h.apply(c)
	return h
}

func (h *history) apply(c change) {
	for _, p := range c.Put {
		h.put(p)
	}
	if len(c.Remove) > 0 {
		h.points = slices.DeleteFunc(h.points, func(p point) bool { return slices.Contains(c.Remove, p.ID) })
	}
	if c.Head != nil {
		h.head = *c.Head
	}
	h.lines++
}

func (h *history) put(p point) {
	for i := range h.points {
		if h.points[i].ID == p.ID {
			h.points[i] = p
			return
		}
	}
	h.points = append(h.points, p)
}

func readLog(path string) (h history, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return h, nil
	}
	for line := range bytes.SplitSeq(data, []byte("\n")) {
		if c, ok := parseLine(line); ok {
			h.apply(c)
		}
	}
	return h, err
}

// appendLog returns when the change is on the disk. If it fails, the log is as it was.
func appendLog(path string, c change) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return disk.WriteFile(path, c.line(), 0o600)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	_, err = file.Write(c.line())
	if err == nil {
		err = file.Sync()
	}
	if err != nil {
		_ = file.Truncate(info.Size()) // or else the line fails its checksum
	}
	return err
}

// rewriteLog leaves out the lines that later ones have replaced.
func rewriteLog(path string, h history) (lines int, err error) {
	data := change{Head: &h.head}.line()
	for _, p := range h.points {
		data = append(data, change{Put: []point{p}}.line()...)
	}
	return len(h.points) + 1, disk.WriteFile(path, data, 0o600)
}
