package coretest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing/synctest"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/state"
)

// Must ends the test at an error.
func (r *Rig) Must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// Fails requires an error with all these words.
func (r *Rig) Fails(err error, words ...string) {
	r.Helper()
	if err == nil {
		r.Fatalf("no error; want one with %q", words)
	}
	r.Contains(err.Error(), words...)
}

// Contains requires all these words in text.
func (r *Rig) Contains(text string, words ...string) {
	r.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			r.Errorf("%q is missing from %q", word, text)
		}
	}
}

// Equal compares two values as they are printed.
func (r *Rig) Equal(what string, got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// Within requires that f returns before the bubble's clock has moved by limit.
func (r *Rig) Within(limit time.Duration, f func()) {
	r.Helper()
	began := time.Now()
	f()
	if took := time.Since(began); took > limit {
		r.Errorf("took %s, and may take %s", took, limit)
	}
}

// Err drops a call's result.
func Err[T any](_ T, err error) error { return err }

// Records returns those of an event in the audit trail.
func (r *Rig) Records(event string) (records []audit.Record) {
	r.Helper()
	synctest.Wait()
	r.Must(audit.Read(r.Context(), state.AuditDir(r.Dir.Path), false, func(line []byte) error {
		var record audit.Record
		err := json.Unmarshal(line, &record)
		if record.Event == event {
			records = append(records, record)
		}
		return err
	}))
	return records
}

// Reasons returns the reason of each record of an event.
func (r *Rig) Reasons(event string) (reasons []string) {
	r.Helper()
	for _, record := range r.Records(event) {
		reasons = append(reasons, record.Reason)
	}
	return reasons
}

// Workspace is a row of `berth workspace list`. Its State is "absent" if there is none.
func (r *Rig) Workspace(name string) lifecycle.Status {
	r.Helper()
	synctest.Wait()
	rows, err := r.Core.Host().Workspaces()
	r.Must(err)
	for _, row := range rows {
		if row.Name == name {
			return row
		}
	}
	return lifecycle.Status{State: "absent"}
}

// Status is a row of `berth list --all`.
func (r *Rig) Status(id string) registry.Status {
	r.Helper()
	synctest.Wait()
	return r.Handle(r.Core.Host(), id).Status()
}

// Printed is a session's kept output.
func (r *Rig) Printed(id string) string {
	r.Helper()
	synctest.Wait()
	reading, err := r.Handle(r.Core.Host(), id).Read(session.Query{})
	r.Must(err)
	return reading.Text
}

// Requests is the inbox.
func (r *Rig) Requests() []approval.Request {
	r.Helper()
	synctest.Wait()
	requests, _, err := r.Core.Host().Inbox().List("")
	r.Must(err)
	return requests
}

// Request requires that there is exactly one in the inbox.
func (r *Rig) Request() approval.Request {
	r.Helper()
	requests := r.Requests()
	if len(requests) != 1 {
		r.Fatalf("the inbox has %v", requests)
	}
	return requests[0]
}
