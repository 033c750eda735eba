package web

import (
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/workspace"
)

func (c *call) inbox() ([]approval.Request, error) {
	name := c.workspaceNamed(c.text("workspace"))
	if c.bad != nil {
		return nil, c.bad
	}
	requests, _, err := c.caller.Inbox().List(name)
	return list(requests, err)
}

type consent struct {
	Remember bool `json:"remember"`
}

func (c *call) approve(body consent) (judge.Approval, error) {
	return c.caller.Inbox().Approve(c.r.PathValue("id"), body.Remember)
}

type denial struct {
	Reason string `json:"reason"`
}

func (c *call) deny(body denial) (none, error) {
	return none{}, c.caller.Inbox().Deny(c.r.PathValue("id"), body.Reason)
}

type reply struct {
	// Text may be empty, but not missing.
	Text *string `json:"text"`
}

func (c *call) answerPrompt(body reply) (none, error) {
	if body.Text == nil {
		return none{}, invalid("give the answer as text")
	}
	return none{}, c.caller.Answer(c.ctx, c.r.PathValue("id"), *body.Text)
}

type question struct {
	Prompt  string `json:"prompt"`
	Hidden  bool   `json:"hidden"`
	Timeout string `json:"timeout"`
}

func (c *call) requestInput(body question) (judge.Answered, error) {
	deadline := workspace.After(c.duration("timeout", body.Timeout))
	return on(c, func(h *workspace.Handle) (judge.Answered, error) {
		answered, err := h.RequestInput(c.ctx, body.Prompt, body.Hidden, deadline, func(string) {})
		return answered, cause(c.ctx, err)
	})
}
