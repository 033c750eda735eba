package session

import (
	"errors"
	"math/rand/v2"
)

// ErrReaderGone is for an answer that would reach another program than the one that asked, or another of its questions.
var ErrReaderGone = errors.New("the program that was reading its terminal has ended, or was interrupted or answered there")

// questionEnders are the keys after which a program no longer waits for the same answer: Enter, and Ctrl with C, D, Z or \.
const questionEnders = "\r\n\x03\x04\x1a\x1c"

// Reader tells a question in a terminal from whatever is asked there next. It can be stored.
type Reader struct {
	Programs string `json:"programs"`
	// Question changes with each of the questionEnders, and each signal. It is 0 until this daemon has seen one.
	Question uint64 `json:"question"`
}

// Reader returns what now reads the terminal.
func (s *Session) Reader() Reader { return Reader{s.process.Reader(), s.keyboard.question.Load()} }

// StillReads reports whether an answer that is typed now would reach the reader.
func (s *Session) StillReads(then Reader) bool {
	if s.Running() != nil {
		return false
	}
	now := s.Reader()
	known := then != Reader{} // an earlier release stored none
	return (!known || now.Programs == then.Programs) && (now.Question == 0 || now.Question == then.Question)
}

func (s *Session) endQuestion() { s.keyboard.question.Store(rand.Uint64() | 1) }
