package keyinput

import (
	"slices"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/escape"
)

const (
	// maxOpen bounds the questions that a client has been shown and has not answered. A program may ask for 256 colours at once.
	maxOpen = 1024
	// maxQuestion is how much of a control string tells its subject.
	maxQuestion = 32
	// answerPatience is how long after a client's last question its input is searched for answers.
	answerPatience = time.Minute
)

// Referee is for one terminal. Each client's terminal answers a program's question, and the program is to get one
// answer. That is the first to come, so that a client which is slow or has gone holds nothing up. The zero value is ready.
type Referee struct {
	// mu also guards what each Answers has open.
	mu sync.Mutex
	// settled is where in the output the latest question ends that was answered, and winner is who did that.
	settled int64
	winner  *Answers
	// order is held from the judging of input that may have answers until it is sent.
	order sync.Mutex
}

// question is one that a client was shown. end is a position in the output.
type question struct {
	subject subject
	end     int64
}

// Answers is one client's part. One goroutine calls Show, and another uses the client's Filter.
type Answers struct {
	referee *Referee

	parser escape.Parser
	text   []byte
	// next is where the output that the parser has seen ends.
	next int64

	open []question
	// last was answered last. Some questions get several answers.
	last  question
	until time.Time
}

// Join is called for each client that may type.
func (r *Referee) Join() *Answers { return &Answers{referee: r} }

// Show is called with output that begins at a position, before the client gets it. shared says that others may type too.
func (a *Answers) Show(output []byte, at int64, shared bool) {
	if !shared && !a.isBehind(at) && !a.expecting() {
		return
	}
	if at != a.next {
		a.parser = escape.Parser{}
	}
	a.next = at + int64(len(output))
	for n := a.parser.SkipText(output); n < len(output); n += a.parser.SkipText(output[n:]) {
		token, size := a.parser.Next(output[n:])
		n += size
		switch token.Kind {
		case escape.CSI, escape.Escape:
			a.note(asked(token.Bytes), at+int64(n))
		case escape.StringStart:
			a.text = append(a.text[:0], token.Bytes...)
		case escape.StringPart:
			a.text = append(a.text, token.Bytes[:min(len(token.Bytes), maxQuestion-len(a.text))]...)
		case escape.StringEnd:
			a.note(asked(a.text), at+int64(n))
		}
	}
}

// InOrder calls pass, which judges input and sends it. While answers are expected, one client at a time does that.
// Otherwise one's answer to a second question could overtake another's to the first.
func (a *Answers) InOrder(pass func()) {
	if a.expecting() {
		a.referee.order.Lock()
		defer a.referee.order.Unlock()
	}
	pass()
}

// isBehind reports whether another client, which may have left since, has answered a question after this position.
func (a *Answers) isBehind(at int64) bool {
	a.referee.mu.Lock()
	defer a.referee.mu.Unlock()
	return at < a.referee.settled
}

func (a *Answers) note(s subject, end int64) {
	if s == "" {
		return
	}
	a.referee.mu.Lock()
	defer a.referee.mu.Unlock()
	if time.Now().After(a.until) {
		a.open, a.last = nil, question{}
	}
	a.until = time.Now().Add(answerPatience)
	a.open = append(a.open[max(0, len(a.open)-maxOpen+1):], question{s, end})
}

// expecting reports whether an answer may come that must be judged.
func (a *Answers) expecting() bool {
	a.referee.mu.Lock()
	defer a.referee.mu.Unlock()
	return time.Now().Before(a.until)
}

// repeats reports whether a piece of input is an answer that comes too late.
func (a *Answers) repeats(piece []byte) bool {
	if len(piece) == 1 || !a.expecting() {
		return false
	}
	s, r := answered(piece), a.referee
	r.mu.Lock()
	defer r.mu.Unlock()
	// A terminal answers in order, so it will not answer the questions before this one.
	if i := slices.IndexFunc(a.open, func(q question) bool { return q.subject == s }); i >= 0 {
		a.last, a.open = a.open[i], a.open[i+1:]
	} else if s == "" || s != a.last.subject || s == cursor {
		return false
	}
	if a.last.end > r.settled {
		r.settled, r.winner = a.last.end, a
	}
	return r.winner != a
}
