package terminal

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/screen"
)

func TestStrip(t *testing.T) {
	for output, want := range map[string]string{
		"a\r\n\tb\a\b\x00\x7f\u009b":                   "a\n\tb",
		"\x1b[1;38:5:2mé\x1b[m\x1b(B\x1b=世":            "é世",
		"\x1b]0;title\aa\x1bP+q\x1b\\b\x1b]8;;\x1b[mc": "abc",
		"\x1b]stray\nshown\x1b[1":                      "\nshown",
		"\xc2\x1b[m\x9b":                               "\ufffd\ufffd",
	} {
		if got := Strip([]byte(output)); string(got) != want {
			t.Errorf("%q became %q, want %q", output, got, want)
		}
	}
}

func TestChainedReadsEqualTheWhole(t *testing.T) {
	valid := []string{"text", "é", "世", "😀", "\r\n", "\x1b[1;31m", "\x1b]0;a long títle\a", "\x1bP$q\x1b\\", "\x1b(B"}
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 0))
		pieces, plain := valid, seed%2 == 0
		if seed%4 < 2 {
			pieces = append([]string{"\x80", "\xe4\xb8", "\xf0", "\x1b", "\x1b]", "\x1b["}, valid...)
		}
		var all, got []byte
		for range 40 {
			all = append(all, pieces[r.IntN(len(pieces))]...)
		}
		l, at := newLog(t, 1<<20, Size{}), int64(0)
		for rest := all; len(rest) > 0; {
			n := 1 + r.IntN(min(len(rest), 30))
			l.Append(rest[:n])
			rest = rest[n:]
			for {
				limit := r.IntN(20)
				c := l.Text(at, limit, plain, len(rest) == 0)
				if c.Skipped != 0 || len(c.Text) > max(limit, 4) || utf8.Valid(all) && !utf8.Valid(c.Text) {
					t.Fatalf("seed %d: at %d of %q with limit %d, read %+v", seed, at, all, limit, c)
				}
				if c.Next == at {
					break
				}
				got, at = append(got, c.Text...), c.Next
			}
		}
		want := all
		if plain {
			want = Plain(all)
		}
		if !bytes.Equal(got, want) || at != int64(len(all)) {
			t.Fatalf("seed %d: read %q up to %d, want %q", seed, got, at, want)
		}
		l.Close()
	}
}

func TestTornCharacterCountsAsSkipped(t *testing.T) {
	if c := newLog(t, 5, Size{}, "世界").Text(0, 100, false, false); string(c.Text) != "界" || c.Skipped != 3 || c.Next != 6 {
		t.Errorf("torn by the ring: %+v", c)
	}
	if c := newLog(t, 50, Size{}, "😀界").Text(2, 4, true, false); string(c.Text) != "界" || c.Skipped != 2 || c.Next != 7 {
		t.Errorf("torn by the reader: %+v", c)
	}
}

func TestEndlessSequenceDoesNotStallAReader(t *testing.T) {
	l := newLog(t, 1<<20, Size{}, "\x1b]52;", strings.Repeat("x", screen.MaxSequence))
	if c := l.Text(0, 100, true, false); c.Next < screen.MaxSequence || len(c.Text) > 100 {
		t.Errorf("read %d bytes up to %d", len(c.Text), c.Next)
	}
}
