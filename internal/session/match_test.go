package session

import (
	"context"
	"regexp"
	"slices"
	"testing"
)

func TestFindAgreesWithRegexpUntilItsContextEnds(t *testing.T) {
	const text = "é\xff first\nlistening on 8080\nlast"
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, expression := range []string{"", "$", "listening", `on \d+$`, "^last", `\Alast`, "(?i)FIRST", `\bon\b`, "é.", "absent"} {
		pattern := regexp.MustCompile("(?m)" + expression)
		if got, want := find(t.Context(), pattern, text), pattern.FindStringIndex(text); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", expression, got, want)
		}
		if got := find(ended, pattern, text); got != nil {
			t.Errorf("%q matched at %v in a text that was cut off", expression, got)
		}
	}
}
