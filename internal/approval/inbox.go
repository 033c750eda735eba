// Package approval is the inbox: what waits for a person, the approvals that
// wait to be used, and the rules that people have asked to be remembered.
//
// It decides nothing about rights. Every change that lets something run is on
// the disk before it takes effect, so no crash lets an approval be used twice.
package approval

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth-ssh/berth/internal/flush"
)

// stored is the file.
type stored struct {
	Requests []*Record `json:"requests"`
	Rules    []Rule    `json:"remembered"`
	// Denials stand apart, since a release that knows none would take them for approvals.
	Denials []*Record `json:"denials,omitempty"`
}

// entry is a request in memory. A change to it has three steps: claim, the slow work with no lock held, and commit or undo.
type entry struct {
	Record
	// deadline is Expires on the monotonic clock, which no change of the date moves.
	deadline time.Time
	tickets  []*Ticket
	// change is set while it is claimed. Whoever else wants this request waits.
	change *change
	// fresh is set until it has first been stored.
	fresh bool
}

// change is what is to be stored in a request's place: another record or nil, and new rules.
type change struct {
	record *Record
	rules  []Rule
}

func newEntry(r Record) *entry {
	return &entry{Record: r, deadline: time.Now().Add(time.Until(r.Expires))}
}

// Inbox is safe for concurrent use.
type Inbox struct {
	file   *flush.Writer
	report func(event string, r Record, by string)
	// rules are replaced under mu, and read without it at every exec.
	rules atomic.Pointer[[]Rule]

	mu sync.Mutex
	// unclaimed is signalled when a claim ends.
	unclaimed sync.Cond
	entries   []*entry // oldest first
	ended     []EndedError
	changed   chan struct{}
	timer     *time.Timer
	closed    bool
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
	records := slices.Concat(file.Requests, file.Denials)
	if slices.Contains(records, nil) {
		return nil, errors.New("a request is empty")
	}
	in := &Inbox{report: report, changed: make(chan struct{})}
	in.unclaimed.L = &in.mu
	in.file = flush.NewWriter(func() error { return save(in.snapshot()) })
	in.rules.Store(&file.Rules)
	for _, r := range records {
		in.entries = append(in.entries, newEntry(*r))
	}
	in.tick()
	return in, nil
}

// Close stops the clock. Requests stay stored.
func (in *Inbox) Close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	in.schedule()
}

// snapshot is the file as it is to be once the changes that are under way are done.
func (in *Inbox) snapshot() []byte {
	in.mu.Lock()
	defer in.mu.Unlock()
	file := stored{Rules: in.Rules()}
	for _, e := range in.entries {
		next := cmp.Or(e.change, &change{record: &e.Record})
		switch {
		case next.record == nil:
		case next.record.Denial != "":
			file.Denials = append(file.Denials, next.record)
		default:
			file.Requests = append(file.Requests, next.record)
		}
		file.Rules = withRules(file.Rules, next.rules)
	}
	data, _ := json.Marshal(file) // nothing in it can fail
	return append(data, '\n')
}

// awaitUnclaimed returns when no request that matches is claimed. in.mu is held, but not while it waits.
func (in *Inbox) awaitUnclaimed(matches func(*entry) bool) {
	for slices.ContainsFunc(in.entries, func(e *entry) bool { return e.change != nil && matches(e) }) {
		in.unclaimed.Wait()
	}
}

// claim claims the requests that match.
func (in *Inbox) claim(matches func(*entry) bool) (claimed []*entry) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.awaitUnclaimed(matches)
	for _, e := range in.entries {
		if matches(e) {
			e.change = &change{record: &e.Record}
			claimed = append(claimed, e)
		}
	}
	return claimed
}

// store writes a change to a claimed request. If that fails, the claim has ended.
func (in *Inbox) store(e *entry, c change) error {
	in.propose(e, c)
	if err := in.file.Flush(); err != nil {
		in.undo(e)
		_ = in.file.Flush() // in case someone else's write has stored it
		return fmt.Errorf("store the inbox: %w", err)
	}
	return nil
}

