package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newJournal(t testing.TB) *Journal { return Open(filepath.Join(t.TempDir(), "journal")) }

func latestOf(j *Journal, user string, since time.Time, limit int) ([]Entry, error) {
	entries, _, err := j.Latest(Query{User: user, Since: since, Limit: limit})
	return entries, err
}

func entriesOf(j *Journal, user string, since time.Time) ([]Entry, error) {
	return latestOf(j, user, since, math.MaxInt)
}

func commands(t *testing.T, j *Journal, user string, since time.Time) string {
	t.Helper()
	entries, err := entriesOf(j, user, since)
	must(t, err)
	var texts []string
	for _, e := range entries {
		texts = append(texts, e.Command)
	}
	return strings.Join(texts, " ")
}

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	must(t, err)
	_, err = file.WriteString(text)
	must(t, errors.Join(err, file.Close()))
}

func digestFor(t *testing.T, j *Journal, reader string) string {
	t.Helper()
	text, err := j.Digest(reader)
	must(t, err)
	return text
}

func TestEntriesAreSortedAndFiltered(t *testing.T) {
	j := newJournal(t)
	must(t, j.Add(Entry{Time: time.Unix(3, 0), User: "ada", Command: "c"}))
	must(t, j.Add(Entry{Time: time.Unix(1, 0), User: "coder", Command: "a"}))
	must(t, j.Add(Entry{Time: time.Unix(2, 0), User: "ada", Program: "claude", Command: "b"}))
	j = Open(j.dir)
	equal(t, "all", commands(t, j, "", time.Time{}), "a b c")
	equal(t, "ada's", commands(t, j, "ada", time.Time{}), "b c")
	equal(t, "claude's", commands(t, j, "claude", time.Time{}), "b")
	equal(t, "the later", commands(t, j, "", time.Unix(2, 0)), "b c")
}

func TestOnlyAWriteMakesTheDirectoryAndNeverItsParent(t *testing.T) {
	j := newJournal(t)
	equal(t, "entries", commands(t, j, "", time.Time{}), "")
	equal(t, "digest", digestFor(t, j, "ada"), "")
	_, err := os.Stat(j.dir)
	equal(t, "absent", errors.Is(err, fs.ErrNotExist), true)
	must(t, j.Add(Entry{}))
	info, err := os.Stat(j.dir)
	must(t, err)
	equal(t, "mode", info.Mode().Perm(), 0o700)

	must(t, os.RemoveAll(filepath.Dir(j.dir)))
	equal(t, "Add refused", errors.Is(j.Add(Entry{}), fs.ErrNotExist), true)
	_, err = j.Record("id", 24, 80)
	equal(t, "Record refused", errors.Is(err, fs.ErrNotExist), true)
}

func TestLongTextsAreClippedBetweenCharacters(t *testing.T) {
	j := newJournal(t)
	long := "<" + strings.Repeat("世", maxCommand) + ">"
	must(t, j.Add(Entry{Command: long, Directory: "\xff" + long, Tail: long, Reason: long}))
	entries, err := entriesOf(j, "", time.Time{})
	must(t, err)
	e := entries[0]
	for limit, text := range map[int]string{maxCommand: e.Command, maxDirectory: e.Directory, maxTail: e.Tail, maxLabel: e.Reason} {
		if len(text) > limit || len(text) < limit-utf8.UTFMax {
			t.Errorf("%d bytes for a limit of %d", len(text), limit)
		}
	}
	equal(t, "command's end", strings.HasSuffix(e.Command, "世…"), true)
	equal(t, "tail's ends", strings.HasPrefix(e.Tail, "…世") && strings.HasSuffix(e.Tail, ">"), true)
}

func TestDamageLosesOnlyItsOwnLine(t *testing.T) {
	j := newJournal(t)
	must(t, j.Add(Entry{Command: "a"}))
	appendTo(t, j.segmentPath(1), strings.Repeat("\x00", 2*maxStoredLine)+"\n"+`{"v":2,"command":"newer"}`+"\n"+`{"v":1,"command":"`+strings.Repeat("torn", 300))
	equal(t, "entries", commands(t, j, "", time.Time{}), "a")
	equal(t, "lines in the digest", strings.Count(digestFor(t, j, "ada"), "\n"), 1)
	must(t, Open(j.dir).Add(Entry{Command: "b"}))
	equal(t, "entries", commands(t, j, "", time.Time{}), "a b")
	equal(t, "b is new", strings.HasSuffix(digestFor(t, j, "ada"), ": b\n"), true)
}

