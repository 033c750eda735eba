package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	recordingsName  = "recordings"
	recordingSuffix = ".cast"
)

// Recording writes a terminal's recording as asciicast v2, as far as it has got.
// The error is fs.ErrNotExist if there is none. id may be any text.
func (j *Journal) Recording(id string, w io.Writer) error {
	missing := fmt.Errorf("recording %.70q: %w", id, fs.ErrNotExist)
	if !validID(id) {
		return missing
	}
	file, err := os.Open(j.recordingPath(id))
	if errors.Is(err, fs.ErrNotExist) {
		return missing
	} else if err != nil {
		return err
	}
	defer file.Close()
	var begun bool
	err = eachLine(file, 0, math.MaxInt64, func(line []byte, _ int64) error {
		if !json.Valid(line) || !begun && line[0] != '{' { // damaged by a power cut
			return nil
		}
		begun = true
		_, err := w.Write(line)
		return err
	})
	if err == nil && !begun {
		return missing
	}
	return err
}

func validID(id string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	return id != "" && len(id) <= 64 && strings.Trim(id, allowed) == ""
}

// HasRecording reports whether a terminal has one.
func (j *Journal) HasRecording(id string) bool {
	if !validID(id) {
		return false
	}
	_, err := os.Stat(j.recordingPath(id))
	return err == nil
}

func (j *Journal) recordingPath(id string) string {
	return filepath.Join(j.dir, recordingsName, id+recordingSuffix)
}

// makeRoom removes the oldest finished recordings until each live one can grow to its next check.
// It reports whether that was enough.
func (j *Journal) makeRoom() (bool, error) {
	j.recordings.Lock()
	defer j.recordings.Unlock()
	dir := filepath.Join(j.dir, recordingsName)
	files, err := os.ReadDir(dir)
	if err != nil {
		return false, err
	}
	var finished []fs.FileInfo
	total := int64(len(j.live)) * recordingCheck
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			return false, err
		}
		total += info.Size()
		if !j.live[strings.TrimSuffix(file.Name(), recordingSuffix)] {
			finished = append(finished, info)
		}
	}
	slices.SortFunc(finished, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for ; total > maxRecordingTotal || len(finished)+len(j.live) > maxRecordings; finished = finished[1:] {
		if len(finished) == 0 {
			return false, nil
		}
		if err := os.Remove(filepath.Join(dir, finished[0].Name())); err != nil {
			return false, err
		}
		total -= finished[0].Size()
	}
	return true, nil
}
