package journal

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"
)

// A script is a terminal's traffic. Each step starts with < for input, * for hidden input or > for output.
type script []string

func mark(kind rune, status, text string) string {
	return fmt.Sprintf("\x1b]133;%c;%s;berth=%s;42;%s\a", kind, status, token, text)
}

func prompt(status string) string { return mark('D', status, "") + mark('A', status, "") + "$ " }

// play runs a script in pieces of the given sizes, and returns the entries with their tails.
// No time passes, unless a step is "." for a quiet spell.
func (s script) play(t *testing.T, size func() int) (got []string) {
	synctest.Test(t, func(*testing.T) {
		tracker := NewTracker(token, ada, redactText, func(e Entry) { got = append(got, summary(e)+" | "+e.Tail) })
		for _, step := range s {
			if step == "." {
				time.Sleep(2 * longQuiet)
			}
			for rest := []byte(step[1:]); len(rest) > 0; {
				n := min(size(), len(rest))
				if step[0] == '>' {
					tracker.Output(rest[:n])
				} else {
					tracker.Input(ada, rest[:n], step[0] == '*', func() string { return "/" })
				}
				rest = rest[n:]
			}
		}
		tracker.Close()
	})
	return got
}

func whole() int { return 1 << 30 }

func TestScriptsGiveTheSameEntriesHoweverTheyAreSplit(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		script script
		want   []string
	}{
		"markers": {script{">" + prompt(""), "<ls é\r", ">ls é\r\n" + mark('C', "0", "/\tls é") + "\x1b[1mé\x1b[m\x1b]0;title\a\r\n" + prompt("2"), "."},
			[]string{"shell 2: ls é | é"}},
		"full screen":                    {script{">$ ", "<vi\r", ">vi\r\n\x1b[?1;1049h> ", "<ls\r", ">ls\r\n\x1b[?1049l$ ", "."}, []string{"typed -: vi | "}},
		"full screen before the tracker": {script{"<text\r", ">text\r\n", ".", ">\x1b[?1049l$ ", "."}, nil},
		"asterisks":                      {script{">Password: ", "<hunter2\r", ">*******\r\n$ ", "."}, nil},
		"asterisks and Tab":              {script{">pin> ", "<12\t34\r", ">*****\r\n$ ", "."}, nil},
		"password in its own prompt":     {script{">Enter password: ", "<password\r", ">\r\x1b[KEnter password: \r\n$ ", "."}, nil},
		"password printed later":         {script{">Password: ", "<hunter2\r", ">\r\nhunter2\r\n> hunter2\r\n$ ", "."}, nil},
		"menu":                           {script{">Pick one: ", "<\x1b[B\r", ">second\r\n$ ", "."}, nil},
		"echoed answer": {script{">" + prompt("") + mark('C', "0", "/\task") + "Name: ", "*Lovelace\r", ">Lovelace\r\n" + prompt("0")},
			[]string{"shell 0: ask | Name: " + hiddenMask}},
		"answer sent to the shell": {script{">" + prompt(""), "*hunter2\r", ">hunter2\r\n" + mark('C', "0", "/\thunter2") + prompt("127")}, nil},
		"cancelled":                {script{">>>> ", "<junk\x03a\r", ">junk^C\r\n>>> a\r\n1\r\n>>> ", "."}, []string{"typed -: a | 1"}},
		"terminal's reports":       {script{">$ ", "<l\x1b[3;1R\x1b]11;rgb:0/0/0\x1b\\\x1b[Is\r\n", ">ls\r\n$ ", "."}, []string{"typed -: ls | "}},
		"right prompt":             {script{">% \x1b[60C12:00\x1b[65D", "<\x1b[A\r", ">\x1b[32mls\x1b[m\r\r\n% ", "."}, []string{"typed -: ls | "}},
		"redrawn after completions": {script{">$ ", "<sort >\t", ">sort >\r\na b\r\n$ sort >", "<a\r", ">a\r\n$ ", "."},
			[]string{"typed -: sort >a | "}},
		"typed during progress": {script{">" + prompt("") + mark('C', "0", "/\tget") + "got 45%", "<ls\r", ">ls\r\ngot 90%", ".",
			">\r\n" + prompt("0") + "ls\r\n" + mark('C', "0", "/\tls") + prompt("0"), "."},
			[]string{"shell 0: get | got 45%ls\ngot 90%", "shell 0: ls | "}},
		"recalled with a mark":                {script{">$ ", "<\x1b[A\r", ">cafe\u0301\r\n$ ", "."}, []string{"typed -: cafe\u0301 | "}},
		"edited after an emoji":               {script{">$ ", "<\x1b[A\r", ">a ✅ b\r\x1b[7Cc\r\n$ ", "."}, []string{"typed -: a ✅ c | "}},
		"tab in the echo":                     {script{">$ ", "<a\tb\r", ">a\tb\r\n$ ", "."}, []string{"typed -: a     b | "}},
		"full screen in the middle of a line": {script{">$ ", "<\x14", ">\x1b[?1049hmenu\x1b[?1049l", "<ls\r", ">ls\r\n$ ", "."}, []string{"typed -: ls | "}},
		"stray string":                        {script{">" + mark('C', "0", "/\tcat") + "a\x1b]stray\r\nb\r\n" + prompt("0")}, []string{"shell 0: cat | a\nb"}},
		"marker of two lines": {script{">" + mark('C', "0", "/\tbash") + "a" + strings.Replace(mark('C', "0", "/\tb\r\nc"), ";42;", ";43;", 1) + prompt("0")},
			[]string{"shell -: b\nc | ", "shell 0: bash | a"}},
		"interrupted marker": {script{">" + strings.TrimSuffix(mark('C', "0", "/\thal"), "\a") + prompt("130")}, nil},
		"secret at the clip": {script{">" + mark('C', "0", "/\t"+strings.Repeat("x", maxCommand-14)+secret)},
			[]string{"shell -: " + strings.Repeat("x", maxCommand-14) + "[redacted:S] | "}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := test.script.play(t, whole); !slices.Equal(got, test.want) {
				t.Fatalf("got %q, want %q", got, test.want)
			}
			for seed := range uint64(40) {
				random := rand.New(rand.NewPCG(seed, 0))
				if got := test.script.play(t, func() int { return 1 + random.IntN(1+int(seed)) }); !slices.Equal(got, test.want) {
					t.Fatalf("seed %d: got %q, want %q", seed, got, test.want)
				}
			}
		})
	}
}

