package terminal

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berth-ssh/berth/internal/escape"
	"github.com/berth-ssh/berth/internal/screen"
)

var harmless = regexp.MustCompile(`\x18\x1b\\|[\r\n\x0e\x0f]|\x1b([78=>H]|[()][0B]|\[([0-9;:]*[mHJKGgr]|4[hl]|\d q|>4;\dm|[<>]\d+u|` +
	`\?(1|5|6|7|9|25|100[02-6]|101[56]|1049|2004)[hl]))`)

// checkHarmless fails if data has any control or sequence that is not listed above.
func checkHarmless(t *testing.T, data []byte) {
	t.Helper()
	// What may come last is the start of a sequence that the live output ends.
	if i := bytes.LastIndexByte(data, escape.ESC); i >= 0 {
		var parser escape.Parser
		for at := i; at < len(data); {
			_, n := parser.Next(data[at:])
			at += n
		}
		if !parser.Idle() {
			data = data[:i]
		}
	}
	rest := harmless.ReplaceAll(data, nil)
	if rest = rest[:len(rest)-unfinished(rest)]; !bytes.Equal(Strip(rest), rest) {
		t.Errorf("the replay has more than text and harmless sequences: %q", rest)
	}
}

func TestReplayAsksNothing(t *testing.T) {
	const queries = "\x1b[c\x1b[>c\x1bZ\x1b[6n\x1b[?2026$p\x1bP$qm\x1b\\\x1bP+q544e\x1b\\\x1b[>q\x1b]11;?\a\x1b]52;c;?\a" +
		"\x1b[21t\x1b[?u\x1b_Ga=q\x1b\\\x05\a\x1b[?2048h\x1b[5i\u009b6n\x9b6n"
	l := newLog(t, 1<<20, Size{3, 40}, strings.Repeat("\x1b[31mred\x1b[m"+queries+"\r\n", 10))
	data, _, dropped := l.Replay()
	checkHarmless(t, data)
	if n := bytes.Count(data, []byte("31mred")); n != 10 || dropped != 0 {
		t.Errorf("%d of 10 lines were replayed, and %d bytes dropped", n, dropped)
	}
}

func TestReplayHasEachKeptLineOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, capacity := range []int64{1 << 20, 3000} {
		l := newLog(t, capacity, Size{10, 40})
		var want []string
		for i := range 300 {
			want = append(want, fmt.Sprint(i, strings.Repeat("-", r.IntN(60))))
			if l.Append([]byte(want[i] + "\r\n")); i%40 == 39 {
				l.Resize(Size{5 + r.IntN(20), 20 + r.IntN(40)})
			}
		}
		l.Resize(Size{50, 100})
		data, _, dropped := takeOver(t, l).Replay()
		// A wrapped line may be broken where the screen begins.
		got, all := strings.Join(strings.Fields(string(Strip(data))), ""), strings.Join(want, "")
		start, _ := l.Bounds()
		if !strings.HasSuffix(all, got) || dropped != start || len(got) < min(len(all), 2700) {
			t.Errorf("capacity %d: %d dropped, and replayed %q", capacity, dropped, Strip(data))
		}
	}
}

func TestLiveOutputContinuesAReplayFromAnywhere(t *testing.T) {
	const output = "$ vim\r\n\x1b[?1049h\x1b[?1h\x1b=\x1b[?2004h\x1b[2;4r\x1b[1;44m世界\x1b]0;a title\a-\x1bP+q54\x1b\\" +
		"\x1b[4Hone\r\ntwo\x1b[3\r;2He\u0301\x1b(0lqk\x1b(B😀\x1b[?1049l$ "
	want := screen.New(5, 20)
	want.Feed([]byte(output))
	for cut := range len(output) {
		l := takeOver(t, newLog(t, 7, Size{5, 20}, output[:cut]))
		replay, next, _ := l.Replay()
		repaint, again := l.Repaint()
		checkHarmless(t, replay)
		if start, _ := l.Bounds(); next < start || again != next {
			t.Fatalf("cut at %d: next is %d and %d, and the log starts at %d", cut, next, again, start)
		}
		for before, data := range map[string][]byte{"old text\r\n": replay, "\x1b[?1049h\x1b[?1003h\x1b[7mx\x1b]0;": repaint} {
			client := screen.New(5, 20)
			client.Feed(slices.Concat([]byte(before), data, []byte(output[next:])))
			if got := client.Paint(nil); !bytes.Equal(got, want.Paint(nil)) {
				t.Fatalf("cut at %d, after %q: the client has %q, want %q", cut, before, got, want.Paint(nil))
			}
		}
	}
}

func TestRepeatSurvivesACheckpoint(t *testing.T) {
	if text, _ := newLog(t, 1, Size{2, 20}, "a\x1b[4b").Screen(); text != "aaaaa" {
		t.Errorf("the screen is %q", text)
	}
}

func TestLeave(t *testing.T) {
	for output, want := range map[string]string{
		"$ \x1b[31mls\x1b[m\x1b[?1049h\x1b[?1049l":    "",
		"\x1b[?1049h\x1b[?1002h\x1b[?25l\x1b[1m\x1b=": "\x1b[0m\x1b[?1049l\x1b[?1002l\x1b[?25h\x1b>",
	} {
		if got := newLog(t, 4, Size{5, 20}, output).Leave(); string(got) != want {
			t.Errorf("after %q: got %q, want %q", output, got, want)
		}
	}
}

// picture fills a 50x200 screen with cells that all have colours of their own.
func picture() []byte {
	p := []byte("\x1b[H")
	for i := range 50 * 200 {
		p = fmt.Appendf(p, "\x1b[38;2;%d;%d;9;48;2;%[2]d;7;%[1]dm▀", i%200, i/200*5)
	}
	return p
}

func TestLargeCheckpointIsPacked(t *testing.T) {
	l, want := newLog(t, 100_000, Size{50, 200}), screen.New(50, 200)
	l.Append(picture())
	want.Feed(picture())
	got, head, _ := takeOver(t, l).model()
	if head.checkpoint.packed == 0 || !bytes.Equal(got.Paint(nil), want.Paint(nil)) {
		t.Errorf("the screen differs, or %+v is not packed", head.checkpoint)
	}
	if used := allocated(l.file); used > 100_000+128<<10 {
		t.Errorf("the file takes %d bytes", used)
	}
}
