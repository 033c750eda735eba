package session

import (
	"testing"
	"time"
)

func TestAFloodRestsOnlyForAnotherTypist(t *testing.T) {
	start := time.Now()
	other := &keystroke{"other", start}
	for _, c := range []struct {
		name         string
		cores, bytes int
		key          *keystroke
		want         time.Duration
	}{
		{"a flood", 2, 8 << 10, other, 6 * time.Millisecond},
		{"ordinary output", 2, 200, other, 0},
		{"nobody has typed", 2, 8 << 10, nil, 0},
		{"its own keys", 2, 8 << 10, &keystroke{"flooded", start}, 0},
		{"keys long ago", 2, 8 << 10, &keystroke{"other", start.Add(-time.Minute)}, 0},
		{"cores to spare", 16, 8 << 10, other, 0},
	} {
		f := flood{session: "flooded", cores: c.cores}
		if rest := f.rest(64<<10, start, c.key); rest != 0 {
			t.Errorf("%s: the first output after a pause rests for %v", c.name, rest)
		}
		now := start
		for range 3 {
			now = now.Add(floodBurst)
			rest := f.rest(c.bytes, now, c.key)
			if rest != c.want {
				t.Errorf("%s: rests for %v, want %v", c.name, rest, c.want)
			}
			now = now.Add(rest)
		}
	}
}
