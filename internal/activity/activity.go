// Package activity counts what agents do, for `berth report`. It keeps numbers and names, and never a command.
package activity

import (
	"bufio"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"
)

// A file that reaches maxSize takes the place of the one before. The two hold at least 40,000 commands.
const (
	maxSize       = 8 << 20
	earlierSuffix = ".1"
)

// Who is an agent, or an agent's program in a user's sessions, in one workspace.
type Who struct {
	Workspace string `json:"workspace"`
	User      string `json:"user"`
	Program   string `json:"program,omitempty"`
}

// Counts are added up.
type Counts struct {
	Commands int           `json:"commands,omitempty"`
	Failed   int           `json:"failed,omitempty"`
	Refused  int           `json:"refused,omitempty"`
	CPU      time.Duration `json:"cpu,omitempty"`
	// Unsaved counts the checkpoints of its work that have failed.
	Unsaved int `json:"unsaved,omitempty"`
}

type record struct {
	Time int64 `json:"ms"`
	Who
	Counts
}

// rotating keeps two writers from replacing the earlier file twice.
var rotating sync.Mutex

// Add adds to the file at path. It does not wait for the disk.
func Add(path string, who Who, counts Counts) error {
	data, _ := json.Marshal(record{time.Now().UnixMilli(), who, counts}) // nothing in it can fail
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	// The newline comes first, so that a line which a full disk cut short spoils no other.
	if _, err := file.Write(append([]byte("\n"), data...)); err != nil {
		return err
	}
	if info, err := file.Stat(); err != nil || info.Size() < maxSize {
		return err
	}
	return rotate(path)
}

func rotate(path string) error {
	rotating.Lock()
	defer rotating.Unlock()
	if info, err := os.Stat(path); err != nil || info.Size() < maxSize {
		return nil //nolint:nilerr // another has done it
	}
	return os.Rename(path, path+earlierSuffix)
}

// Sum adds what the file at path has from a time on to totals.
func Sum(path string, since time.Time, totals map[Who]Counts) error {
	return errors.Join(sum(path+earlierSuffix, since, totals), sum(path, since, totals))
}

func sum(path string, since time.Time, totals map[Who]Counts) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 2*maxSize) // a power cut can leave a long run of zeros
	for lines.Scan() {
		var r record
		if json.Unmarshal(lines.Bytes(), &r) == nil && r.Time >= since.UnixMilli() {
			c := totals[r.Who]
			totals[r.Who] = Counts{c.Commands + r.Commands, c.Failed + r.Failed, c.Refused + r.Refused, c.CPU + r.CPU, c.Unsaved + r.Unsaved}
		}
	}
	return lines.Err()
}
