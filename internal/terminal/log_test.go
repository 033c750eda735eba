package terminal

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func difference(got, want string) string {
	i := 0
	for i < min(len(got), len(want)) && got[i] == want[i] {
		i++
	}
	return fmt.Sprintf("after %q at %d: got %.80q, want %.80q", got[max(i-40, 0):i], i, got[i:], want[i:])
}

func memoryFile() *os.File {
	return os.NewFile(uintptr(must(unix.MemfdCreate("test", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING))), "test")
}

func duplicate(file *os.File) *os.File {
	return os.NewFile(uintptr(must(unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0))), "test")
}

func newLog(t testing.TB, capacity int64, size Size, output ...string) *Log {
	l := must(NewLog(memoryFile(), capacity, size))
	t.Cleanup(func() { l.Close() })
	for _, text := range output {
		l.Append([]byte(text))
	}
	return l
}

// takeOver opens l's file as the next daemon would.
func takeOver(t testing.TB, l *Log) *Log {
	next := must(OpenLog(duplicate(l.file)))
	t.Cleanup(func() { next.Close() })
	return next
}

func read(l *Log, since int64) (string, int64) {
	p := make([]byte, 1<<20)
	n, from := l.Read(p, since)
	return string(p[:n]), from
}

func allocated(file *os.File) int64 {
	var stat unix.Stat_t
	check(unix.Fstat(int(file.Fd()), &stat))
	return stat.Blocks * 512
}

// numbered returns at least n bytes of lines that all differ.
func numbered(n int) []byte {
	var p []byte
	for i := 0; len(p) < n; i++ {
		p = fmt.Appendf(p, "line %d\r\n", i)
	}
	return p
}

func TestLogKeepsTheLastBytesAcrossDaemons(t *testing.T) {
	for _, capacity := range []int{1, 100, 5000, 300_000} {
		r := rand.New(rand.NewPCG(uint64(capacity), 0))
		l, all := newLog(t, int64(capacity), Size{}), numbered(4*capacity)
		for end := 0; end < len(all); {
			n := min(len(all)-end, r.IntN(capacity*3/2+2))
			l.Append(all[end : end+n])
			end += n
			l = takeOver(t, l)
			wantStart := max(end-capacity, 0)
			if start, got := l.Bounds(); start != int64(wantStart) || got != int64(end) {
				t.Fatalf("capacity %d: bounds %d, %d after %d bytes", capacity, start, got, end)
			}
			since := r.IntN(end + 2)
			want := min(max(since, wantStart), end)
			if got, from := read(l, int64(since)); from != int64(want) || got != string(all[want:end]) {
				t.Fatalf("capacity %d: since %d of %d gave %d bytes from %d", capacity, since, end, len(got), from)
			}
		}
	}
}

func TestTaskLogIsSmallAndOpensReadOnly(t *testing.T) {
	path := filepath.Join(t.TempDir(), "output")
	l := must(NewLog(must(os.Create(path)), 1<<30, Size{}))
	l.Append([]byte("one\ntwo\n"))
	l.Note("done")
	l.Resize(Size{10, 10})
	l.Close()
	if size := must(os.Stat(path)).Size(); size > 3*pageSize {
		t.Errorf("the file has %d bytes", size)
	}
	l = must(OpenLog(must(os.Open(path))))
	defer l.Close()
	if c := l.Text(0, 100, false, true); string(c.Text) != "one\ntwo\n" || !slices.Equal(c.Notes, []Note{{8, "done"}}) {
		t.Errorf("read %+v", c)
	}
	if text, next := l.Screen(); text != "one\ntwo" || next != 8 || l.Size() != (Size{}) {
		t.Errorf("the screen is %q at %d, of size %v", text, next, l.Size())
	}
}

// refused appends while the log's file takes no writes.
func refused(l *Log, text string) {
	file := l.file
	l.file = must(os.Open(fmt.Sprint("/proc/self/fd/", file.Fd())))
	l.Append([]byte(text))
	l.file.Close()
	l.file = file
}

func TestRefusedBytesReadAsSkipped(t *testing.T) {
	l := newLog(t, 1000, Size{}, "before\xe4")
	refused(l, "\xb8")
	refused(l, "\x96lost")
	l.Append([]byte("after"))
	l = takeOver(t, l)
	first := l.Text(0, 100, false, false)
	second := l.Text(first.Next, 100, false, false)
	if string(first.Text) != "before\xe4" || string(second.Text) != "after" || second.Skipped != 6 || second.Next != 18 {
		t.Errorf("read %+v, then %+v", first, second)
	}
	for range 3 * maxGaps {
		refused(l, "x")
		l.Append([]byte("y"))
	}
	kept := ""
	for at := int64(0); at < 18+6*maxGaps; {
		c := l.Text(at, 100, false, false)
		kept, at = kept+string(c.Text), c.Next
	}
	if kept != strings.Repeat("y", maxGaps+1) {
		t.Errorf("after many refusals, read %q", kept)
	}
}

