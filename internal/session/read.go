package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth-ssh/berth/internal/terminal"
)

const (
	// followChunk is the most that a follower is given at once.
	followChunk = 64 << 10
)

// ErrNoMatch is for a session that ended without printing what was waited for.
var ErrNoMatch = errors.New("it ended without printing that")

// Reading is a piece of a session's output. Whatever runs in the workspace wrote Text, so it is marked as untrusted.
type Reading struct {
	Text string `json:"text"`
	// Next is the sequence number to read from next, and Skipped the bytes before Text that are no longer kept.
	Next    int64 `json:"next"`
	Skipped int64 `json:"skipped"`
	// More says that the read stopped at its limit.
	More bool `json:"more"`
	// Notes are berth's own, and no output can become one.
	Notes     []terminal.Note `json:"notes,omitempty"`
	Untrusted bool            `json:"untrusted"`
	// Omitted counts the bytes between the two ends of an Excerpt.
	Omitted int64 `json:"-"`

	raw []byte
}

// Query says what to read.
type Query struct {
	// Since is a sequence number. A negative one counts back from the end.
	Since int64
	Limit int
	// Plain asks for the text that the output leaves on a terminal.
	Plain bool
	// Excerpt asks for plain text up to the end, and for both its ends if that is over Limit.
	Excerpt bool
}

// Read returns kept output without waiting for any.
func (s *Session) Read(q Query) (Reading, error) {
	log, err := s.output.Acquire()
	if err != nil {
		return Reading{}, err
	}
	defer s.output.Release()
	s.viewers.share()
	return s.read(log, q)
}

func (s *Session) read(log *terminal.Log, q Query) (Reading, error) {
	final := s.over() && !s.released.Load()
	_, end := log.Bounds()
	if q.Since > end {
		return Reading{}, fmt.Errorf("its output has only reached %d; read from `next` of an earlier read, or from 0", end)
	}
	if q.Since < 0 {
		q.Since = max(0, end+q.Since)
	}
	var chunk terminal.Excerpt
	if q.Excerpt {
		chunk = log.Excerpt(q.Since, q.Limit, s.keptOpening(), final)
	} else {
		chunk.Chunk = log.Text(q.Since, q.Limit, q.Plain, final)
	}
	return Reading{
		Text: string(chunk.Text), Next: chunk.Next, Skipped: chunk.Skipped, Notes: chunk.Notes,
		More: chunk.Full && chunk.Next < end, Untrusted: true, Omitted: chunk.Omitted, raw: chunk.Raw,
	}, nil
}

// Screen returns what a terminal shows, as text.
func (s *Session) Screen() (Reading, error) {
	if s.Kind != Terminal {
		return Reading{}, errors.New("it has no screen; read its output instead")
	}
	log, err := s.output.Acquire()
	if err != nil {
		return Reading{}, err
	}
	defer s.output.Release()
	s.viewers.share()
	text, next := log.Screen()
	return Reading{Text: text, Next: next, Untrusted: true}, nil
}

// Follow passes on the output as it comes, until the session is over, or ctx is, or take fails.
func (s *Session) Follow(ctx context.Context, q Query, take func(Reading) error) error {
	v, err := s.view(max(q.Since, 0), false)
	if err != nil {
		return err
	}
	defer v.Close()
	// A note at the very end comes again with the next read.
	var repeated int
	for q.Limit = followChunk; ctx.Err() == nil; {
		over := s.over()
		r, err := s.read(v.log, q)
		if err != nil {
			return err
		}
		notes := r.Notes
		r.Notes, repeated = notes[min(repeated, len(notes)):], 0
		for _, note := range notes {
			if note.Seq == r.Next {
				repeated++
			}
		}
		progressed := r.Next != q.Since
		if progressed || len(r.Notes) > 0 {
			if err := take(r); err != nil {
				return err
			}
		}
		q.Since = r.Next
		v.reached(r.Next)
		if !progressed && over {
			return nil
		}
		if !progressed {
			_ = v.await(ctx) // the loop's condition sees to it
		}
	}
	return context.Cause(ctx)
}

// Wait returns the outcome, once all the output is there to be read.
func (s *Session) Wait(ctx context.Context) (Outcome, error) {
	s.viewers.share()
	signals := []chan struct{}{s.done}
	if s.output != nil {
		signals = append(signals, s.delivered)
	}
	for _, signal := range signals {
		select {
		case <-signal:
		case <-ctx.Done():
			return Outcome{}, context.Cause(ctx)
		}
	}
	if s.released.Load() {
		return Outcome{}, &s.outcome.Cause
	}
	return s.outcome, nil
}

// Extent returns how many bytes a session with kept output has printed, and the size of a terminal.
func (s *Session) Extent() (printed int64, size terminal.Size) {
	log, err := s.output.Acquire()
	if err != nil {
		return 0, size
	}
	defer s.output.Release()
	_, printed = log.Bounds()
	if s.Kind == Terminal {
		size = log.Size()
	}
	return printed, size
}
