package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

// usualEntry is the nth of a journal in which a command begins every second. It takes about 320 bytes.
func usualEntry(n int) Entry {
	e := Entry{Time: second(n), User: "coder", Command: fmt.Sprint("make ", n), Tail: strings.Repeat("ok ", 55)}
	if n%5000 == 7 {
		e.User = "ada"
	}
	return e
}

// unindexed returns a journal that has only segments, as versions without an index wrote it.
func unindexed(t testing.TB, count int, entry func(n int) Entry) *Journal {
	j := newJournal(t)
	must(t, makeDir(j.dir))
	segments := [][]byte{nil}
	for n := range count {
		line, err := jsonLine(record{formatVersion, entry(n)})
		must(t, err)
		if len(segments[len(segments)-1])+len(line) > segmentSize {
			segments = append(segments, nil)
		}
		segments[len(segments)-1] = append(segments[len(segments)-1], line...)
	}
	for i, data := range segments {
		must(t, os.WriteFile(j.segmentPath(i+1), data, 0o600))
	}
	return j
}

// bytesRead returns how much the process reads during do, by the kernel's count.
func bytesRead(t *testing.T, do func()) int {
	t.Helper()
	soFar := func() (n int) {
		data, err := os.ReadFile("/proc/self/io")
		must(t, err)
		_, err = fmt.Sscanf(string(data), "rchar: %d", &n)
		must(t, err)
		return n
	}
	before := soFar()
	do()
	return soFar() - before
}

func TestAReadCostsWhatItReturns(t *testing.T) {
	const count = 15_000 // 4.6 MiB, in two segments
	entry := func(n int) Entry {
		e := usualEntry(n)
		switch n {
		case 100:
			e.Time = second(10 * count) // the clock was wrong
		case count - 1:
			e.Time = second(0) // it ran all along
		}
		return e
	}
	added, upgraded := newJournal(t), unindexed(t, count, entry)
	for n := range count {
		must(t, added.Add(entry(n)))
	}
	digestFor(t, upgraded, "first") // the one read that has to make the index

	for name, dir := range map[string]string{"added": added.dir, "upgraded": upgraded.dir} {
		check := func(what string, want int, read func(j *Journal) ([]Entry, error)) {
			t.Helper()
			cost := bytesRead(t, func() {
				entries, err := read(Open(dir))
				must(t, err)
				equal(t, what, len(entries), want)
			})
			if cost > 512<<10 {
				t.Errorf("%s journal: %s read %d KiB", name, what, cost>>10)
			}
		}
		check("a page", 100, func(j *Journal) ([]Entry, error) { return latestOf(j, "", time.Time{}, 100) })
		check("since", 100, func(j *Journal) ([]Entry, error) { return entriesOf(j, "", second(count-100)) })
		check("a rare user", 3, func(j *Journal) ([]Entry, error) { return entriesOf(j, "ada", time.Time{}) })
		check("a rare user's page", 2, func(j *Journal) ([]Entry, error) { return latestOf(j, "ada", time.Time{}, 2) })
		check("an unknown user", 0, func(j *Journal) ([]Entry, error) { return latestOf(j, "nobody", time.Time{}, 100) })
		check("a first digest", 0, func(j *Journal) ([]Entry, error) {
			lines := strings.Split(digestFor(t, j, "ada"), "\n")
			equal(t, "first line", lines[0], fmt.Sprintf("(%d earlier commands left out)", count-len(lines)+2))
			return nil, nil
		})
	}
}

func TestAPageOfEqualTimesIsCheap(t *testing.T) {
	j := unindexed(t, 5000, func(n int) Entry {
		e := usualEntry(n)
		e.Time = epoch
		return e
	})
	digestFor(t, j, "first")
	cost := bytesRead(t, func() {
		entries, err := latestOf(j, "", time.Time{}, 1)
		must(t, err)
		equal(t, "the latest", entries[0].Command, "make 4999")
	})
	if cost > 256<<10 {
		t.Errorf("read %d KiB", cost>>10)
	}
}