func TestNotes(t *testing.T) {
	l := newLog(t, 100, Size{5, 20})
	for i := range 40 {
		l.Append([]byte("x"))
		l.Note(fmt.Sprint("note ", i+1))
	}
	l.Note("\x1b[2Jx" + strings.Repeat("é", 100))
	l = takeOver(t, l)
	if notes := l.Text(0, 100, false, false).Notes; len(notes) != maxNotes || notes[maxNotes-1].Text != "x"+strings.Repeat("é", 59) {
		t.Errorf("kept %v", notes)
	}
	if c := l.Text(20, 4, false, false); len(c.Notes) != 5 || c.Notes[0] != (Note{20, "note 20"}) || string(c.Text) != "xxxx" {
		t.Errorf("read %+v", c)
	}
}

func TestSizesAreBounded(t *testing.T) {
	l := newLog(t, 100, Size{Rows: 10})
	for _, c := range [][2]Size{{{}, {24, 80}}, {{1 << 40, 65535}, {300, 1000}}, {{-1, 1}, {24, 2}}} {
		if l.Resize(c[0]); takeOver(t, l).Size() != c[1] {
			t.Errorf("%v became %v", c[0], l.Size())
		}
	}
	for i := range 2 * maxSizes {
		l.Resize(Size{5, 10 + i})
	}
	if got := takeOver(t, l).Size(); got != (Size{5, 9 + 2*maxSizes}) {
		t.Errorf("after many changes the size is %v", got)
	}
}

func TestReadersBesideTheAppender(t *testing.T) {
	l, all := newLog(t, 4000, Size{5, 20}), numbered(200_000)
	var readers sync.WaitGroup
	readers.Go(func() {
		for at := int64(0); at < int64(len(all)); {
			c := l.Text(at, 700, false, false)
			if !bytes.Equal(c.Text, all[at+c.Skipped:c.Next]) {
				t.Errorf("at %d, read %+v", at, c)
				return
			}
			at = c.Next
		}
	})
	readers.Go(func() {
		for next := int64(0); next < int64(len(all)); {
			var text string
			l.Replay()
			text, next = l.Screen()
			if !bytes.HasSuffix(bytes.TrimSpace(all[:next]), []byte(strings.ReplaceAll(text, "\n", "\r\n"))) {
				t.Errorf("at %d, the screen is %q", next, text)
				return
			}
		}
	})
	for p := range slices.Chunk(all, 333) {
		l.Append(p)
	}
	readers.Wait()
}

func TestOpenLogRefusesOtherFiles(t *testing.T) {
	for content, want := range map[string]string{
		"":                "not a log",
		logMagic + "\x02": "format 2",
		logMagic + "\x01": "capacity",
		logMagic + "\x01\x00\x00\x00\x00\x00\x00\x00" + strings.Repeat("\xff", 8): "damaged",
	} {
		file := memoryFile()
		must(file.WriteString(content))
		if _, err := OpenLog(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

// FuzzOpenLog damages a good file: it overwrites a part, and may cut the end off.
func FuzzOpenLog(f *testing.F) {
	for at := uint16(16); at < 260; at += 8 {
		f.Add(at, []byte{0xff, 0x01}, uint16(0))
		f.Add(at+4, []byte{0x01}, uint16(0))
	}
	f.Add(uint16(notesOffset+8), []byte("\x1b[6n"), uint16(ringOffset+10))
	f.Fuzz(func(t *testing.T, at uint16, damage []byte, cut uint16) {
		good := newLog(t, 200, Size{5, 20}, string(numbered(500)))
		good.Resize(Size{4, 30})
		good.Note("note")
		must(good.file.WriteAt(damage, int64(at)))
		if cut > 0 {
			check(good.file.Truncate(int64(cut)))
		}
		l, err := OpenLog(duplicate(good.file))
		if err != nil {
			return
		}
		defer l.Close()
		for range 2 {
			data, _, _ := l.Replay()
			checkHarmless(t, data)
			l.Leave()
			if _, end := l.Bounds(); l.Text(0, 100, true, true).Next == 0 && end > 0 {
				t.Error("a read made no progress")
			}
			l.Append([]byte("more"))
			l.Resize(Size{6, 6})
		}
	})
}
