package redact

import (
	"strings"
	"testing"
	"unicode"
)

// However the text is cut, the result is that of trying each secret at each place, the longer first.
func FuzzWriter(f *testing.F) {
	f.Add("abababab", "ababababab", "xxababababababxxabababa", uint8(3))
	f.Fuzz(func(t *testing.T, short, long, text string, step uint8) {
		if len(short) < MinLength || len(long) <= len(short) || strings.ContainsFunc(short+long, unicode.IsSpace) {
			return
		}
		var got strings.Builder
		w := New(map[string]string{"S": short, "L": long}).NewWriter(&got)
		for rest := text; rest != ""; {
			n := min(len(rest), int(step)+1)
			_, _ = w.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		_ = w.Flush()
		if want := strings.NewReplacer(long, "[redacted:L]", short, "[redacted:S]").Replace(text); got.String() != want {
			t.Errorf("got %q, want %q", got.String(), want)
		}
	})
}
