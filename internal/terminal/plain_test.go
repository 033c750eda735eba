package terminal

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/screen"
)

func TestPlainIsWhatATerminalShows(t *testing.T) {
	for output, want := range map[string]string{
		"old text\rnew text\n":                       "new text\n",
		"a long line\rshort\n":                       "shortg line\n",
		"a long line\r\x1b[Kshort\n":                 "short\n",
		"a long line\rshort      \n":                 "short\n",
		"a long line\x1b[2K\x1b[1Gshort\r\n":         "short\n",
		"abc\b\bX\n|\b/\b-\b \bdone":                 "aXc\ndone",
		"N\bNA\bAME _\bx":                            "NAME x",
		"one\x00two\x00\x01\x7f\u009b\a\f":           "one␀two␀␁␡\ufffd␌",
		"\ta\tb  \n\n\t\nprompt? ":                   "\ta\tb  \n\n\t\nprompt? ",
		"a\tb\rxyz":                                  "xyz     b",
		"世界\rab e\u0301 \u200d\n\ufeffx":             "ab e\u0301 \u200d\n\ufeffx",
		"世界\rab":                                     "ab界",
		"top\na 1%\nb 1%\n\x1b[2Aa 9%\nb 8%\nend":    "top\na 9%\nb 8%\nend",
		"a\nb\nc\n\x1b[3A\x1b[2Kx\r\x1b[3B":          "x\nb\nc\n",
		"a\nb\nc\n\x1b[2F\x1b[Jdone\n":               "a\ndone\n",
		"a\nb\x1b[2K\x1b[1A\x1b[2K\x1b[Gc":           "c\n",
		"a\x1b[3Cb":                                  "a   b",
		"abcd\x1b[3D\x1b[P\x1b[2@X":                  "aX cd",
		"kept\n\x1b[H\x1b[2Jnext":                    "kept\nnext",
		"a\n\x1b7\x1b[24;0f[ 20%]\x1b8b\n":           "a\nb\n",
		"\x1b[1;1Hone\x1b[1;9Htwo\x1b[5;1Hthree":     "one     two\nthree",
		"\x1b[1;38:5:2mé\x1b[m\x1b(B\x1b]0;title\a世": "é世",
		"\x1b]stray\nshown\x1b[1":                    "\nshown",
		strings.Repeat("long\t世 ", 999) + "\n":       strings.Repeat("long\t世 ", 999) + "\n",
	} {
		if got := Plain([]byte(output)); string(got) != want {
			t.Errorf("%.80q became %.80q, want %.80q", output, got, want)
		}
	}
}

func TestPlainAgreesWithTheScreen(t *testing.T) {
	pieces := []string{"text", "longer text ", "世", "\r", "\r\n", "\b", "\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[A", "\x1b[2D", "\x1b[3C", "\x1b[4G", "\x1b[2X", "\x1b[P", "\x1b[31m"}
	trimmed := func(text string) string {
		lines := strings.Split(text, "\n")
		for i := range lines {
			lines[i] = strings.TrimRight(lines[i], " ")
		}
		return strings.TrimRight(strings.Join(lines, "\n"), "\n")
	}
	for seed := range uint64(2000) {
		r, output := rand.New(rand.NewPCG(seed, 1)), ""
		for range 30 {
			output += pieces[r.IntN(len(pieces))]
		}
		model := screen.New(40, screen.MaxCols)
		model.Feed([]byte(output))
		if got := trimmed(string(Plain([]byte(output)))); got != model.Text() {
			t.Fatalf("seed %d: %q became %q, and shows as %q", seed, output, got, model.Text())
		}
	}
}

func TestAReturnGoesBackOnlyToTheStartOfATerminalsRow(t *testing.T) {
	l := newLog(t, 1<<20, Size{24, 10}, "$ 12345678 \r90\r\n")
	if got := l.Text(0, 100, true, true).Text; string(got) != "$ 1234567890\n" {
		t.Errorf("a line that the shell has wrapped: %q", got)
	}
}

func progressBar(frames int) string {
	var bar strings.Builder
	for i := range frames {
		fmt.Fprintf(&bar, "\r%-60s%d/%d", strings.Repeat("#", 60*i/frames), i+1, frames)
	}
	return bar.String() + "\n"
}

func pages(t *testing.T, l *Log, limit int) (all string) {
	t.Helper()
	_, end := l.Bounds()
	for at := int64(0); at < end; {
		c := l.Text(at, limit, true, true)
		if c.Next <= at || len(c.Text) > limit || c.Skipped != 0 || !utf8.Valid(c.Text) {
			t.Fatalf("at %d with limit %d: %q up to %d", at, limit, c.Text, c.Next)
		}
		all, at = all+string(c.Text), c.Next
	}
	return all
}

func TestPagesHaveNoFrameThatIsDrawnOver(t *testing.T) {
	output := strings.Repeat("a line of the log\nold text\rnew text\n"+progressBar(100), 5)
	l := newLog(t, 1<<20, Size{}, output)
	for limit := 100; limit < 400; limit += 13 {
		if got := pages(t, l, limit); got != string(Plain([]byte(output))) {
			t.Fatalf("with limit %d: %q", limit, got)
		}
	}
}

