package web

import (
	"net/http"

	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/workspace"
)

// maxPatch bounds the patch of one answer.
const maxPatch = 4 << 20

// inWorkspace is the caller in the workspace that the path names. It comes after the other parameters have been read.
func (c *call) inWorkspace() (*workspace.Caller, error) {
	name := c.workspaceNamed(c.r.PathValue("name"))
	if c.bad != nil {
		return nil, c.bad
	}
	return c.caller.At(name), nil
}

func (c *call) checkpoints() ([]checkpoint.Checkpoint, error) {
	caller, err := c.inWorkspace()
	if err != nil {
		return nil, err
	}
	return list(caller.Checkpoints(c.ctx))
}

func (c *call) addCheckpoint(body struct {
	Name string `json:"name,omitempty"`
}) (checkpoint.Checkpoint, error) {
	caller, err := c.inWorkspace()
	if err != nil {
		return checkpoint.Checkpoint{}, err
	}
	c.status = http.StatusCreated
	return caller.AddCheckpoint(c.ctx, body.Name, nil)
}

func (c *call) removeCheckpoint(none) (none, error) {
	caller, err := c.inWorkspace()
	if err != nil {
		return none{}, err
	}
	return none{}, caller.RemoveCheckpoints(c.ctx, []string{c.r.PathValue("checkpoint")})
}

// checkTime leaves a failure in c.bad.
func (c *call) checkTime(name, text string) string {
	parameter(c, name, text, workspace.ParseSince)
	return text
}

func (c *call) diff() (workspace.Difference, error) {
	request, limit := workspace.Diff{
		From: c.text("from"), To: c.text("to"), Paths: c.r.URL.Query()["path"], Contents: !c.flag("stat"),
		Commands: workspace.Commands{Session: c.text("session"), Since: c.checkTime("since", c.text("since")), User: c.text("user")},
	}, c.limit()
	request.Offset = int(c.number("offset"))
	caller, err := c.inWorkspace()
	if err != nil {
		return workspace.Difference{}, err
	}
	return caller.Difference(c.ctx, request, limit, maxPatch)
}

// rewindBody is what an undo and a restore have in common.
type rewindBody struct {
	Paths        []string `json:"paths,omitempty"`
	DryRun       bool     `json:"dry_run,omitempty"`
	ApprovalWait string   `json:"approval_wait,omitempty"`
}

func (c *call) undo(body struct {
	workspace.Commands
	rewindBody
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`
	Force bool   `json:"force,omitempty"`
}) (workspace.Rewound, error) {
	c.checkTime("since", body.Since)
	return c.rewind(workspace.Rewind{Commands: body.Commands, From: body.From, To: body.To, Force: body.Force}, body.rewindBody)
}

func (c *call) restore(body struct {
	Checkpoint string `json:"checkpoint,omitempty"`
	At         string `json:"at,omitempty"`
	rewindBody
}) (workspace.Rewound, error) {
	if (body.Checkpoint == "") == (body.At == "") {
		return workspace.Rewound{}, invalid("give either checkpoint or at")
	}
	return c.rewind(workspace.Rewind{Checkpoint: body.Checkpoint, At: c.checkTime("at", body.At)}, body.rewindBody)
}

func (c *call) rewind(request workspace.Rewind, body rewindBody) (workspace.Rewound, error) {
	request.Paths, request.DryRun, request.Patience = body.Paths, body.DryRun, new(c.duration("approval_wait", body.ApprovalWait))
	caller, err := c.inWorkspace()
	if err != nil {
		return workspace.Rewound{}, err
	}
	result, err := caller.Rewind(c.ctx, request, nil)
	return result, cause(c.ctx, err)
}

func (c *call) fork(body struct {
	Name string `json:"name"`
	At   string `json:"at,omitempty"`
}) (lifecycle.Status, error) {
	source, name := c.workspaceNamed(c.r.PathValue("name")), c.workspaceNamed(body.Name)
	switch {
	case c.bad != nil:
		return lifecycle.Status{}, c.bad
	case name == "":
		return lifecycle.Status{}, invalid("give the new workspace a name")
	}
	c.status = http.StatusCreated
	return c.caller.Fork(c.ctx, source, name, body.At, nil)
}

func (c *call) report() ([]workspace.Activity, error) {
	name, since := c.workspaceNamed(c.text("workspace")), c.checkTime("since", c.text("since"))
	if c.bad != nil {
		return nil, c.bad
	}
	return list(c.caller.Report(c.ctx, since, c.text("user"), name))
}
