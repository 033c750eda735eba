package audit

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fill appends n opens, each closed unless keep names it, and closes the log.
func fill(t *testing.T, dir string, options Options, n int, keep ...int) {
	t.Helper()
	log, err := Open(dir, options)
	must(t, err)
	for i := range n {
		open := Record{Event: "session.open", Session: fmt.Sprint("s", i), User: "ada"}
		must(t, log.Append(open, Routine))
		if !slices.Contains(keep, i) {
			must(t, log.Append(open.Closing("exited"), Owed))
		}
	}
	must(t, log.Close())
}

func verify(dir, head string) (Report, error) { return Verify(context.Background(), dir, head) }

func damageAt(t *testing.T, dir, head string) uint64 {
	t.Helper()
	var damage *DamageError
	if _, err := verify(dir, head); !errors.As(err, &damage) {
		t.Fatalf("no damage found: %v", err)
	}
	return damage.Seq
}

// rewrite edits the trail as one list of lines. The files keep their line counts, and the last takes the rest.
func rewrite(t *testing.T, dir string, edit func(lines []string) []string) (undo func()) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	var lines, texts []string
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		texts, lines = append(texts, string(data)), slices.AppendSeq(lines, strings.Lines(string(data)))
	}
	lines = edit(lines)
	for i, path := range paths {
		n := len(lines)
		if i < len(paths)-1 {
			n = min(n, strings.Count(texts[i], "\n"))
		}
		must(t, os.WriteFile(path, []byte(strings.Join(lines[:n], "")), 0o600))
		lines = lines[n:]
	}
	return func() {
		for i, path := range paths {
			must(t, os.WriteFile(path, []byte(texts[i]), 0o600))
		}
	}
}

