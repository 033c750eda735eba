package web

import (
	"net/http"
	"strings"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

type order struct {
	Workspace string `json:"workspace"`
	Kind      string `json:"kind"`
	Command   string `json:"command"`
	Name      string `json:"name"`
	Cwd       string `json:"cwd"`
	Timeout   string `json:"timeout"`
	// ApprovalWait is how long to wait for a person, should the policy ask for one.
	ApprovalWait string `json:"approval_wait"`
	Record       bool   `json:"record"`
	size
}

func (c *call) requestFor(o order) (workspace.Request, error) {
	request := workspace.Request{
		Command: o.Command, Name: o.Name, Dir: o.Cwd, Timeout: c.duration("timeout", o.Timeout), Record: o.Record, Door: "web",
	}
	hasCommand := strings.TrimSpace(o.Command) != ""
	switch {
	case o.Workspace == "":
		return request, invalid("say which workspace")
	case o.Kind == session.Terminal, o.Kind == "" && !hasCommand:
		request.Mode, request.Shell, request.Terminal = workspace.Opened, !hasCommand, &backend.Terminal{Size: o.forTerminal()}
	case o.Kind != session.Task && o.Kind != session.Command && o.Kind != "":
		return request, invalid(`%.40q is not a kind; use "terminal", "command" or "task"`, o.Kind)
	case !hasCommand:
		return request, invalid("a %s needs a command", o.Kind)
	case o.Record || o.size != size{}:
		return request, invalid(`record, rows and cols are for the kind "terminal"`)
	case o.Kind == session.Task:
		request.Mode = workspace.Background
	default:
		request.Mode = workspace.Captured
	}
	return request, c.bad
}

// start answers at once for a terminal or task, and for a command when it has ended.
func (c *call) start(o order) (workspace.Result, error) {
	name, patience := c.workspaceNamed(o.Workspace), c.duration("approval_wait", o.ApprovalWait)
	request, err := c.requestFor(o)
	if err != nil {
		return workspace.Result{}, err
	}
	request.Patience = &patience // after which the request stays in the inbox
	result, err := c.caller.At(name).Execute(c.ctx, request, nil, workspace.Wait{Whole: true})
	if result.ID != "" {
		c.status = http.StatusCreated
		c.w.Header().Set("Location", apiPrefix+"/sessions/"+result.ID)
	}
	return result, cause(c.ctx, err)
}
