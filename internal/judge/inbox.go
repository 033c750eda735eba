package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

// maxReason bounds the reason for a denial.
const maxReason = 1000

// Inbox is the requests and remembered rules as one user may see and answer them. An agent sees only its own.
type Inbox struct {
	judge     *Judge
	principal *access.Principal
}

// InboxOf returns a user's view. Their rights are checked at each action.
func (j *Judge) InboxOf(p *access.Principal) Inbox { return Inbox{j, p} }

// List returns the open requests of one workspace, or with "" of all that the user reaches. The channel is closed when they may have changed.
func (in Inbox) List(workspace string) ([]approval.Request, <-chan struct{}, error) {
	user, err := in.principal.Reach(workspace)
	if err != nil {
		return nil, nil, err
	}
	requests, changed := in.judge.inbox.Waiting()
	return slices.DeleteFunc(requests, func(r approval.Request) bool {
		return r.Workspace != cmp.Or(workspace, r.Workspace) || !access.SeesRequests(user, r.Workspace, r.User)
	}), changed, nil
}

// answerable is called while no other answer can come in between. A request out of reach is refused like one that does not exist.
func (in Inbox) answerable(r approval.Request) error {
	if user, err := in.principal.User(); err != nil || !user.MayUse(r.Workspace) {
		return cmp.Or(err, approval.ErrUnknown)
	}
	if r.Kind == approval.Network {
		return in.principal.MayAllowHosts()
	}
	return nil
}

// Approval is the result of `berth approve`.
type Approval struct {
	ID string `json:"id"`
	// Used says that the command was waiting. Otherwise the approval is kept for its next attempt.
	Used       bool            `json:"used"`
	Remembered []approval.Rule `json:"remembered,omitempty"`
}

// Approve lets a held command run once, or with remember also others of its shape.
func (in Inbox) Approve(id string, remember bool) (result Approval, err error) {
	if err := in.principal.MayAnswer(); err != nil {
		return result, err
	}
	result.ID = strings.ToLower(id)
	if r, _ := in.judge.inbox.Find(result.ID); r.Kind == approval.Network {
		return in.approveHost(result.ID, remember)
	}
	approver, accepted := in.principal.Name(), false
	result.Used, err = in.judge.inbox.Grant(result.ID, approver, func(r approval.Request) ([]approval.Rule, error) {
		switch err := in.answerable(r); {
		case err != nil:
			return nil, err
		case r.Kind == approval.Network: // it has only just come
			return nil, approval.ErrUnknown
		case r.Kind == approval.Input:
			return nil, fmt.Errorf("request %s asks for input; use `berth answer %[1]s`", r.ID)
		case remember && len(r.Shapes) == 0:
			return nil, problem.Refused("request %s cannot be remembered (%s): what is irreversible, unclassifiable or of no safe shape "+
				"is approved once only; it is still open, so leave out --remember", r.ID, r.Family)
		case remember:
			for _, shape := range r.Shapes {
				result.Remembered = append(result.Remembered, approval.Rule{
					ID: session.NewID(), Workspace: r.Workspace, User: r.User, Rule: shape, Approver: approver, Created: *session.Shown(time.Now()),
				})
			}
		}
		accepted = true
		return result.Remembered, nil
	})
	if err != nil && accepted {
		return result, problem.Fault(in.judge.log, "store the approval", "", err)
	}
	return result, in.answerError(id, err)
}

// Deny refuses a held command, or rejects a prompt. Whoever asked is told the reason, which may be "".
func (in Inbox) Deny(id, reason string) error {
	if err := in.principal.MayAnswer(); err != nil {
		return err
	}
	if len(reason) > maxReason {
		return fmt.Errorf("the reason has %d bytes, and may have %d; the request is still open, so say it in fewer", len(reason), maxReason)
	}
	denial := approval.Answer{How: approval.Denied, By: in.principal.Name(), Why: console.Printable(strings.Join(strings.Fields(reason), " "))}
	return in.answerError(id, in.judge.inbox.Settle(strings.ToLower(id), denial, in.answerable))
}

// Remembered lists the rules of one workspace, or with "" of all that the user reaches.
func (in Inbox) Remembered(workspace string) ([]approval.Rule, error) {
	user, err := in.principal.Reach(workspace)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(in.judge.inbox.Rules()), func(r approval.Rule) bool {
		return r.Workspace != cmp.Or(workspace, r.Workspace) || !access.SeesRequests(user, r.Workspace, r.User)
	}), nil
}

// Forget removes a remembered rule.
func (in Inbox) Forget(id string) error {
	user, err := in.principal.Require(identity.Member, "forget a rule")
	if err != nil {
		return err
	}
	var forgotten approval.Rule
	n, err := in.judge.inbox.Forget(func(r approval.Rule) bool {
		matches := r.ID == strings.ToLower(id) && user.MayUse(r.Workspace)
		if matches {
			forgotten = r
		}
		return matches
	})
	if n == 0 {
		return fmt.Errorf("there is no rule %.40q in your workspaces; see `berth policy remembered`", id)
	}
	in.judge.auditor.AuditDeferred(audit.Record{Event: "approval.forgotten", User: forgotten.User, Workspace: forgotten.Workspace, By: user.Name})
	if err != nil {
		return problem.Fault(in.judge.log, "store that the rule is forgotten", "", err)
	}
	return nil
}