// everyEntry reads the segments without the index, in the order of adding.
func everyEntry(t *testing.T, j *Journal) (entries []Entry) {
	segments, err := j.segments()
	must(t, err)
	for _, segment := range segments {
		data, err := os.ReadFile(j.segmentPath(segment))
		must(t, err)
		for line := range bytes.Lines(data) {
			var r record
			if json.Unmarshal(line, &r) == nil && bytes.HasSuffix(line, []byte("\n")) {
				entries = append(entries, r.Entry)
			}
		}
	}
	return entries
}

// checkSearches compares random searches with a filter over every entry.
func checkSearches(t *testing.T, j *Journal, random *rand.Rand) {
	t.Helper()
	all := everyEntry(t, j)
	slices.SortStableFunc(all, byTime)
	for range 6 {
		user := []string{"", "", "ada", "coder", "claude"}[random.IntN(5)]
		since := []time.Time{{}, all[random.IntN(len(all))].Time}[random.IntN(2)]
		limit := []int{0, 1, 7, 60, 10_000}[random.IntN(5)]
		want := slices.DeleteFunc(slices.Clone(all), func(e Entry) bool {
			return e.Time.Before(since) || !slices.Contains([]string{"", e.User, e.Program}, user)
		})
		same := func(a, b Entry) bool { return reflect.DeepEqual(a, b) }
		entries, err := entriesOf(j, user, since)
		must(t, err)
		latest, err := latestOf(j, user, since, limit)
		must(t, err)
		until := all[random.IntN(len(all))].Time
		page, _, err := j.Latest(Query{User: user, Since: since, Until: until, Text: "7", Limit: limit})
		must(t, err)
		older := slices.DeleteFunc(slices.Clone(want), func(e Entry) bool { return e.Time.After(until) || !strings.Contains(e.Command, "7") })
		if !slices.EqualFunc(page, older[max(0, len(older)-limit):], same) {
			t.Fatalf("for %q until %v: %d entries differ from the latest %d of %d", user, until, len(page), limit, len(older))
		}
		if !slices.EqualFunc(entries, want, same) || !slices.EqualFunc(latest, want[max(0, len(want)-limit):], same) {
			t.Fatalf("for %q since %v: %d entries and %d of the latest %d differ from the %d that there are",
				user, since, len(entries), len(latest), limit, len(want))
		}
	}
}

// disorderly makes entries of commands that take any time, under a clock that jumps.
func disorderly(random *rand.Rand) func(n int) Entry {
	now := 0
	return func(n int) Entry {
		now += random.IntN(2)
		if random.IntN(60) == 0 {
			now += random.IntN(200) - 100
		}
		e := Entry{Time: second(now), User: "coder", Command: fmt.Sprint(n), Tail: strings.Repeat("x", random.IntN(maxTail))}
		switch random.IntN(30) {
		case 0:
			e.Time = second(now - random.IntN(300))
		case 1:
			e.User, e.Program = "ada", "claude"
		case 2, 3:
			e.User, e.Time = "ada", e.Time.In(time.FixedZone("", 5*3600))
		}
		return e
	}
}

func TestSearchesAgreeWithAFullScan(t *testing.T) {
	edit := func(t *testing.T, path string, change func([]byte) []byte) {
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, change(data), 0o600))
	}
	half := func(data []byte) []byte { return data[:len(data)/2] }
	for name, mishap := range map[string]func(t *testing.T, j *Journal){
		"nothing":              func(*testing.T, *Journal) {},
		"a power cut":          func(t *testing.T, j *Journal) { edit(t, j.segmentPath(1), half) },
		"a torn index":         func(t *testing.T, j *Journal) { edit(t, j.indexPath(1), half) },
		"a lost index":         func(t *testing.T, j *Journal) { must(t, os.Remove(j.indexPath(1))) },
		"a new segment":        func(t *testing.T, j *Journal) { appendTo(t, j.segmentPath(2), "") },
		"a line that is added": func(t *testing.T, j *Journal) { appendTo(t, j.segmentPath(1), `{"v":1,"user":"ada"}`+"\n") },
		"lines that are moved": func(t *testing.T, j *Journal) {
			edit(t, j.segmentPath(1), func(data []byte) []byte {
				lines := slices.Collect(bytes.Lines(data))
				slices.Reverse(lines)
				return slices.Concat(lines...)
			})
		},
		"an index that cannot be written": func(t *testing.T, j *Journal) {
			must(t, os.Remove(j.indexPath(1)))
			must(t, os.Mkdir(j.indexPath(1), 0o700))
		},
	} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(len(name)), 0))
			entry := disorderly(random)
			j := unindexed(t, 300, entry)
			checkSearches(t, j, random)
			mishap(t, j)
			checkSearches(t, j, random)
			for n := range 200 {
				must(t, j.Add(entry(300+n)))
			}
			checkSearches(t, j, random)
		})
	}
}

