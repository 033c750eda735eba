package session

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/keyinput"
)

// ErrEcho is for a hidden answer that the terminal would show.
var ErrEcho = errors.New("echo is on in the terminal, so a hidden answer would be shown and kept")

// Typist is someone who writes to a terminal.
type Typist struct {
	Name  string
	Agent bool
	// Admit is asked before each of their writes, which its error refuses. It may be nil.
	Admit func() error
}

// keyboard puts a terminal's writes in a row.
type keyboard struct {
	// turn is held for the whole of a write. Those who wait for a channel are served in order.
	turn chan struct{}
	// hidden counts the characters of a line that is being typed unseen.
	hidden int
	// typists have been announced.
	typists []string

	// question is that of Reader.
	question atomic.Uint64
	size     atomic.Pointer[backend.Size]
	// attached counts the clients that can type, with the one that is Awaited.
	attached atomic.Int32
	referee  keyinput.Referee
}

func (s *Session) terminalRunning() error {
	if s.Kind != Terminal {
		return fmt.Errorf("%s is a %s, not a terminal; open one with `berth open`", s.ID, s.Kind)
	}
	return s.Running()
}

func (s *Session) takeTurn(ctx context.Context, who Typist) (release func(), err error) {
	if err := s.terminalRunning(); err != nil {
		return nil, err
	}
	select {
	case s.keyboard.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	release = func() { <-s.keyboard.turn }
	if who.Admit != nil {
		if err := who.Admit(); err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

// Write sends keys from someone who is not attached, with no other's in between.
func (s *Session) Write(ctx context.Context, who Typist, keys []byte) error {
	release, err := s.takeTurn(ctx, who)
	if err != nil {
		return err
	}
	defer release()
	s.viewers.share()
	if k := &s.keyboard; !slices.Contains(k.typists, who.Name) {
		k.typists = append(k.typists, who.Name)
		s.viewers.announce(who.Name+" is writing to this terminal", nil)
	}
	return s.press(ctx, who, keys, false)
}

// Answer types a line for a reader, or fails with ErrReaderGone. A hidden one is refused with ErrEcho unless the program has turned echo off.
func (s *Session) Answer(ctx context.Context, who Typist, reader Reader, line string, hidden bool) error {
	release, err := s.takeTurn(ctx, who)
	if err != nil {
		return err
	}
	defer release()
	if !s.StillReads(reader) {
		return ErrReaderGone
	}
	if err := s.Answerable(hidden); err != nil {
		return err
	}
	return s.press(ctx, who, []byte(line+s.enter()), hidden)
}

// enter is the key that ends a line. A line discipline always takes \n, and a program that reads keys expects \r.
func (s *Session) enter() string {
	if _, canonical, _ := s.process.Modes(); canonical {
		return "\n"
	}
	return "\r"
}

// Answerable returns what Answer would now fail with.
func (s *Session) Answerable(hidden bool) error {
	if err := s.terminalRunning(); err != nil || !hidden {
		return err
	}
	echo, canonical, err := s.process.Modes()
	if err == nil && (echo || !canonical && showsKeys(s.process.Foreground().Args)) {
		err = ErrEcho
	}
	return err
}

// showsKeys reports whether a program is known to turn echo off only to print
// the keys itself, or to pass them to a terminal that berth cannot see.
func showsKeys(args []string) bool {
	if len(args) == 0 {
		return true
	}
	among := func(names string) bool {
		return slices.Contains(strings.Fields(names), strings.Trim(path.Base(strings.Fields(args[0] + " .")[0]), "-:.0123456789"))
	}
	hasOperand := slices.ContainsFunc(args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	return among("tmux screen ssh script vi vim nvim nano emacs less psql mysql sqlite redis-cli mongosh gdb") ||
		among("sh bash dash ash zsh ksh fish python ipython node irb") && !hasOperand
}

// press writes keys. The caller has the turn.
func (s *Session) press(ctx context.Context, who Typist, keys []byte, hidden bool) error {
	if echo, canonical, _ := s.process.Modes(); canonical && !echo {
		hidden = true
	}
	if s.hooks.Typing != nil {
		s.hooks.Typing(who, keys, hidden)
	}
	if bytes.ContainsAny(keys, questionEnders) {
		s.endQuestion()
	}
	s.countHidden(keys, hidden)
	s.clock.touch(time.Now())
	n, err := s.process.Type(ctx, keys)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("the terminal took only %d of %d bytes, because its program is not reading: %w", n, len(keys), context.Cause(ctx))
	}
	return fmt.Errorf("the terminal %s has ended; see `berth list --all`", s.ID)
}

// countHidden notes the length of each line that is typed unseen, which is all that is kept of it.
func (s *Session) countHidden(keys []byte, hidden bool) {
	const ctrlC, ctrlU, del = 3, 21, 0x7f
	count := &s.keyboard.hidden
	if !hidden {
		*count = 0
		return
	}
	for _, key := range keys {
		switch {
		case key == '\r' || key == '\n':
			if *count > 0 {
				s.Note(fmt.Sprintf("hidden input · %d characters", *count))
			}
			*count = 0
		case key == ctrlC || key == ctrlU:
			*count = 0
		case key == del || key == '\b':
			*count = max(0, *count-1)
		case utf8.RuneStart(key):
			*count++
		}
	}
}

// Resize sets the terminal's size. The latest to do so wins.
func (s *Session) Resize(size backend.Size) error {
	if err := s.terminalRunning(); err != nil {
		return err
	}
	if *s.keyboard.size.Swap(&size) == size {
		return nil
	}
	log, err := s.output.Acquire()
	if err != nil {
		return err
	}
	defer s.output.Release()
	log.Resize(size.Screen()) // first, since the program redraws at once
	if s.hooks.Resized != nil {
		s.hooks.Resized(size)
	}
	return s.process.Resize(size)
}
