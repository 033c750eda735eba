package session

import (
	"errors"
	"math/rand/v2"
	"regexp"
)

// ErrReaderGone is for an answer that would reach another program than the one that asked, or another of its questions.
var ErrReaderGone = errors.New("the program that was reading its terminal has ended, or was interrupted or answered there")

// questionEnders are the keys after which a program no longer waits for the same answer: Enter, and Ctrl with C, D, Z or \.
const questionEnders = "\r\n\x03\x04\x1a\x1c"

// Reader tells a question in a terminal from whatever is asked there next. It can be stored.
type Reader struct {
	Programs string `json:"programs"`
	// Question changes with each of the questionEnders, each signal that berth sends, and each commandEnded. It is 0 until this daemon has seen one.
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

// commandEnded is how bash tells the journal of a command's end. The mark has no exit code before the first prompt.
var commandEnded = regexp.MustCompile(`\x1b\]133;D;[0-9]`)

// noticePrompt finds the end of a question that the shell asked itself, as with `read -e -t`.
func (s *Session) noticePrompt(output []byte) {
	if commandEnded.Match(output) {
		s.endQuestion()
	}
}
