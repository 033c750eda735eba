package screen

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// fed returns a screen of ten columns.
func fed(rows int, output string) *Screen {
	s := New(rows, 10)
	s.Feed([]byte(output))
	return s
}

func TestText(t *testing.T) {
	for _, c := range []struct{ name, output, want string }{
		{"wraps", "0123456789ab", "0123456789\nab"},
		{"a full row does not wrap yet", "0123456789\r\nab", "0123456789\nab"},
		{"scrolls", "1\r\n2\r\n3\r\n4\r\n5", "2\n3\n4\n5"},
		{"no wrap", "\x1b[?7l0123456789ab", "012345678b"},
		{"a wide character wraps whole", "012345678世", "012345678\n世"},
		{"half a wide character is overwritten", "世界\x1b[2Gx", " x界"},
		{"marks take no cell", "e\u0301世\u0308x\x1b[4Gy", "e\u0301世\u0308y"},
		{"bad UTF-8", "a\xe4\xb8b\xff", "a\ufffd\ufffdb\ufffd"},
		{"line drawing", "\x1b(0lqk\x1b(Bq\x1b)0\x0ex\x0fx", "┌─┐q│x"},
		{"insert and delete", "abcdef\r\x1b[2@\x1b[5G\x1b[P", "  abdef"},
		{"repeat", "a\x1b[3b", "aaaa"},
		{"tabs", "a\tb\r\n\x1b[3g\x1b[4G\x1bH\r\tc", "a       b\n   c"},
		{"region", "1\r\n2\r\n3\r\n4\x1b[2;3r\x1b[3H\nx", "1\n3\nx\n4"},
		{"origin", "\x1b[2;3r\x1b[?6h\x1b[9;2Hx", "\n\n x"},
		{"back from the alternate screen", "ab\x1b[?1049h\x1b[Hvim\x1b[?1049lc", "abc"},
		{"strings are swallowed", "a\x1b]0;title\ab\x1bP+q544e\x1b\\c\x1b_Gq\x1b\\d", "abcd"},
		{"an overlong sequence is ignored", "a\x1b[" + strings.Repeat("0", 999) + "2Jb", "ab"},
	} {
		if got := fed(4, c.output).Text(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestReadingTheCursorsLine(t *testing.T) {
	for _, c := range []struct{ name, output, lastTwo, before string }{
		{"wrapped rows are one line", "a\r\nb\r\n0123456789ab\b", "b\n0123456789ab", "0123456789a"},
		{"a wide character wraps whole", "012345678世e\u0301", "012345678世e\u0301", "012345678世e\u0301"},
		{"a jump leaves a gap", "$ \x1b[2Cx", "$ \x00\x00x", "$   x"},
		{"so does erasing", "abcd\r\x1b[2X", "\x00\x00cd", ""},
		{"a tab leaves none", "abc\ra\tx", "abc     x", "abc     x"},
	} {
		s := fed(5, c.output)
		if lines, before := s.LastLines(2), s.BeforeCursor(); lines != c.lastTwo || before != c.before {
			t.Errorf("%s: the last lines are %q, and %q is before the cursor", c.name, lines, before)
		}
	}
}

func TestResizeWrapsTextAnew(t *testing.T) {
	s := fed(4, "first\r\n012345世界ab\r\n$ ")
	history := s.KeepHistory(1000)
	s.Resize(3, 7)
	if got := s.Text(); got != "012345\n世界ab\n$" || string(history.Bytes()) != "first\r\n" {
		t.Errorf("narrower: %q after %q", got, history.Bytes())
	}
	s.Resize(3, 20)
	s.Feed([]byte("ls"))
	if got := s.Text(); got != "012345世界ab\n$ ls" {
		t.Errorf("wider: %q", got)
	}
}

func TestHistoryIsBounded(t *testing.T) {
	s := New(2, MaxCols)
	history := s.KeepHistory(10_000)
	s.Feed([]byte(strings.Repeat("x\x1b[998b\r\n", 100)))
	if n := len(history.Bytes()); n > 10_000 || n < 4000 || n%1001 != 0 {
		t.Errorf("the history has %d bytes", n)
	}
}

// randomOutput is dense in everything that the model knows.
func randomOutput(r *rand.Rand, pieces int) []byte {
	pick := func(s ...string) string { return s[r.IntN(len(s))] }
	var b []byte
	for range pieces {
		switch r.IntN(12) {
		case 0, 1, 2:
			b = append(b, pick("a", "lqk", "some words ", "世", "界世界", "e\u0301", "\u0308", "😀", " ", "\xff", "\xe4\xb8", "\u009b")...)
		case 3:
			b = append(b, pick("\r\n", "\n", "\r", "\b", "\t", "\x0e", "\x0f", "\a", "\x18")...)
		case 4, 5:
			b = fmt.Appendf(b, "\x1b[%s%s", pick("", "1", "2", "3", "7", "99999"), pick(strings.Split("ABCDEFGIJKLMPSTXZ@bdgsu", "")...))
		case 6:
			b = fmt.Appendf(b, "\x1b[%d;%d%s", r.IntN(8), r.IntN(14), pick("H", "H", "r"))
		case 7:
			b = fmt.Appendf(b, "\x1b[%sm", pick("", "0;1", "7", "22", "31", "44", "49", "103", "4:3", "53", "38;5;200", "48;2;1;2;3", "58:2::9:8:7"))
		case 8:
			b = fmt.Appendf(b, "\x1b[%s%s", pick("?1", "?6", "?7", "?25", "?47", "?1049", "?1048", "?1002", "?1006", "?2004", "4"), pick("h", "l"))
		case 9:
			b = append(b, "\x1b"+pick("7", "8", "M", "D", "E", "H", "=", ">", "(0", "(B", ")0", "[>1u", "[<u", "[=3;2u", "[>4;2m", "[5 q")...)
		case 10:
			b = append(b, "\x1b"+pick("[6n", "]11;?\a", "P$qm\x1b\\", "]0;x", "[1", "[!p", "")...)
		case 11:
			for range r.IntN(30) * r.IntN(2) {
				b = append(b, pick("line", "", "a longer line that wraps", "\x1b[32mx", "\x1b[;45m\x1b[K", "\x1b[0m世", "\x0e", "\x0f")+"\r\n"...)
			}
		}
	}
	return b
}

// describe spells out all the state that a client could observe.
func describe(s *Screen) string {
	b := fmt.Appendf(nil, "%+v region %d-%d %+v alternate %v tabs %v last %q pending %q\n",
		s.cursor, s.top, s.bottom, s.modes, s.Alternate(), s.tabs[1:], s.last, s.Pending())
	for _, p := range []*page{&s.primary, &s.alternate} {
		b = fmt.Appendf(b, "saved %+v keyboard %v\n", p.saved, p.keyboard)
		for _, l := range p.lines {
			for x := range s.cols {
				if b = s.clusters.appendText(b, l.at(x).r); l.at(x).style != (style{}) {
					b = fmt.Appendf(b, "%x", l.at(x).style)
				}
			}
			b = append(b, "|\n"...)
		}
	}
	return string(b)
}

func restore(onto, from *Screen) {
	onto.Feed(append(from.Paint(Wipe([]byte(Interrupt))), from.Pending()...))
	onto.SetLast(from.Last())
}

// checkOutput holds the model's promises for any two pieces of output.
func checkOutput(t *testing.T, rows, cols int, first, second []byte) {
	t.Helper()
	s, bytewise := New(rows, cols), New(rows, cols)
	s.Feed(first)
	for b := range slices.Chunk(first, 1) {
		bytewise.Feed(b)
	}
	same := func(what string, other *Screen) {
		t.Helper()
		if got, want := describe(other), describe(s); got != want {
			t.Fatalf("%s, %dx%d, %q then %q:\n%s\nwant:\n%s", what, rows, cols, first, second, got, want)
		}
	}
	same("byte by byte", bytewise)

	client := New(rows, cols)
	client.Feed(second)
	client.resetTabs()
	restore(client, s)
	same("painted", client)
	s.Feed(second)
	client.Feed(second)
	same("continued", client)

	rows, cols = 1+len(first)%7, 2+len(second)%15
	s.Resize(rows, cols)
	s.Feed([]byte("\x18"))
	client = New(rows, cols)
	restore(client, s)
	same("resized", client)

	client.Feed(s.Leave())
	if again := client.Leave(); len(again) > 0 {
		t.Fatalf("after %q then %q, Leave left %q undone", first, second, again)
	}
}

func TestPaintRestoresAnyState(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		output := randomOutput(r, 1+r.IntN(120))
		cut := r.IntN(len(output) + 1)
		checkOutput(t, 1+r.IntN(6), 2+r.IntN(12), output[:cut], output[cut:])
	}
}

func FuzzFeed(f *testing.F) {
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 1))
		f.Add(uint8(seed*37), randomOutput(r, 30), randomOutput(r, 10))
	}
	f.Fuzz(func(t *testing.T, size uint8, first, second []byte) {
		checkOutput(t, 1+int(size%8), 2+int(size/8), first, second)
	})
}

func TestSimplifyBoundsThePaint(t *testing.T) {
	s := fed(10, strings.Repeat("\x1b[38;2;1;2;3me\u0301\x1b[mx", 50))
	s.Simplify()
	if painted := s.Paint(nil); len(painted) > 200 || !bytes.Contains(painted, []byte("exexex")) {
		t.Errorf("painted %q", painted)
	}
}