func TestReconstructedLineIsAddedPromptly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCollector(t)
		tracker := NewTracker(token, ada, redactText, c.add)
		defer tracker.Close()
		tracker.Output([]byte("$ "))
		tracker.Input(ada, []byte("ls\r"), false, func() string { return "/" })
		tracker.Output([]byte("ls\r\n"))
		time.Sleep(30 * time.Millisecond)
		tracker.Output([]byte("file\r\n$ "))
		began := time.Now()
		equal(t, "duration", c.entry("ls").DurationMS, 30)
		equal(t, "in time", time.Since(began) <= 2*shortQuiet, true)

		tracker.Input(ada, []byte("ping\r"), false, func() string { return "/" })
		tracker.Output([]byte("ping\r\n"))
		for range maxWait/shortQuiet + 2 {
			tracker.Output([]byte("pong\r\n"))
			time.Sleep(shortQuiet)
		}
		c.want("typed -: ls", "typed -: ping")
	})
}

func TestLongLinesAreReconstructed(t *testing.T) {
	for name, text := range map[string]string{
		"wrapped": strings.Repeat("世x", 5000),
		"pasted":  strings.Repeat("line\r", 300) + "end",
	} {
		s := script{">$ ", "<" + paste(text) + "\r", ">" + strings.ReplaceAll(text, "\r", "\r\n") + "\r\n$ ", "."}
		want := "typed -: " + clip(strings.ReplaceAll(text, "\r", "\n"), maxCommand) + " | "
		if got := s.play(t, whole); !slices.Equal(got, []string{want}) {
			t.Errorf("%s: got %.80q", name, got)
		}
	}
}