func TestVerifyNamesEachDamagedRecord(t *testing.T) {
	const records = 30
	dir := t.TempDir()
	fill(t, dir, Options{RotateSize: 1 << 10}, records/2)
	report, err := verify(dir, "")
	if files, _ := rotatedFiles(dir); err != nil || report.Records != records || len(files) < 4 {
		t.Fatalf("%+v, %v, %d files", report, err, len(files))
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range records {
		edits := map[string]func([]string) []string{
			"edit": func(lines []string) []string {
				line := []byte(lines[i])
				line[random.IntN(len(line)-1)] ^= 1
				lines[i] = string(line)
				return lines
			},
			"remove": func(lines []string) []string { return slices.Delete(lines, i, i+1) },
			"cut":    func(lines []string) []string { return lines[:i] },
		}
		if i < records-1 {
			edits["swap"] = func(lines []string) []string {
				lines[i], lines[i+1] = lines[i+1], lines[i]
				return lines
			}
		}
		if i > 0 {
			edits["repeat"] = func(lines []string) []string { return slices.Insert(lines, i, lines[i-1]) }
		}
		for name, edit := range edits {
			undo := rewrite(t, dir, edit)
			if got := damageAt(t, dir, report.Head); got != uint64(i+1) {
				t.Errorf("%s of record %d was put at %d", name, i+1, got)
			}
			undo()
		}
	}
}

func TestAForgedChecksumBreaksTheChain(t *testing.T) {
	dir := t.TempDir()
	fill(t, dir, Options{}, 2)
	rewrite(t, dir, func(lines []string) []string {
		forged, err := encode(Record{V: 1, Seq: 1, Event: "session.open", User: "mia", Prev: genesis})
		must(t, err)
		lines[0] = string(forged) + "\n"
		return lines
	})
	if got := damageAt(t, dir, ""); got != 2 {
		t.Errorf("damage at %d", got)
	}
}

func TestPruningVerifiesAndRemovingAFileDoesNot(t *testing.T) {
	dir, options := t.TempDir(), Options{MaxSize: 16 << 10}
	fill(t, dir, options, 200, 0)
	report, err := verify(dir, "")
	if err != nil || report.First == 1 {
		t.Fatalf("%+v, %v", report, err)
	}
	var size int
	must(t, Read(t.Context(), dir, false, func(line []byte) error {
		size += len(line) + 1
		return nil
	}))
	if size > 17<<10 || size < 8<<10 {
		t.Errorf("the trail has %d bytes", size)
	}

	log, err := Open(dir, options)
	must(t, err)
	if open := log.Unclosed(); len(open) != 1 || open[0].Session != "s0" {
		t.Errorf("an open whose file was pruned is forgotten: %v", open)
	}
	must(t, log.Close())

	files, _ := rotatedFiles(dir)
	for _, file := range files {
		must(t, os.Rename(file.path, file.path+".away"))
		damageAt(t, dir, "")
		must(t, os.Rename(file.path+".away", file.path))
	}
}

func TestOpenRecovers(t *testing.T) {
	current := func(dir string) string { return filepath.Join(dir, currentFile) }
	tear := func(edit func(string) string) func(dir string) error {
		return func(dir string) error {
			data, _ := os.ReadFile(current(dir))
			return os.WriteFile(current(dir), []byte(edit(string(data))), 0o600)
		}
	}
	for name, c := range map[string]struct {
		crash   func(dir string) error
		repairs uint64
	}{
		"half a line":          {tear(func(s string) string { return s + `{"v":1,"se` }), 1},
		"zeroes":               {tear(func(s string) string { return s + strings.Repeat("\x00", 3*maxLine) }), 1},
		"no last newline":      {tear(func(s string) string { return s[:len(s)-1] }), 0},
		"between two renames":  {func(dir string) error { return os.Rename(current(dir), rotatedPath(dir, 38)) }, 0},
		"no checkpoint":        {func(dir string) error { return os.Remove(filepath.Join(dir, checkpointFile)) }, 0},
		"a damaged checkpoint": {func(dir string) error { return os.WriteFile(filepath.Join(dir, checkpointFile), []byte("{"), 0o600) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			fill(t, dir, Options{RotateSize: 2 << 10}, 20, 1, 19)
			must(t, c.crash(dir))
			log, err := Open(dir, Options{})
			must(t, err)
			if open := log.Unclosed(); len(open) != 2 || open[0].Session != "s19" || open[1].Session != "s1" {
				t.Errorf("unclosed: %v", open)
			}
			must(t, log.Append(Record{Event: "server.start"}, Urgent))
			must(t, log.Close())
			if report, err := verify(dir, ""); err != nil || report.Records != 39+c.repairs || report.Torn {
				t.Errorf("%+v, %v", report, err)
			}
		})
	}
}

func TestRecordsDoNotVanishIntoARemovedFile(t *testing.T) {
	dir := t.TempDir()
	log, err := Open(dir, Options{})
	must(t, err)
	must(t, log.Append(Record{Event: "server.start"}, Urgent))
	must(t, os.Remove(filepath.Join(dir, currentFile)))
	must(t, log.Append(Record{Event: "server.stop"}, Owed))
	must(t, log.Close())
	data, _ := os.ReadFile(filepath.Join(dir, currentFile))
	if !strings.Contains(string(data), "server.stop") || damageAt(t, dir, "") != 1 {
		t.Errorf("the trail: %s", data)
	}
}

func TestReadersBesideAWriter(t *testing.T) {
	const records = 400
	dir := t.TempDir()
	fill(t, dir, Options{}, 1)
	var readers sync.WaitGroup
	ctx, finished := context.WithCancel(t.Context())
	readers.Go(func() {
		seq := 0
		err := Read(ctx, dir, true, func(line []byte) error {
			if seq++; !strings.Contains(string(line), fmt.Sprintf(`"seq":%d,`, seq)) {
				return fmt.Errorf("record %d is %s", seq, line)
			}
			if seq == records {
				finished()
			}
			return nil
		})
		if finished(); !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
	readers.Go(func() {
		for ctx.Err() == nil {
			if _, err := verify(dir, ""); err != nil {
				t.Error(err)
				return
			}
		}
	})
	fill(t, dir, Options{RotateSize: 2 << 10}, records/2-1)
	readers.Wait()
}

// The first release's bytes, which every later one must verify.
func TestFormatVersion1(t *testing.T) {
	report, err := verify("testdata/v1", "")
	if err != nil || report.Records == 0 || report.Torn {
		t.Errorf("%+v, %v", report, err)
	}
}
