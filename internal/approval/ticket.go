package approval

import (
	"context"
	"slices"
)

// Answer is how a request ended, and who ended it if anyone did.
type Answer struct{ How, By string }

// Ticket is one asker's place at a request.
type Ticket struct {
	Request
	// Fresh says that the request is new, and Ready that an earlier approval has been used for it.
	Fresh, Ready bool

	inbox  *Inbox
	record *Record
	answer chan Answer
}

// Ask uses up an approval that was given for the same thing, or joins the open request for it, or
// else opens r. It fails with ErrFull if the user has limit open already. Call Wait on the ticket.
func (in *Inbox) Ask(r Record, limit int) (*Ticket, error) {
	in.lock()
	defer in.mu.Unlock()
	r.startClock()
	t := &Ticket{inbox: in, record: &r, answer: make(chan Answer, 1)}
	open := 0
	for _, other := range in.records {
		if other.sameAs(&r) {
			t.record = other
		} else if other.User == r.User && other.Approver == "" {
			open++
		}
	}
	t.Request, t.Fresh, t.Ready = t.record.Request, t.record == &r, t.record.Approver != ""
	switch {
	case t.Ready:
		t.answer <- Answer{Granted, t.record.Approver}
		return t, in.commit(in.without(t.record), in.Rules())
	case !t.Fresh:
	case open >= limit:
		return nil, ErrFull
	default:
		if err := in.commit(append(slices.Clone(in.records), &r), in.Rules()); err != nil {
			return nil, err
		}
		in.report(Requested, r, "")
	}
	t.record.tickets = append(t.record.tickets, t)
	return t, nil
}

// Wait returns the answer, or ctx's cause. The request then stays open.
func (t *Ticket) Wait(ctx context.Context) (Answer, error) {
	select {
	case answer := <-t.answer:
		return answer, nil
	case <-ctx.Done():
	}
	t.inbox.mu.Lock()
	defer t.inbox.mu.Unlock()
	if len(t.answer) > 0 {
		return <-t.answer, nil
	}
	t.record.tickets = slices.DeleteFunc(t.record.tickets, func(other *Ticket) bool { return other == t })
	return Answer{}, context.Cause(ctx)
}

// Withdraw ends the request after Wait has given up, unless another still waits for it.
func (t *Ticket) Withdraw() {
	t.inbox.lock()
	defer t.inbox.mu.Unlock()
	t.inbox.end(Answer{How: Withdrawn}, func(r *Record) bool { return r.ID == t.ID && len(r.tickets) == 0 })
}

// find returns an open request, if accept has nothing against it. in.mu is held.
func (in *Inbox) find(id string, accept func(Request) error) (*Record, error) {
	i := slices.IndexFunc(in.records, func(r *Record) bool { return r.ID == id && r.Approver == "" })
	if i < 0 {
		return nil, ErrUnknown
	}
	return in.records[i], accept(in.records[i].Request)
}

// Grant approves a request. accept may refuse that, or return rules to remember; no other answer can come
// in between. used says whether a command was waiting. If none was, the approval is kept for the next.
func (in *Inbox) Grant(id, by string, accept func(Request) ([]Rule, error)) (used bool, err error) {
	in.lock()
	defer in.mu.Unlock()
	var rules []Rule
	r, err := in.find(id, func(r Request) (err error) {
		rules, err = accept(r)
		return err
	})
	if err != nil {
		return false, err
	}
	records := in.without(r)
	if used = len(r.tickets) > 0; !used && len(rules) == 0 {
		granted := *r
		granted.Approver = by
		records = append(records, &granted)
	}
	if err := in.commit(records, in.withRules(rules)); err != nil {
		return false, err
	}
	in.report(Granted, *r, by)
	// The latest runs: an earlier one is most likely an attempt whose tool has given up on it.
	for i, t := range r.tickets {
		if i == len(r.tickets)-1 {
			t.answer <- Answer{Granted, by}
		} else {
			t.answer <- Answer{Taken, by}
		}
	}
	return used, nil
}

// Settle ends a request as Denied, or one for input as Granted, if accept succeeds. No other answer can come in between.
func (in *Inbox) Settle(id string, answer Answer, accept func(Request) error) error {
	in.lock()
	defer in.mu.Unlock()
	r, err := in.find(id, accept)
	if err == nil {
		in.end(answer, func(other *Record) bool { return other == r })
	}
	return err
}
