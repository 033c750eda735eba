package approval

import (
	"context"
	"errors"
	"testing"
	"time"
)

// disk keeps what was last saved, and refuses while it is full.
type disk struct {
	data []byte
	full bool
}

func (d *disk) open(t *testing.T) *Inbox {
	t.Helper()
	in, err := Open(d.data, func(data []byte) error {
		if d.full {
			return errors.New("full")
		}
		d.data = data
		return nil
	}, func(string, Record, string) {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(in.Close)
	return in
}

func record(id string) Record {
	return Record{Hash: "h", Request: Request{ID: id, Kind: Approval, User: "coder", Workspace: "shop", Expires: time.Now().Add(time.Hour)}}
}

func accept(Request) ([]Rule, error) { return nil, nil }

// giveUp asks, and leaves at once.
func giveUp(t *testing.T, in *Inbox, id string) (granted bool) {
	t.Helper()
	ticket, err := in.Ask(record(id), 1)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	answer, _ := ticket.Wait(ctx)
	return answer.How == Granted
}

func TestNothingRunsOnAnApprovalThatTheDiskCouldGiveAgain(t *testing.T) {
	d := &disk{}
	in := d.open(t)
	giveUp(t, in, "a")
	d.full = true
	if _, err := in.Grant("a", "mia", accept); err == nil {
		t.Error("an approval was given that is not stored")
	}
	d.full = false
	if used, err := in.Grant("a", "mia", accept); used || err != nil {
		t.Fatal(used, err)
	}
	d.full = true
	if _, err := in.Ask(record("b"), 1); err == nil {
		t.Error("an approval was used, and that is not stored")
	}
	d.full = false
	if !giveUp(t, d.open(t), "c") || giveUp(t, d.open(t), "d") {
		t.Error("the approval did not count exactly once")
	}
}

func TestADenialHoldsOnAFullDisk(t *testing.T) {
	d := &disk{}
	in := d.open(t)
	ticket, err := in.Ask(record("a"), 1)
	if err != nil {
		t.Fatal(err)
	}
	d.full = true
	if err := in.Settle("a", Answer{How: Denied, By: "mia"}, func(Request) error { return nil }); err != nil {
		t.Fatal(err)
	}
	if answer, _ := ticket.Wait(t.Context()); answer.How != Denied {
		t.Error(answer)
	}
}

func TestAnApprovalThatExpiredWhileNoDaemonRanIsVoid(t *testing.T) {
	d := &disk{data: []byte(`{"requests":[{"id":"a","kind":"approval","user":"coder","workspace":"shop","hash":"h","approver":"mia","expires":"2020-01-01T00:00:00Z"}]}`)}
	if giveUp(t, d.open(t), "b") {
		t.Error("it was used")
	}
}
