package session

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/terminal"
)

// matchWindow is how far back a match may begin from the output that completes it.
const matchWindow = 16 << 10

// Match waits until the plain text of the output from since on matches. Text is the match, and Next is beyond it.
// What was drawn over counts too, or a match would depend on when the output is read.
func (s *Session) Match(ctx context.Context, pattern *regexp.Regexp, since int64) (Reading, error) {
	var shown, printed string
	var found Reading
	matched := errors.New("matched")
	err := s.Follow(ctx, Query{Since: since, Plain: true}, func(r Reading) error {
		if r.Skipped > 0 {
			shown, printed = "", ""
		}
		shown = shown[max(0, len(shown)-matchWindow):] + r.Text
		printed = printed[max(0, len(printed)-matchWindow):] + string(terminal.Strip(r.raw))
		found.Next, found.Skipped, found.Untrusted = r.Next, found.Skipped+r.Skipped, true
		for _, window := range slices.Compact([]string{shown, printed}) {
			if at := find(ctx, pattern, window); at != nil {
				found.Text = window[at[0]:at[1]]
				return matched
			}
		}
		return nil
	})
	switch {
	case errors.Is(err, matched):
		return found, nil
	case err == nil && s.released.Load():
		return found, &s.outcome.Cause
	case err == nil:
		return found, ErrNoMatch
	}
	return found, err
}

// find is FindStringIndex, except that it gives up when ctx ends. A search costs the length
// of the text times the size of the pattern, which can come to minutes.
func find(ctx context.Context, pattern *regexp.Regexp, text string) []int {
	// The search of a reader lacks this shortcut, which lets a plain word keep up with any output.
	if prefix, _ := pattern.LiteralPrefix(); !strings.Contains(text, prefix) {
		return nil
	}
	at := pattern.FindReaderIndex(&interruptible{ctx, strings.NewReader(text)})
	if ctx.Err() != nil {
		return nil // $ may have matched where the text was cut off
	}
	return at
}

// interruptible is a text that ends when ctx does.
type interruptible struct {
	ctx  context.Context
	text *strings.Reader
}

func (i *interruptible) ReadRune() (r rune, size int, err error) {
	if err := i.ctx.Err(); err != nil {
		return 0, 0, err
	}
	return i.text.ReadRune()
}
