package session

import (
	"context"
	"time"

	"github.com/berth-ssh/berth/internal/screen"
	"github.com/berth-ssh/berth/internal/terminal"
)

// answerPatience is how long output waits for a terminal to take an answer. A program that asks is reading, so it takes that at once.
const answerPatience = 250 * time.Millisecond

// answerQueries stands in for a client's terminal while none can type. It is nobody's typing, so the hooks do not hear of it.
func (s *Session) answerQueries(log *terminal.Log, latest []byte, queries []screen.Query) {
	if len(queries) == 0 || s.keyboard.attached.Load() > 0 {
		return
	}
	keys := log.Answer(latest, queries)
	ctx, cancel := context.WithTimeout(context.Background(), answerPatience)
	defer cancel()
	if release, err := s.takeTurn(ctx, Typist{}); err == nil {
		defer release()
		_, _ = s.process.Type(ctx, keys) // a program that does not read is not waiting for them
	}
}