func TestOldestEntriesMakeRoom(t *testing.T) {
	j := newJournal(t)
	for n := 1; n <= maxSegments+2; n++ {
		must(t, j.Add(Entry{Command: fmt.Sprint(n)}))
		if n == 1 {
			digestFor(t, j, "ada")
		}
		must(t, os.Truncate(j.segmentPath(n), segmentSize-1))
		appendTo(t, j.segmentPath(n), "\n")
	}
	equal(t, "entries", commands(t, j, "", time.Time{}), "3 4 5 6 7 8 9 10")
	equal(t, "lines for a reader whose place has gone", strings.Count(digestFor(t, j, "ada"), "\n"), maxSegments)
}

func TestConcurrentUseLosesAndRepeatsNothing(t *testing.T) {
	j := newJournal(t)
	var group sync.WaitGroup
	var digests [4]string
	for i := range digests {
		group.Go(func() {
			for range 4 {
				err := j.Add(Entry{Command: "x"})
				text, digestErr := j.Digest("ada")
				if digests[i] += text; err != nil || digestErr != nil {
					t.Error(err, digestErr)
				}
			}
		})
	}
	group.Wait()
	equal(t, "entries", strings.Count(commands(t, j, "", time.Time{}), "x"), 16)
	equal(t, "lines", strings.Count(strings.Join(digests[:], ""), "\n"), 16)
}

func TestDigestGivesEachReaderWhatIsNew(t *testing.T) {
	j := newJournal(t)
	must(t, j.Add(Entry{User: "ada", By: "person", Command: "a\nb\x1b[2J\u202e\u2028\u0085 'é'", Exit: new(0), Reason: "exited"}))
	must(t, j.Add(Entry{User: "coder", By: "agent", Command: "rm -rf /", Reason: "refused"}))
	must(t, j.Add(Entry{User: "ada", By: "agent", Program: "claude", Command: "make", Signal: "KILL"}))
	must(t, j.Add(Entry{User: "ada", By: "person", Command: "1 + 1", Reconstructed: true}))
	const want = `ada (person) [exit 0]: a\nb\x1b[2J\u202e\u2028\u0085 'é'
coder (agent) [refused]: rm -rf /
claude (agent, for ada) [signal KILL]: make
ada (person) [reconstructed]: 1 + 1
`
	equal(t, "first", digestFor(t, j, "ada"), want)
	j = Open(j.dir)
	equal(t, "after a restart", digestFor(t, j, "ada"), "")
	equal(t, "another's", digestFor(t, j, "coder"), want)
	must(t, j.Add(Entry{User: "ada", By: "person", Command: "exit"}))
	equal(t, "next", digestFor(t, j, "ada"), "ada (person) [exit unknown]: exit\n")
}

func TestDigestKeepsTheLatestThatFit(t *testing.T) {
	for _, size := range []int{0, 7, 500} {
		j := newJournal(t)
		for n := range 200 {
			must(t, j.Add(Entry{Command: fmt.Sprint(n, strings.Repeat("世", size))}))
		}
		text := digestFor(t, j, "ada")
		lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
		equal(t, "first line", lines[0], fmt.Sprintf("(%d earlier commands left out)", 200-len(lines[1:])))
		if len(text) > 1200 || len(text) < 1000 || !utf8.ValidString(text) || !strings.Contains(lines[len(lines)-1], ": 199") {
			t.Errorf("%d bytes: %s", len(text), text)
		}
	}
}

func TestTailIsPlainAndBounded(t *testing.T) {
	var tail Tail
	equal(t, "empty tail", tail.String(), "")
	fmt.Fprint(&tail, "\x1b[31mred\x1b")
	fmt.Fprint(&tail, "[m\r\nnext\r\n")
	equal(t, "tail", tail.String(), "red\nnext")
	for _, count := range []int{1, 1000} {
		for range 1000 / count {
			fmt.Fprint(&tail, strings.Repeat("\x1b[38;5;200m世\x1b[m\n", count))
		}
		equal(t, "characters other than the output's", strings.Trim(tail.String(), "…世\n"), "")
	}
	fmt.Fprint(&tail, strings.Repeat("世", tailWindow)+"end")
	if text := tail.String(); len(text) > maxTail || !strings.HasPrefix(text, "…世") || !strings.HasSuffix(text, "end") {
		t.Errorf("tail is %q", text)
	}
}

func BenchmarkAdd(b *testing.B) {
	j := newJournal(b)
	e := Entry{Time: time.Now(), User: "coder", Command: "go test ./...", Tail: strings.Repeat("ok\n", 600)}
	for b.Loop() {
		must(b, j.Add(e))
	}
}
