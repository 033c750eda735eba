package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func recorder(t *testing.T, j *Journal, id string) *Recorder {
	t.Helper()
	r, err := j.Record(id, 24, 80)
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	return r
}

// events checks a recording's form, and returns its events as "TIME KIND DATA".
func events(t *testing.T, j *Journal, id string) string {
	t.Helper()
	var cast bytes.Buffer
	must(t, j.Recording(id, &cast))
	first, rest, _ := strings.Cut(cast.String(), "\n")
	var h header
	must(t, json.Unmarshal([]byte(first), &h))
	equal(t, "header", h, header{Version: 2, Width: 80, Height: 24, Timestamp: h.Timestamp})
	var all []string
	for line := range strings.Lines(rest) {
		var event [3]any
		must(t, json.Unmarshal([]byte(line), &event))
		all = append(all, fmt.Sprintf("%v %v %v", event[:]...))
	}
	return strings.Join(all, "|")
}

// grow makes a recording as large as size, with a line that Recording passes over.
func grow(t *testing.T, j *Journal, id string, size int64) {
	t.Helper()
	must(t, os.Truncate(j.recordingPath(id), size-1))
	appendTo(t, j.recordingPath(id), "\n")
}

func exists(j *Journal, id string) bool {
	_, err := os.Stat(j.recordingPath(id))
	return err == nil
}

func TestRecordingGoesOnAfterACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJournal(t)
		r := recorder(t, j, "id")
		r.Output([]byte("a\xe4"))
		r.Output([]byte("\xb8"))
		time.Sleep(1500 * time.Millisecond)
		r.Output([]byte("\x96\xff"))
		r.Resize(50, 132)
		const before = "0 o a|1.5 o 世\ufffd|1.5 r 132x50"
		equal(t, "while it is written", events(t, j, "id"), before)
		if _, err := j.Record("id", 24, 80); err == nil {
			t.Error("two recorders share a file")
		}
		must(t, r.Close())
		r.Output([]byte("late"))

		appendTo(t, j.recordingPath("id"), `[2.0,"o","to`)
		equal(t, "after the crash", events(t, j, "id"), before)
		r = recorder(t, Open(j.dir), "id")
		time.Sleep(time.Second)
		r.Output([]byte("b"))
		equal(t, "resumed", events(t, j, "id"), before+"|1.5 r 80x24|2.5 o b")
	})
}

func TestLargeOutputIsSplitBetweenCharacters(t *testing.T) {
	j := newJournal(t)
	recorder(t, j, "id").Output([]byte(strings.Repeat("世", maxEvent)))
	equal(t, "characters", strings.Count(events(t, j, "id"), "世"), maxEvent)
}

func TestMissingRecordings(t *testing.T) {
	j := newJournal(t)
	recorder(t, j, "id")
	appendTo(t, j.recordingPath("torn"), `{"vers`)
	for _, id := range []string{"", "other", "torn", "../recordings/id", "a/../id", "id\x00", strings.Repeat("x", 300)} {
		if err := j.Recording(id, io.Discard); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%q: %v", id, err)
		}
	}
	if _, err := j.Record("../id", 24, 80); err == nil {
		t.Error("a path named a recording")
	}
}

func TestFullRecordingSaysSoOnce(t *testing.T) {
	j := newJournal(t)
	must(t, recorder(t, j, "id").Close())
	grow(t, j, "id", maxRecording-1000)
	for range 2 {
		r := recorder(t, Open(j.dir), "id")
		r.Output([]byte("fits"))
		r.Output(bytes.Repeat([]byte("#"), 1000))
		r.Output([]byte("late"))
	}
	got := events(t, j, "id")
	if !strings.HasSuffix(got, fullNotice) || strings.Count(got, "fits") != 1 || strings.Contains(got, "#") || strings.Contains(got, "late") {
		t.Errorf("events are %q", got)
	}
}

func TestOldestFinishedRecordingMakesRoom(t *testing.T) {
	j := newJournal(t)
	for age, id := range []string{"newer", "older", "live"} {
		if r := recorder(t, j, id); id != "live" {
			must(t, r.Close())
		}
		grow(t, j, id, maxRecordingTotal/3)
		must(t, os.Chtimes(j.recordingPath(id), time.Time{}, time.Unix(int64(100-age), 0)))
	}
	r := recorder(t, j, "new")
	equal(t, "kept", [3]bool{exists(j, "newer"), exists(j, "older"), exists(j, "live")}, [3]bool{true, false, true})

	grow(t, j, "live", maxRecordingTotal)
	r.Output(bytes.Repeat([]byte("#"), 2*recordingCheck))
	equal(t, "ended when live ones fill the journal", strings.HasSuffix(events(t, j, "new"), fullNotice), true)
}

func TestRecordingsAreLimitedInNumber(t *testing.T) {
	j := newJournal(t)
	must(t, recorder(t, j, "first").Close())
	must(t, os.Chtimes(j.recordingPath("first"), time.Time{}, time.Unix(1, 0)))
	for n := range maxRecordings - 2 {
		appendTo(t, j.recordingPath(fmt.Sprint(n)), "{}\n")
	}
	recorder(t, j, "last")
	equal(t, "kept at the limit", exists(j, "first"), true)
	recorder(t, j, "over")
	equal(t, "kept over it", exists(j, "first"), false)
}
