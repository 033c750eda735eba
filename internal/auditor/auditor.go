// Package auditor is how the core's parts write to the audit trail. Each of its methods may wait for the disk.
package auditor

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/problem"
)

// Auditor is safe for concurrent use.
type Auditor struct {
	*audit.Log
	log      *slog.Logger
	refusals *refusals
	// inherited is what the last daemon left open, by workspace. It does not change.
	inherited map[string][]audit.Record
}

// Open opens the trail in dir, and records the daemon's start.
func Open(dir string, options audit.Options, log *slog.Logger) (*Auditor, error) {
	trail, err := audit.Open(dir, options)
	if err != nil {
		return nil, fmt.Errorf("open the audit trail: %w", err)
	}
	if !trail.Reserves() {
		log.Warn("this file system cannot reserve space: if a workspace fills it, nobody can log in", "audit_dir", dir)
	}
	if err := trail.Append(audit.Record{Event: "server.start"}, audit.Urgent); err != nil {
		return nil, errors.Join(err, trail.Close())
	}
	a := &Auditor{Log: trail, log: log, refusals: newRefusals(trail), inherited: map[string][]audit.Record{}}
	for _, r := range trail.Unclosed() {
		a.inherited[r.Workspace] = append(a.inherited[r.Workspace], r)
	}
	return a, nil
}

// Close records the daemon's end.
func (a *Auditor) Close() error {
	a.refusals.close()
	a.AuditDeferred(audit.Record{Event: "server.stop"})
	return a.Log.Close()
}

// Audit records something that must not happen without its record. what names it in the error, which is for the user.
// People may use the space that is reserved for a full disk, so that they can free it.
func (a *Auditor) Audit(r audit.Record, role identity.Role, what string) error {
	priority := audit.Routine
	if role.AtLeast(identity.Member) {
		priority = audit.Urgent
	}
	if err := a.Append(r, priority); err != nil {
		return problem.Fault(a.log, "record "+what+" in the audit trail", r.Workspace, err)
	}
	return nil
}

// AuditDeferred records something that has happened already. If the disk refuses, the record is written later.
func (a *Auditor) AuditDeferred(r audit.Record) {
	if err := a.Append(r, audit.Owed); err != nil {
		a.log.Error("a record must wait for the disk", "event", r.Event, "error", err)
	}
}

// AuditOptional records something that lets nothing run, such as a refusal. On a full disk the record is dropped.
func (a *Auditor) AuditOptional(r audit.Record) { _ = a.Append(r, audit.Routine) }

// AuditRefusedLogin records a refused login, or in a flood only counts it.
func (a *Auditor) AuditRefusedLogin(r audit.Record) { a.refusals.add(r) }

// Inherited returns the records of these events that the last daemon left open in a workspace, newest first.
func (a *Auditor) Inherited(workspace string, events ...string) []audit.Record {
	return slices.DeleteFunc(slices.Clone(a.inherited[workspace]), func(r audit.Record) bool { return !slices.Contains(events, r.Event) })
}

// InheritedWorkspaces names those in which the last daemon left anything open. A connection to none is under "".
func (a *Auditor) InheritedWorkspaces() []string { return slices.Collect(maps.Keys(a.inherited)) }
