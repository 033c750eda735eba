package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/session"
)

// unanswered is how a wait ends whose request stays open.
const unanswered = "unanswered"

func (c *Core) openInbox() error {
	data, path, err := c.dir.ReadInbox()
	if err != nil {
		return err
	}
	if c.inbox, err = approval.Open(data, c.dir.WriteInbox, c.reportRequest); err != nil {
		return fmt.Errorf("%s is damaged (%w); restore it, or remove it to drop the open requests and remembered rules", path, err)
	}
	c.notifier = approval.NewNotifier(c.log)
	return nil
}

// reportRequest records an event of the inbox.
func (c *Core) reportRequest(event string, r approval.Record, by string) {
	record := audit.Record{
		Event: "approval." + event, User: r.User, Workspace: r.Workspace, Session: r.Session, Request: r.ID, Kind: r.Kind,
		Family: r.Family, Rule: r.Rule, Approver: by,
	}
	if r.Kind == approval.Approval {
		record.CommandHash = r.Hash
	}
	switch event {
	case approval.Requested:
		_ = c.trail.Append(record, audit.Routine) // an answer is recorded whatever the state of the disk
		c.notifier.Notify(c.Config().Agents.Notify, r.Request)
		return
	case approval.Withdrawn, approval.Revoked:
		record.Event, record.Reason = "approval."+approval.Expired, event
	}
	c.owe(record)
}

// enqueue puts a request in the inbox, unless it is there already.
func (c *Core) enqueue(r approval.Record) (*approval.Ticket, error) {
	cfg := c.Config()
	r.ID, r.Created = session.NewID(), time.Now().UTC()
	r.Expires = r.Created.Add(cfg.Agents.ApprovalExpiry)
	ticket, err := c.inbox.Ask(r, cfg.Limits.OpenRequests)
	switch {
	case errors.Is(err, approval.ErrFull):
		return nil, failed("%s already has %d open requests (limits.open_requests); ask a person to answer some in `berth inbox`",
			r.User, cfg.Limits.OpenRequests)
	case err != nil:
		return nil, c.fault("store the request", r.Workspace, err)
	}
	return ticket, nil
}