func TestAnyOutputIsPagedWithinTheLimit(t *testing.T) {
	pieces := strings.Split("text|世|😀|\u0301|\x00|\xff|\t|\t|\r|\n|\b|\x1b[K|\x1b[1K|\x1b[A|\x1b[9A|\x1b[B|\x1b[D|\x1b[30C|\x1b[4G|\x1b[X|\x1b[P|\x1b[3@|"+
		"\x1b[J|\x1b[2J|\x1b[H|\x1b[3;9H|\x1b7|\x1b8|\x1b[?1049h|\x1bE|\x1b[", "|")
	for seed := range uint64(1500) {
		r, output := rand.New(rand.NewPCG(seed, 2)), ""
		for range 60 {
			output += pieces[r.IntN(len(pieces))]
		}
		l := newLog(t, 1<<20, Size{24, 2 + r.IntN(40)}, output)
		pages(t, l, 5+r.IntN(60))
		l.Close()
	}
}

func TestAFrameThatComesAfterAReadIsALineOfItsOwn(t *testing.T) {
	l, at, got := newLog(t, 1<<20, Size{}), int64(0), ""
	for _, output := range []string{"start\n10%", "\r20%\r30%", " done", "\na 1\nb 1\n", "\x1b[2A\x1b[Ka 2\r\x1b[2B", "end\n"} {
		l.Append([]byte(output))
		c := l.Text(at, 100, true, false)
		got, at = got+string(c.Text), c.Next
	}
	if want := "start\n10%\n30% done\na 1\nb 1\na 2\nend\n"; got != want {
		t.Errorf("read %q, want %q", got, want)
	}
}

func TestAnExcerptHasBothEnds(t *testing.T) {
	var numbers strings.Builder
	for i := range 100000 {
		fmt.Fprintln(&numbers, i+1)
	}
	all := numbers.String()
	for _, capacity := range []int64{1 << 20, 64 << 10} {
		e := newLog(t, capacity, Size{}, all).Excerpt(0, 4096, []byte(all[:OpeningSize]), true)
		head, rest, _ := strings.Cut(string(e.Text), "[berth: ")
		said, tail, _ := strings.Cut(rest, "\n")
		if len(e.Text) > 4096 || len(head) < 1900 || len(tail) < 1900 || e.Skipped != 0 || e.Next != int64(len(all)) ||
			!strings.HasPrefix(all, head) || !strings.HasSuffix(all, "\n"+tail) || int(e.Omitted) != len(all)-len(head)-len(tail) ||
			said != fmt.Sprintf("%d bytes omitted, from %d on]", e.Omitted, len(head)) {
			t.Errorf("capacity %d: %d skipped, %d omitted, up to %d: %q", capacity, e.Skipped, e.Omitted, e.Next, e.Text)
		}
	}
	if e := newLog(t, 64<<10, Size{}, all).Excerpt(0, 4096, nil, true); e.Skipped != int64(len(all))-64<<10 || e.Omitted == 0 {
		t.Errorf("with the start lost: %d skipped, %d omitted", e.Skipped, e.Omitted)
	}
	if e := newLog(t, 1<<20, Size{}, strings.Repeat("世", 9000)).Excerpt(0, 4096, nil, true); !utf8.Valid(e.Text) || len(e.Text) > 4096 || strings.Count(string(e.Text), "世")*3 != 27000-int(e.Omitted) {
		t.Errorf("one long line: %d omitted, %q", e.Omitted, e.Text)
	}

	bar := "first\n" + progressBar(3000) + "last\n"
	if e := newLog(t, 1<<20, Size{}, bar).Excerpt(0, 4096, nil, true); e.Omitted != 0 || string(e.Text) != string(Plain([]byte(bar))) || len(e.Text) > 100 {
		t.Errorf("a progress bar: %d omitted, %q", e.Omitted, e.Text)
	}
	if e := newLog(t, 1<<20, Size{}, all, bar).Excerpt(0, 4096, nil, true); !strings.Contains(string(e.Text), "\n99900\n") {
		t.Errorf("a progress bar crowds out what is before it: %q", e.Text)
	}
}

func TestQueriesAreAnsweredAsOfTheirPlace(t *testing.T) {
	const output = "ab\r\ncd\x1b[6nef\x1b7\x1b[999;999H\x1b[6n\x1b8\x1b[c\x1b[31m\x1b]11;?\a\x1b]11;?x\a\x1b[18t\x1b[?62;22c\x1b[>1;10;0c"
	const want = "\x1b[2;3R\x1b[24;80R\x1b[?62;22c\x1b]11;rgb:0000/0000/0000\a\x1b[8;24;80t"
	for cut := range len(output) {
		var queries screen.Queries
		l, got := newLog(t, 1<<20, Size{24, 80}), ""
		for _, piece := range [][]byte{[]byte(output[:cut]), []byte(output[cut:])} {
			l.Append(piece)
			got += string(l.Answer(piece, queries.Scan(piece)))
		}
		if got != want {
			t.Fatalf("cut at %d: %q", cut, got)
		}
	}
}

func BenchmarkPlain(b *testing.B) {
	output := []byte(strings.Repeat("\x1b[32mok\x1b[m  github.com/acme/shop/internal/cart\t0.012s\r\n", 1000))
	b.SetBytes(int64(len(output)))
	for b.Loop() {
		Plain(output)
	}
}