func heap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestIdleTrackerIsSmallAfterAFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		long := bytes.Repeat([]byte("x"), 2*maxTyped)
		trackers := make([]*Tracker, 8)
		before := heap()
		for i := range trackers {
			tracker := NewTracker(token, ada, strings.Clone, func(Entry) {})
			tracker.Output([]byte(prompt("") + mark('C', "0", "/\t"+string(long)) + "$ "))
			tracker.Input(ada, long, true, nil)
			tracker.Input(ada, slices.Concat(long, bytes.Repeat([]byte("a\r"), maxLines+1)), false, func() string { return "/" })
			tracker.Output(slices.Concat(long, bytes.Repeat(append(long[:999:999], '\r', '\n'), 600), []byte("$ ")))
			trackers[i] = tracker
		}
		time.Sleep(2 * longQuiet)
		each := (heap() - before) / int64(len(trackers))
		if t.Logf("%d bytes each", each); each > 16<<10 {
			t.Error("that is more than 16 KiB")
		}
		runtime.KeepAlive(trackers)
		runtime.KeepAlive(long)
	})
}

// FuzzTracker takes a script whose steps are separated by NUL.
func FuzzTracker(f *testing.F) {
	f.Add(">"+prompt("")+"\x00<ls\x1b[D\x17\x19\r\x00>ls\r\n"+mark('C', "0", "/\tls")+"a\r\n"+prompt("1"), uint8(3))
	f.Add(">>>> \x00<"+paste("a\r世")+"\r\x1b[A\r\x00>a\r\n世\x1b[2@\x1b[A\x1b[P\x1b[J\r\n>>> \x00.\x00*word\r\x00>\x1b[?1049h", uint8(0))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		var s, outputOnly script
		for step := range strings.SplitSeq(text, "\x00") {
			if step == "." || step != "" && strings.ContainsAny(step[:1], "<*>") {
				s = append(s, step)
			}
			if strings.HasPrefix(step, ">") {
				outputOnly = append(outputOnly, step)
			}
		}
		pieces := func() int { return 1 + int(size) }
		for _, entry := range s.play(t, pieces) {
			if !utf8.ValidString(entry) || len(entry) > maxCommand+maxTail+32 {
				t.Errorf("bad entry %q", entry)
			}
		}
		if a, b := outputOnly.play(t, whole), outputOnly.play(t, pieces); !slices.Equal(a, b) {
			t.Errorf("whole: %q\nin pieces: %q", a, b)
		}
	})
}

func BenchmarkOutput(b *testing.B) {
	for name, line := range map[string]string{
		"plain":    "2026-01-01 12:00:00 INFO a line of a log, of about the usual length\r\n",
		"coloured": "\x1b[2m2026-01-01 12:00:00\x1b[0m \x1b[32mINFO\x1b[0m a line of a log, of about the usual length\r\n",
	} {
		b.Run(name, func(b *testing.B) {
			tracker := NewTracker(token, ada, redactText, func(Entry) {})
			defer tracker.Close()
			tracker.Output([]byte(mark('C', "0", "/\tcat log")))
			chunk := bytes.Repeat([]byte(line), 100)[:4095] // what a PTY gives at a time
			b.SetBytes(int64(len(chunk)))
			for b.Loop() {
				tracker.Output(chunk)
			}
		})
	}
}

// BenchmarkParkedTracker reports what a journaled terminal costs when it is left alone.
func BenchmarkParkedTracker(b *testing.B) {
	pages := strings.Repeat(strings.Repeat("x", 60)+"\r\n", 500)
	for name, c := range map[string]struct{ keys, output string }{
		"at-a-prompt": {"ls\r", "ls\r\n" + pages + "$ "},
		"half-typed":  {"git comm", "git comm"},
		"in-a-pager":  {" ", pages},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				trackers := make([]*Tracker, 64)
				before := heap()
				for i := range trackers {
					trackers[i] = NewTracker(token, ada, strings.Clone, func(Entry) {})
					trackers[i].Output([]byte("$ "))
					trackers[i].Input(ada, []byte(c.keys), false, func() string { return "/" })
					trackers[i].Output([]byte(c.output))
				}
				time.Sleep(3 * shortQuiet)
				b.ReportMetric(float64(heap()-before)/float64(len(trackers))/1024, "KiB/terminal")
				runtime.KeepAlive(trackers)
			}
		})
	}
}
