// Package trail answers questions about the audit trail, for the commands and the API alike. It needs no daemon.
package trail

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/names"
)

// Filter picks records, in the words of a person. The zero value picks all.
type Filter struct {
	// User acted, gave an order, or answered a request.
	User                        string
	Workspace, Session, Request string
	// Event is the start of an event's name.
	Event string
	// Since and Until are the first and the last moment that count.
	Since, Until time.Time
}

// Matches reports whether a record passes every part of the filter.
func (f Filter) Matches(r audit.Record) bool {
	is := func(value, wanted string) bool {
		return strings.EqualFold(value, cmp.Or(strings.TrimSpace(wanted), value))
	}
	involved := func(user string) bool { return user == "" || user == r.User || user == r.By || user == r.Approver }
	return is(r.Workspace, f.Workspace) && is(r.Session, f.Session) && is(r.Request, f.Request) &&
		strings.HasPrefix(r.Event, strings.ToLower(strings.TrimSpace(f.Event))) && slices.ContainsFunc(names.Sought(f.User), involved) &&
		!r.Time.Before(f.Since) && (f.Until.IsZero() || !r.Time.After(f.Until))
}
