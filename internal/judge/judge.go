// Package judge carries out a policy's verdict on a command: it records a refusal, or holds the command
// until a person has answered. It owns the inbox, and checks who may see and answer each request.
package judge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/auditor"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/state"
)

// Judge is safe for concurrent use.
type Judge struct {
	access      *access.Access
	auditor     *auditor.Auditor
	log         *slog.Logger
	inbox       *approval.Inbox
	notifier    *approval.Notifier
	hashKey     []byte
	hostAllowed func(workspace string)
	// prompts has the ID of each request whose reader is being watched.
	prompts  sync.Map
	watchers sync.WaitGroup
	// unheard has, for each terminal, the approval.Record of its last request that became void, until an asker has been told.
	unheard sync.Map
	closed  chan struct{}
}

// Open reads the inbox of a state directory. hostAllowed is to apply a workspace's network once a request for a host is approved.
func Open(dir *state.Dir, access *access.Access, auditor *auditor.Auditor, hostAllowed func(workspace string), log *slog.Logger) (*Judge, error) {
	key, err := dir.CommandKey()
	if err != nil {
		return nil, err
	}
	data, path, err := dir.ReadInbox()
	if err != nil {
		return nil, err
	}
	j := &Judge{closed: make(chan struct{}), access: access, auditor: auditor, log: log, hashKey: key, hostAllowed: hostAllowed, notifier: approval.NewNotifier(log)}
	j.inbox, err = approval.Open(data, dir.WriteInbox, j.report)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); restore it, or remove it to drop the open requests and remembered rules", path, err)
	}
	return j, nil
}

// Close stops the clock and the notifications. Requests stay stored.
func (j *Judge) Close() {
	close(j.closed)
	j.watchers.Wait()
	j.inbox.Close()
	j.notifier.Close()
}

// Hash stands for a text in the audit trail, which never has the text itself.
func (j *Judge) Hash(text string) string {
	mac := hmac.New(sha256.New, j.hashKey)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// Remembered returns the shapes of command that need no approval.
func (j *Judge) Remembered(user, workspace string) []string {
	return j.inbox.Remembered(user, workspace)
}

// Waiting counts the open requests.
func (j *Judge) Waiting() int {
	requests, _ := j.inbox.Waiting()
	return len(requests)
}

// report records an event of the inbox.
func (j *Judge) report(event string, r approval.Record, by string) {
	record := audit.Record{
		Event: "approval." + event, User: r.User, Workspace: r.Workspace, Session: r.Session, Request: r.ID, Kind: r.Kind,
		Family: r.Family, Rule: r.Rule, Approver: by, Credential: r.Credential, Host: r.Host,
	}
	if r.Kind == approval.Approval {
		record.CommandHash = r.Hash
	}
	switch event {
	case approval.Requested:
		j.auditor.AuditOptional(record) // an answer is recorded whatever the state of the disk
		j.notifier.Notify(j.access.Config().Agents.Notify, r.Request)
		return
	case approval.Withdrawn, approval.Revoked:
		record.Event, record.Reason = "approval."+approval.Expired, event
	}
	j.auditor.AuditDeferred(record)
}

// enqueue puts a request in the inbox, unless it is there already.
func (j *Judge) enqueue(r approval.Record) (*approval.Ticket, error) {
	cfg := j.access.Config()
	r.ID, r.Created = session.NewID(), time.Now().UTC()
	r.Expires = r.Created.Add(cfg.Agents.ApprovalExpiry)
	ticket, err := j.inbox.Ask(r, cfg.Limits.OpenRequests)
	switch {
	case errors.Is(err, approval.ErrFull):
		return nil, problem.Failed("%s already has %d open requests (limits.open_requests); ask a person to answer some in `berth inbox`",
			r.User, cfg.Limits.OpenRequests)
	case err != nil:
		return nil, problem.Fault(j.log, "store the request", r.Workspace, err)
	}
	if j.isVoid(r.Workspace, r.User, "") { // a revocation until now has not seen this request
		j.Revoke()
	}
	return ticket, nil
}

// notGranted is the error of a request that let nothing happen.
func notGranted(id, answer string, code int, format string, args ...any) error {
	return &problem.Error{Code: code, Request: id, Answer: answer, Message: fmt.Sprintf(format, args...)}
}
