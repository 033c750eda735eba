package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	// fullNotice begins with CAN, which ends any escape sequence that the output was in the middle of.
	fullNotice = "\x18\x1b[0m\r\nberth: this recording reached its size limit and ends here\r\n"
	noticeRoom = 256
	// fullMode tells the next daemon not to go on after the notice.
	fullMode = 0o400
)

// header is the first line of an asciicast v2 file.
type header struct {
	Version   int   `json:"version"`
	Width     int   `json:"width"`
	Height    int   `json:"height"`
	Timestamp int64 `json:"timestamp"`
}

// Recorder writes one terminal's output as asciicast v2. It is safe for concurrent use.
type Recorder struct {
	journal *Journal
	id      string

	mu        sync.Mutex
	file      *lineFile // nil once the recording has ended
	began     time.Time
	partial   []byte // the beginning of a character
	nextCheck int64  // the size at which the journal's total is checked again
	err       error
}

// Record starts a recording, or goes on with the one that an earlier daemon began. The caller closes it.
func (j *Journal) Record(id string, rows, cols int) (*Recorder, error) {
	if !validID(id) {
		return nil, fmt.Errorf("%.70q cannot name a recording", id)
	}
	r := &Recorder{journal: j, id: id}
	if info, err := os.Stat(j.recordingPath(id)); err == nil && info.Mode().Perm() == fullMode {
		return r, nil
	}
	if err := r.open(); err != nil {
		return nil, err
	}
	if rows <= 0 || cols <= 0 { // a client need not give a size, but a player needs one
		rows, cols = 24, 80
	}
	if r.file.size == 0 {
		r.begin(rows, cols)
	} else {
		r.resume(rows, cols)
	}
	if r.err != nil {
		return nil, r.err
	}
	return r, nil
}

func (r *Recorder) open() (err error) {
	j := r.journal
	j.recordings.Lock()
	defer j.recordings.Unlock()
	if j.live[r.id] {
		return fmt.Errorf("%s is being recorded already", r.id)
	}
	for _, dir := range []string{j.dir, filepath.Join(j.dir, recordingsName)} {
		if err := makeDir(dir); err != nil {
			return err
		}
	}
	if r.file, err = openLines(j.recordingPath(r.id)); err != nil {
		return err
	}
	if j.live == nil {
		j.live = map[string]bool{}
	}
	j.live[r.id] = true
	return nil
}

func (r *Recorder) begin(rows, cols int) {
	r.began = time.Now()
	r.add(jsonLine(header{Version: 2, Width: cols, Height: rows, Timestamp: r.began.Unix()}))
}

// resume goes on from the time of the last event. The wall clock may have been set since,
// and nobody wants to sit through the time without a daemon.
func (r *Recorder) resume(rows, cols int) {
	start, err := r.file.lineStart(r.file.size - 1)
	if err != nil {
		r.end(err)
		return
	}
	var last [1]float64 // the header, which is no array, leaves it at zero
	_ = json.NewDecoder(io.NewSectionReader(r.file, start, r.file.size-start)).Decode(&last)
	r.began = time.Now().Add(-time.Duration(last[0] * float64(time.Second)))
	r.Resize(rows, cols)
}

// Output records output, which the caller has redacted. After a failure it does nothing, and Close reports why.
func (r *Recorder) Output(p []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(p) > 0 && r.file != nil {
		size := min(len(p), maxEvent)
		text := string(r.partial) + string(p[:size])
		whole := wholeCharacters(text)
		p, r.partial = p[size:], append(r.partial[:0], text[whole:]...)
		if whole > 0 {
			r.add(r.event("o", text[:whole]))
		}
	}
}

// wholeCharacters returns the length of text without a last character that is not complete yet.
func wholeCharacters(text string) int {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) && !utf8.FullRuneInString(text[i:]) {
			return i
		}
	}
	return len(text)
}

// Resize records the terminal's new size.
func (r *Recorder) Resize(rows, cols int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil && rows > 0 && cols > 0 {
		r.add(r.event("r", fmt.Sprintf("%dx%d", cols, rows)))
	}
}

// Close ends the recording, and returns the error that ended it early, if any. It is safe twice.
func (r *Recorder) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil && len(r.partial) > 0 {
		r.add(r.event("o", string(r.partial)))
	}
	if r.file != nil {
		r.end(nil)
	}
	return r.err
}

func (r *Recorder) event(kind, data string) ([]byte, error) {
	seconds := strconv.FormatFloat(time.Since(r.began).Seconds(), 'f', 6, 64)
	return jsonLine([]any{json.Number(seconds), kind, data})
}

// add writes a line, or ends the recording.
func (r *Recorder) add(line []byte, err error) {
	size := r.file.size + int64(len(line)) + noticeRoom
	room := size <= maxRecording
	if err == nil && room && size > r.nextCheck {
		r.nextCheck = r.file.size + recordingCheck
		room, err = r.journal.makeRoom()
	}
	if err == nil && (room || r.file.size == 0) { // even the notice needs a header
		err = r.file.add(line)
	}
	if err == nil && !room {
		if line, err = r.event("o", fullNotice); err == nil {
			err = errors.Join(r.file.add(line), r.file.Chmod(fullMode))
		}
	}
	if err != nil || !room {
		r.end(err)
	}
}

func (r *Recorder) end(cause error) {
	r.err = errors.Join(cause, r.file.Close())
	r.file = nil
	r.journal.recordings.Lock()
	defer r.journal.recordings.Unlock()
	delete(r.journal.live, r.id)
}
