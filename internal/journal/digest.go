package journal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/berth-ssh/berth/internal/disk"
)

const (
	readersName = "readers.json"
	// digestEntries is more than fit in a digest, however short they are.
	digestEntries = maxDigest / 8
)

// Digest returns the latest commands that were added since this reader last asked, one a line
// and in at most 1,200 bytes, or "" if there are none.
func (j *Journal) Digest(reader string) (string, error) {
	j.digesting.Lock()
	defer j.digesting.Unlock()
	readers, err := j.readers()
	if err != nil {
		return "", err
	}
	latest, count, end, err := j.addedAfter(readers[reader])
	if err != nil || count == 0 {
		return "", err
	}
	readers[reader] = end
	if err := j.saveReaders(readers); err != nil {
		return "", err
	}
	return digest(latest, count), nil
}

// addedAfter counts the entries that were added after from, and returns where they end.
// latest has the last of them, at least as many as fit in a digest, in the order of adding.
func (j *Journal) addedAfter(from position) (latest []Entry, count int, end position, err error) {
	blocks, err := j.blocks()
	if err != nil || len(blocks) == 0 {
		return nil, 0, from, err
	}
	for _, b := range slices.Backward(blocks) {
		if from.compare(position{b.Segment, b.End}) >= 0 {
			break
		}
		if from.compare(position{b.Segment, b.Start}) > 0 {
			b.Start = from.Offset
		} else if len(latest) >= digestEntries {
			count += b.Count
			continue
		}
		entries, err := j.readBlock(b)
		if err != nil {
			return nil, 0, from, err
		}
		count += len(entries)
		if len(latest) < digestEntries {
			latest = append(entries, latest...)
		}
	}
	last := blocks[len(blocks)-1]
	return latest, count, position{last.Segment, last.End}, nil
}

// digest describes as many of the latest entries as fit, out of count.
// It chooses by the order of adding, so a long build that has just ended is not left out as old.
func digest(latest []Entry, count int) string {
	first, size := len(latest), 0
	for ; first > 0; first-- {
		size += len(digestLine(latest[first-1]))
		if size+len(leftOut(count-len(latest[first-1:]))) > maxDigest {
			break
		}
	}
	latest = latest[first:]
	slices.SortStableFunc(latest, byTime)
	var text strings.Builder
	text.WriteString(leftOut(count - len(latest)))
	for _, e := range latest {
		text.WriteString(digestLine(e))
	}
	return text.String()
}

func leftOut(count int) string {
	switch count {
	case 0:
		return ""
	case 1:
		return "(1 earlier command left out)\n"
	}
	return fmt.Sprintf("(%d earlier commands left out)\n", count)
}

// digestLine puts the command last, so that its text cannot pass for a label or an outcome.
func digestLine(e Entry) string {
	label := fmt.Sprintf("%s (%s)", e.User, e.By)
	if e.Program != "" {
		label = fmt.Sprintf("%s (%s, for %s)", e.Program, e.By, e.User)
	}
	var notes []string
	if e.Reason != "" && e.Reason != "exited" {
		notes = append(notes, e.Reason)
	}
	if e.Exit != nil {
		notes = append(notes, fmt.Sprint("exit ", *e.Exit))
	}
	if e.Signal != "" {
		notes = append(notes, "signal "+e.Signal)
	}
	if e.Reconstructed {
		notes = append(notes, "reconstructed")
	}
	label += " [" + cmp.Or(strings.Join(notes, ", "), "exit unknown") + "]"
	return clip(visible(label), maxLabel) + ": " + clip(visible(e.Command), maxDigestCommand) + "\n"
}

// visible escapes what could break a line, drive a terminal, or hide or reorder text.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

func (j *Journal) readers() (map[string]position, error) {
	data, err := os.ReadFile(filepath.Join(j.dir, readersName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var readers map[string]position
	if json.Unmarshal(data, &readers) != nil || readers == nil {
		readers = map[string]position{} // at worst, everyone sees the latest commands again
	}
	return readers, nil
}

func (j *Journal) saveReaders(readers map[string]position) error {
	if len(readers) > maxReaders {
		delete(readers, slices.MinFunc(slices.Collect(maps.Keys(readers)), func(a, b string) int {
			return readers[a].compare(readers[b])
		}))
	}
	data, err := json.Marshal(readers)
	if err != nil {
		return err
	}
	return disk.WriteFile(filepath.Join(j.dir, readersName), data, 0o600)
}
