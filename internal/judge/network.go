package judge

import (
	"context"
	"errors"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

// AskForHost asks the operators to let a workspace reach a host, and waits until one has or ctx ends. The request outlives the wait.
// opened gets its ID at once. granted is false if it is still open.
func (j *Judge) AskForHost(ctx context.Context, user, workspace, host string, opened func(id string)) (granted bool, err error) {
	ticket, err := j.enqueue(approval.Record{Hash: j.Hash(host), Request: approval.Request{
		Kind: approval.Network, Workspace: workspace, User: user, Host: host, Command: "berth network allow " + host,
		Family: "network", Reason: "everything in " + workspace + " could then send data to " + host,
	}})
	if err != nil {
		return false, err
	}
	id := ticket.ID
	if !ticket.Ready {
		opened(id)
	}
	switch answer, err := ticket.Wait(ctx); {
	case errors.Is(err, backend.ErrInterrupted):
		return false, withdraw(ticket)
	case err != nil:
		return false, nil
	case answer.How == approval.Granted:
		return true, nil
	case answer.How == approval.Denied:
		return false, notGranted(id, answer.How, session.ExitRefused, "%s denied request %s for %s%s", access.Title(answer.By), id, host, j.advice(ticket, answer))
	case answer.How == approval.Expired:
		return false, notGranted(id, answer.How, session.ExitRefused, "request %s expired with no answer (agents.approval_expiry); ask again", id)
	default:
		return false, notGranted(id, answer.How, session.ExitRefused, "request %s %s", id, answer.Why)
	}
}

// approveHost adds the host before the request is settled, so that no approval is ever kept for later.
func (in Inbox) approveHost(id string, remember bool) (Approval, error) {
	err := in.judge.inbox.Settle(id, approval.Answer{How: approval.Granted, By: in.principal.Name()}, func(r approval.Request) error {
		if err := in.answerable(r); err != nil {
			return err
		}
		if remember {
			return problem.Refused("request %s is for a host, which stays allowed anyway; it is still open, so leave out --remember", r.ID)
		}
		if err := in.principal.AllowHost(r.Workspace, r.Host, r.User); err != nil {
			return err
		}
		in.judge.hostAllowed(r.Workspace)
		return nil
	})
	return Approval{ID: id, Used: true}, in.answerError(id, err)
}
