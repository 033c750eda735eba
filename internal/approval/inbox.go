// Package approval is the inbox: what waits for a person, the approvals that
// wait to be used, and the rules that people have asked to be remembered.
//
// It decides nothing about rights. Every change that lets something run is on
// the disk before it takes effect, so no crash lets an approval be used twice.
package approval

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Kinds of request.
const (
	Approval = "approval"
	Input    = "input"
)

// How a request can end.
const (
	Granted   = "granted"
	Denied    = "denied"
	Expired   = "expired"
	Withdrawn = "withdrawn"
	// Revoked is for a request whose user, approver, workspace or session is gone.
	Revoked = "revoked"
	// Taken is for all but one of the identical commands that waited for one approval.
	Taken = "taken"
)

// Requested is the event of a new request. The others are the ends, but for Taken.
const Requested = "requested"

// Errors of an Inbox.
var (
	ErrUnknown = errors.New("no such request")
	ErrFull    = errors.New("too many open requests")
)

// Request is a row of `berth inbox`.
type Request struct {
	ID        string `json:"id"`
	Kind      string `json:"kind"`
	Workspace string `json:"workspace"`
	User      string `json:"user"`
	// Program is the agent's program that asks from within User's session.
	Program   string    `json:"program,omitempty"`
	Session   string    `json:"session,omitempty"`
	Directory string    `json:"directory,omitempty"`
	Command   string    `json:"command,omitempty"`
	Prompt    string    `json:"prompt,omitempty"`
	Hidden    bool      `json:"hidden,omitempty"`
	Family    string    `json:"family"`
	Rule      string    `json:"rule,omitempty"`
	Reason    string    `json:"reason"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires"`
	// Shapes are the rules that remembering it would store. Without any it cannot be remembered.
	Shapes []string `json:"remember,omitempty"`
}

// Record is a request as it is stored.
type Record struct {
	Request
	// Hash stands for the exact text, of which Command is a redacted copy.
	Hash string `json:"hash"`
	// Approver is set once it is granted, and waits for its command to come again.
	Approver string `json:"approver,omitempty"`

	// deadline is Expires on the monotonic clock, which no change of the date moves.
	deadline time.Time
	tickets  []*Ticket
}

func (r *Record) startClock() { r.deadline = time.Now().Add(time.Until(r.Expires)) }

func (r *Record) sameAs(other *Record) bool {
	return r.Kind == other.Kind && r.Hash == other.Hash && r.User == other.User && r.Workspace == other.Workspace &&
		r.Directory == other.Directory && r.Program == other.Program
}

// stored is the file.
type stored struct {
	Requests []*Record `json:"requests"`
	Rules    []Rule    `json:"remembered"`
}

// Inbox is safe for concurrent use.
type Inbox struct {
	save   func([]byte) error
	report func(event string, r Record, by string)
	// rules are replaced under mu, and read without it at every exec.
	rules atomic.Pointer[[]Rule]

	mu      sync.Mutex
	records []*Record // oldest first
	changed chan struct{}
	timer   *time.Timer
	closed  bool
}

// Open returns the inbox that save last stored as data. report hears of each
// event before anyone acts on it, and must not call the inbox.
func Open(data []byte, save func([]byte) error, report func(event string, r Record, by string)) (*Inbox, error) {
	var file stored
	if data != nil {
		if err := json.Unmarshal(data, &file); err != nil {
			return nil, err
		}
	}
	if slices.Contains(file.Requests, nil) {
		return nil, errors.New("a request is empty")
	}
	for _, r := range file.Requests {
		r.startClock()
	}
	in := &Inbox{save: save, report: report, records: file.Requests, changed: make(chan struct{})}
	in.rules.Store(&file.Rules)
	in.expire()
	return in, nil
}

// Close stops the clock. Requests stay stored.
func (in *Inbox) Close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed = true; in.timer != nil {
		in.timer.Stop()
	}
}

// commit stores a new state, and adopts it if that worked. in.mu is held.
func (in *Inbox) commit(records []*Record, rules []Rule) error {
	data, err := json.Marshal(stored{records, rules})
	if err == nil {
		err = in.save(append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("store the inbox: %w", err)
	}
	in.adopt(records, rules)
	return nil
}

func (in *Inbox) adopt(records []*Record, rules []Rule) {
	in.records = records
	in.rules.Store(&rules)
	close(in.changed)
	in.changed = make(chan struct{})
	in.schedule()
}

func (in *Inbox) schedule() {
	if in.timer != nil {
		in.timer.Stop()
	}
	if len(in.records) > 0 && !in.closed {
		first := slices.MinFunc(in.records, func(a, b *Record) int { return a.deadline.Compare(b.deadline) })
		in.timer = time.AfterFunc(time.Until(first.deadline), in.expire)
	}
}

func (in *Inbox) without(r *Record) []*Record {
	return slices.DeleteFunc(slices.Clone(in.records), func(other *Record) bool { return other == r })
}

func (in *Inbox) expire() {
	in.lock()
	defer in.mu.Unlock()
	in.schedule()
}

// lock also ends what is past its time, so that no late timer lets it be answered or used.
func (in *Inbox) lock() {
	in.mu.Lock()
	if now := time.Now(); !in.closed {
		in.end(Answer{How: Expired}, func(r *Record) bool { return !now.Before(r.deadline) })
	}
}

// end removes requests without granting them, also if the disk refuses: the
// worst that can follow is that the next daemon asks again. in.mu is held.
func (in *Inbox) end(answer Answer, matches func(*Record) bool) {
	var kept, ended []*Record
	for _, r := range in.records {
		if matches(r) {
			ended = append(ended, r)
		} else {
			kept = append(kept, r)
		}
	}
	if len(ended) > 0 && in.commit(kept, in.Rules()) != nil {
		in.adopt(kept, in.Rules())
	}
	for _, r := range ended {
		in.report(answer.How, *r, answer.By)
		for _, t := range r.tickets {
			t.answer <- answer
		}
	}
}

// Waiting lists the open requests, oldest first. The channel is closed at the next change.
func (in *Inbox) Waiting() ([]Request, <-chan struct{}) {
	in.lock()
	defer in.mu.Unlock()
	var requests []Request
	for _, r := range in.records {
		if r.Approver == "" {
			requests = append(requests, r.Request)
		}
	}
	return requests, in.changed
}

// Revoke ends the requests and unused approvals that match.
func (in *Inbox) Revoke(matches func(Record) bool) {
	in.lock()
	defer in.mu.Unlock()
	in.end(Answer{How: Revoked}, func(r *Record) bool { return matches(*r) })
}