func TestDigestCountsFromAnyPlace(t *testing.T) {
	j, entry := newJournal(t), disorderly(rand.New(rand.NewPCG(1, 0)))
	for _, count := range []int{1, 400, 3, 70, 4000, 200} {
		var added []Entry
		for n := range count {
			added = append(added, entry(n))
			must(t, j.Add(added[n]))
		}
		equal(t, "digest", digestFor(t, j, "ada"), digest(added, count))
	}
}

func TestAnIndexGoesWithItsSegment(t *testing.T) {
	j := newJournal(t)
	for n := 1; n <= maxSegments+2; n++ {
		must(t, j.Add(Entry{}))
		digestFor(t, j, "ada")
		must(t, os.Truncate(j.segmentPath(n), segmentSize-1))
		appendTo(t, j.segmentPath(n), "\n")
	}
	indexes, err := filepath.Glob(filepath.Join(j.dir, "*.index"))
	must(t, err)
	equal(t, "indexes", len(indexes), maxSegments)
}

func BenchmarkRead(b *testing.B) {
	for _, count := range []int{1000, 100_000} {
		j := unindexed(b, count, usualEntry)
		reader := 0
		for _, c := range []struct {
			name string
			read func() (any, error)
		}{
			{"everything", func() (any, error) { return entriesOf(j, "", time.Time{}) }},
			{"page", func() (any, error) { return latestOf(j, "", time.Time{}, 100) }},
			{"since", func() (any, error) { return entriesOf(j, "", second(count-100)) }},
			{"rare-user", func() (any, error) { return entriesOf(j, "ada", time.Time{}) }},
			{"first-digest", func() (any, error) {
				reader++
				return j.Digest(fmt.Sprint(reader))
			}},
		} {
			b.Run(fmt.Sprint(count, "/", c.name), func(b *testing.B) {
				_, err := c.read() // makes the index
				must(b, err)
				for b.Loop() {
					_, err := c.read()
					must(b, err)
				}
			})
		}
	}
}

func TestACursorFindsEachNewEntryOnceWhateverItsTime(t *testing.T) {
	j, random := newJournal(t), rand.New(rand.NewPCG(1, 2))
	next, n := disorderly(random), 0
	var cursor Cursor
	for range 40 {
		var want, got []string
		for range random.IntN(3) * random.IntN(70) {
			n++
			must(t, j.Add(next(n)))
			want = append(want, fmt.Sprint(n))
		}
		entries, end, err := j.Latest(Query{After: cursor, Limit: 1000})
		must(t, err)
		for _, e := range entries {
			got = append(got, e.Command)
		}
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Fatalf("after %v: got %v, want %v", cursor, got, want)
		}
		cursor, err = ParseCursor(end.String())
		must(t, err)
	}
}

func TestFiltersOfFailureTextAndTheHost(t *testing.T) {
	j := newJournal(t)
	for i, e := range []Entry{
		{Command: "Make", Exit: new(0), User: "@host"}, {Command: "make test", Exit: new(2)}, {Command: "killed", Signal: "KILL"},
		{Command: "denied", Reason: "denied"}, {Command: "slow", Reason: "timeout"}, {Command: "waits", Reason: "unanswered"}, {Command: "typed"},
	} {
		e.Time = second(i)
		must(t, j.Add(e))
	}
	for want, q := range map[string]Query{
		"make test,killed,denied,slow,": {Failed: true}, "Make,make test,": {Text: "mAKE"}, "Make,": {User: " Host"}, "make test,": {Text: "make", Failed: true},
	} {
		q.Limit = 10
		entries, _, err := j.Latest(q)
		must(t, err)
		got := ""
		for _, e := range entries {
			got += e.Command + ","
		}
		if got != want {
			t.Errorf("%+v: got %q, want %q", q, got, want)
		}
	}
}