// ask returns nil once a person has approved the command. say gets one line if that takes a wait.
func (c *Core) ask(ctx context.Context, q question, say func(string)) error {
	workspace := q.record.Workspace
	if len(q.text) > maxCommand {
		return refused("refused (%s): the command has %d bytes, too many for a person to read; run it in smaller parts", q.why(), len(q.text))
	}
	secrets := redact.New(c.Config().Workspace(workspace).Secrets)
	if shapes := strings.Join(q.Shapes, "\n"); secrets.String(shapes) != shapes {
		q.Shapes = nil
	}
	ticket, err := c.enqueue(approval.Record{Hash: c.commandHash(q.text), Request: approval.Request{
		Kind: approval.Approval, Workspace: workspace, User: q.user.Name, Program: q.program, Session: q.record.Session,
		Directory: asText(secrets.String(q.dir)), Command: asText(q.redacted(secrets)),
		Family: q.Family, Rule: q.Rule, Reason: q.Reason, Shapes: q.Shapes,
	}})
	if err != nil {
		return err
	}
	id, patience := ticket.ID, c.Config().Agents.ApprovalWait
	if !ticket.Ready {
		say(fmt.Sprintf("request %s waits for approval (%s); a person can give it with `berth approve %[1]s`", id, q.why()))
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := ticket.Wait(ctx)
	ended := func(how, format string, args ...any) error {
		return &Error{Code: session.ExitRefused, Request: id, how: how, Message: fmt.Sprintf(format, args...)}
	}
	switch {
	case errors.Is(err, container.ErrInterrupted):
		ticket.Withdraw()
		return &Error{Code: exitInterrupted, Request: id, how: approval.Withdrawn, Message: "request " + id + " is withdrawn"}
	case err != nil:
		return ended(unanswered, "request %s has no answer yet (%s); it stays open until %s, so run the same command again once a person has approved it",
			id, q.why(), ticket.Expires.Format(time.RFC3339))
	case answer.How == approval.Granted:
		return nil
	case answer.How == approval.Denied:
		return ended(answer.How, "%s denied request %s (%s); do the job another way, or talk to them", title(answer.By), id, q.why())
	case answer.How == approval.Taken:
		return ended(answer.How, "request %s was approved once, and a later, identical command has used that; do not run it again", id)
	case answer.How == approval.Expired:
		return ended(answer.How, "request %s expired with no answer (agents.approval_expiry); run the command again to ask anew", id)
	}
	return ended(answer.How, "request %s was revoked with your access; ask an operator", id)
}

// asText spells out the bytes that JSON would replace unseen.
func asText(text string) string {
	if strings.ToValidUTF8(text, "") == text {
		return text
	}
	quoted := fmt.Sprintf("%q", text)
	return quoted[1 : len(quoted)-1]
}

// Inbox lists the open requests of one workspace, or with "" of all that the caller reaches. An agent
// sees only its own. The channel is closed when they may have changed.
func (c *Caller) Inbox(workspace string) ([]approval.Request, <-chan struct{}, error) {
	user, err := c.reach(workspace)
	if err != nil {
		return nil, nil, err
	}
	requests, changed := c.core.inbox.Waiting()
	return slices.DeleteFunc(requests, func(r approval.Request) bool { return !sees(user, workspace, r.Workspace, r.User) }), changed, nil
}

func sees(user identity.User, picked, workspace, owner string) bool {
	return workspace == cmp.Or(picked, workspace) && user.MayUse(workspace) && (user.Role != identity.Agent || owner == user.Name)
}

// MayAnswer returns the refusal that Approve, Deny and Answer would give this caller for any request.
func (c *Caller) MayAnswer() error {
	_, err := c.require(identity.Member, "answer a request")
	return err
}

// answerable checks a request while no other answer can come in between.
// One out of the caller's reach is refused like one that does not exist.
func (c *Caller) answerable(r approval.Request) error {
	if user, err := c.user(); err != nil || !user.MayUse(r.Workspace) {
		return cmp.Or(err, approval.ErrUnknown)
	}
	return nil
}

func (c *Caller) answerError(id string, err error) error {
	if errors.Is(err, approval.ErrUnknown) {
		return fmt.Errorf("there is no open request %.40q in your workspaces; it may have been answered or have expired, so see `berth inbox`", id)
	}
	return err
}

// Approval is the result of `berth approve`.
type Approval struct {
	ID string `json:"id"`
	// Used says that the command was waiting. Otherwise the approval is kept for its next attempt.
	Used       bool            `json:"used"`
	Remembered []approval.Rule `json:"remembered,omitempty"`
}

// Approve lets a held command run once, or with remember also others of its shape.
func (c *Caller) Approve(id string, remember bool) (result Approval, err error) {
	if err := c.MayAnswer(); err != nil {
		return result, err
	}
	result.ID = strings.ToLower(id)
	accepted := false
	result.Used, err = c.core.inbox.Grant(result.ID, c.name, func(r approval.Request) ([]approval.Rule, error) {
		switch err := c.answerable(r); {
		case err != nil:
			return nil, err
		case r.Kind != approval.Approval:
			return nil, fmt.Errorf("request %s asks for input; use `berth answer %[1]s`", r.ID)
		case remember && len(r.Shapes) == 0:
			return nil, refused("request %s cannot be remembered (%s): what is irreversible, unclassifiable or of no safe shape "+
				"is approved once only; it is still open, so leave out --remember", r.ID, r.Family)
		case remember:
			for _, shape := range r.Shapes {
				result.Remembered = append(result.Remembered, approval.Rule{
					ID: session.NewID(), Workspace: r.Workspace, User: r.User, Rule: shape, Approver: c.name, Created: *shown(time.Now()),
				})
			}
		}
		accepted = true
		return result.Remembered, nil
	})
	if err != nil && accepted {
		return result, c.core.fault("store the approval", "", err)
	}
	return result, c.answerError(id, err)
}

// Deny refuses a held command, or rejects a prompt.
func (c *Caller) Deny(id string) error {
	if err := c.MayAnswer(); err != nil {
		return err
	}
	return c.answerError(id, c.core.inbox.Settle(strings.ToLower(id), approval.Answer{How: approval.Denied, By: c.name}, c.answerable))
}

// Remembered lists the rules of one workspace, or with "" of all that the caller reaches. An agent sees only its own.
func (c *Caller) Remembered(workspace string) ([]approval.Rule, error) {
	user, err := c.reach(workspace)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(c.core.inbox.Rules()), func(r approval.Rule) bool { return !sees(user, workspace, r.Workspace, r.User) }), nil
}

// Forget removes a remembered rule.
func (c *Caller) Forget(id string) error {
	user, err := c.require(identity.Member, "forget a rule")
	if err != nil {
		return err
	}
	switch n, err := c.core.inbox.Forget(func(r approval.Rule) bool { return r.ID == strings.ToLower(id) && user.MayUse(r.Workspace) }); {
	case err != nil:
		return c.core.fault("store that the rule is forgotten", "", err)
	case n == 0:
		return fmt.Errorf("there is no rule %.40q in your workspaces; see `berth policy remembered`", id)
	}
	return nil
}

// voidApprovals drops the requests, approvals and rules that matter no more: those whose
// user or approver has lost the workspace, and all of the one named deleted.
func (c *Core) voidApprovals(deleted string) {
	users := c.current.Load().users
	lost := func(name string, role identity.Role, workspace string) bool {
		user, known := users.ByName(name)
		return name != "" && name != hostUser && (!known || users.Orphaned(user) || !user.Role.AtLeast(role) || !user.MayUse(workspace))
	}
	void := func(workspace, user, approver string) bool {
		return workspace == deleted || lost(user, identity.Agent, workspace) || lost(approver, identity.Member, workspace)
	}
	c.inbox.Revoke(func(r approval.Record) bool { return void(r.Workspace, r.User, r.Approver) })
	if _, err := c.inbox.Forget(func(r approval.Rule) bool { return void(r.Workspace, r.User, r.Approver) }); err != nil {
		c.log.Error("cannot store that remembered rules are void", "error", err)
	}
}