func (in *Inbox) propose(e *entry, c change) {
	in.mu.Lock()
	defer in.mu.Unlock()
	e.change = &c
}

// commit ends a claim, and puts its change in force. With an answer, the latest of those who wait gets that. An earlier
// one is most likely an attempt whose tool has given up on it, so it is told that an approval was Taken.
func (in *Inbox) commit(e *entry, answer *Answer) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.rules.Store(new(withRules(in.Rules(), e.change.rules)))
	if e.change.record == nil {
		in.remove(e)
	} else {
		e.Approver, e.Denial, e.fresh = e.change.record.Approver, e.change.record.Denial, false
	}
	for i := 0; answer != nil && i < len(e.tickets); i++ {
		if (e.Kind == Approval || e.Kind == HTTP) && answer.How == Granted && i < len(e.tickets)-1 {
			e.tickets[i].answer <- Answer{How: Taken, By: answer.By}
		} else {
			e.tickets[i].answer <- *answer
		}
	}
	if answer != nil {
		e.tickets = nil
		in.noteEnd(e.Request, *answer)
	}
	close(in.changed)
	in.changed = make(chan struct{})
	in.unclaim(e)
}

// undo ends a claim, and leaves the request as it was before.
func (in *Inbox) undo(e *entry) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if e.fresh {
		in.remove(e)
	}
	in.unclaim(e)
}

// remove, unclaim and schedule are called with in.mu held.
func (in *Inbox) remove(e *entry) {
	in.entries = slices.DeleteFunc(in.entries, func(other *entry) bool { return other == e })
}

func (in *Inbox) unclaim(e *entry) {
	e.change = nil
	in.unclaimed.Broadcast()
	in.schedule()
}

func (in *Inbox) schedule() {
	if in.timer != nil {
		in.timer.Stop()
	}
	open := slices.DeleteFunc(slices.Clone(in.entries), func(e *entry) bool { return e.change != nil })
	if len(open) > 0 && !in.closed {
		first := slices.MinFunc(open, func(a, b *entry) int { return a.deadline.Compare(b.deadline) })
		in.timer = time.AfterFunc(time.Until(first.deadline), in.tick)
	}
}

func (in *Inbox) tick() {
	in.expire()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.schedule()
}

// expire ends what is past its time. It comes before each use too, so that no late timer lets a request be answered.
func (in *Inbox) expire() {
	now := time.Now()
	in.end(Answer{How: Expired}, in.claim(func(e *entry) bool { return !in.closed && e.change == nil && !now.Before(e.deadline) }))
}

// end removes claimed requests without letting anything run. It does that also if the
// disk refuses: the worst that can follow is that the next daemon asks again.
func (in *Inbox) end(answer Answer, claimed []*entry) {
	for _, e := range claimed {
		in.propose(e, change{})
		if e.Denial == "" { // or else its end is on record
			in.report(answer.How, e.Record, answer.By)
		}
		in.commit(e, &answer)
	}
	if len(claimed) > 0 {
		_ = in.file.Flush()
	}
}

// Waiting lists the open requests, oldest first. The channel is closed at the next change.
func (in *Inbox) Waiting() ([]Request, <-chan struct{}) {
	in.expire()
	in.mu.Lock()
	defer in.mu.Unlock()
	var requests []Request
	for _, e := range in.entries {
		if e.Approver == "" && !e.fresh {
			requests = append(requests, e.Request)
		}
	}
	return requests, in.changed
}

// Revoke ends the requests and unused approvals that match. Those who wait are given why as the answer's Why.
func (in *Inbox) Revoke(why string, matches func(Record) bool) {
	in.end(Answer{How: Revoked, Why: why}, in.claim(func(e *entry) bool { return matches(e.Record) }))
}
