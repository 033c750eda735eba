package approval

import (
	"context"
	"slices"
)

// Answer is how a request ended, and who ended it if anyone did. Why explains Revoked or Denied, for whoever asked.
type Answer struct{ How, By, Why string }

// Ticket is one asker's place at a request.
type Ticket struct {
	Request
	// Ready says that an earlier answer has been used for it.
	Ready bool

	inbox  *Inbox
	entry  *entry
	answer chan Answer
}

// Ask uses up an answer that was given for the same thing, or joins the open request for it, or
// else opens r. It fails with ErrFull if the user has limit open already. Call Wait on the ticket.
func (in *Inbox) Ask(r Record, limit int) (*Ticket, error) {
	in.expire()
	t, claimed, err := in.join(r, limit)
	if !claimed {
		return t, err
	}
	e := t.entry
	if t.Ready {
		if err := in.store(e, change{}); err != nil {
			return nil, err
		}
		t.answer <- e.kept()
	} else {
		if err := in.store(e, change{record: &r}); err != nil {
			return nil, err
		}
		in.report(Requested, r, "")
	}
	in.commit(e, nil)
	return t, nil
}

// join claims the request if it is new, or answered already.
func (in *Inbox) join(r Record, limit int) (t *Ticket, claimed bool, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.awaitUnclaimed(func(e *entry) bool { return e.sameAs(r) })
	var e *entry
	open := 0
	for _, other := range in.entries {
		if other.sameAs(r) {
			e = other
		} else if other.User == r.User && other.Approver == "" {
			open++
		}
	}
	if e == nil {
		if open >= limit {
			return nil, false, ErrFull
		}
		e = newEntry(r)
		e.fresh = true
		in.entries = append(in.entries, e)
	}
	t = &Ticket{Request: e.Request, Ready: e.Approver != "", inbox: in, entry: e, answer: make(chan Answer, 1)}
	if !t.Ready {
		e.tickets = append(e.tickets, t)
	}
	if e.fresh || t.Ready {
		e.change = &change{record: &e.Record}
	}
	return t, e.change != nil, nil
}

// Wait returns the answer, or ctx's cause. The request then stays open.
func (t *Ticket) Wait(ctx context.Context) (Answer, error) {
	select {
	case answer := <-t.answer:
		return answer, nil
	case <-ctx.Done():
	}
	in := t.inbox
	in.mu.Lock()
	defer in.mu.Unlock()
	in.awaitUnclaimed(func(e *entry) bool { return e == t.entry }) // an approval that is being stored counts on this ticket
	if len(t.answer) > 0 {
		return <-t.answer, nil
	}
	t.entry.tickets = slices.DeleteFunc(t.entry.tickets, func(other *Ticket) bool { return other == t })
	return Answer{}, context.Cause(ctx)
}

// Withdraw ends the request after Wait has given up, unless another still waits for it.
func (t *Ticket) Withdraw() {
	in := t.inbox
	in.end(Answer{How: Withdrawn}, in.claim(func(e *entry) bool { return e == t.entry && len(e.tickets) == 0 }))
}

// claimOpen claims an open request, if accept has nothing against it.
func (in *Inbox) claimOpen(id string, accept func(Request) error) (*entry, error) {
	in.expire()
	claimed := in.claim(func(e *entry) bool { return e.ID == id && e.Approver == "" })
	if len(claimed) == 0 {
		return nil, ErrUnknown
	}
	if err := accept(claimed[0].Request); err != nil {
		in.undo(claimed[0])
		return nil, err
	}
	return claimed[0], nil
}

// Grant approves a request. accept may refuse that, or return rules to remember; no other answer can come
// in between. used says whether a command was waiting. If none was, the approval is kept for the next.
func (in *Inbox) Grant(id, by string, accept func(Request) ([]Rule, error)) (used bool, err error) {
	var next change
	e, err := in.claimOpen(id, func(r Request) (err error) {
		next.rules, err = accept(r)
		return err
	})
	if err != nil {
		return false, err
	}
	used = len(e.tickets) > 0 // nobody joins or leaves a claimed request
	asked := e.Record
	if !used && len(next.rules) == 0 {
		next.record = &Record{Request: asked.Request, Hash: asked.Hash, Approver: by}
	}
	if err := in.store(e, next); err != nil {
		return false, err
	}
	in.report(Granted, asked, by)
	if len(next.rules) > 0 {
		in.report(Remembered, asked, by)
	}
	in.commit(e, &Answer{How: Granted, By: by})
	return used, nil
}

// Settle ends a request as Denied, or one for input as Granted, if accept succeeds. No other answer can come in between.
// If nobody waits for a denial that has a reason, it is kept for the next who asks the same, so that the reason is heard.
func (in *Inbox) Settle(id string, answer Answer, accept func(Request) error) error {
	e, err := in.claimOpen(id, accept)
	if err != nil {
		return err
	}
	if answer.Why == "" || len(e.tickets) > 0 {
		in.end(answer, []*entry{e})
		return nil
	}
	in.propose(e, change{record: &Record{Request: e.Request, Hash: e.Hash, Approver: answer.By, Denial: answer.Why}})
	in.report(Denied, e.Record, answer.By)
	in.commit(e, &answer)
	_ = in.file.Flush() // at worst, the next daemon asks again
	return nil
}
