package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

// approvalWait is how long a call waits for a person unless it asks otherwise. Its client hears the request's ID only from the result.
const approvalWait = 2 * time.Second

func (s *server) addTools(p *sdk.Server) {
	reads, changes := hints{readOnly: true}, hints{destructive: true}
	add(s, p, "terminal_exec", "Run shell text and return its exit code and its output, or both ends of a long one. If it is still running after wait_seconds, "+
		"this returns its id for terminal_wait.", changes, s.exec)
	add(s, p, "tasks_run", "Start shell text as a background task, such as a server or a long build, and return its id.", changes, s.runTask)
	add(s, p, "terminal_open", "Open a terminal with a shell or a command, which people can join, and return its id.", changes, s.open)
	add(s, p, "terminal_write", `Type into a terminal. End a line with \n; \u0003 is Ctrl-C. Returns next, from which the reply will be printed.`, changes, s.write)
	add(s, p, "terminal_read", "Read the kept output of a terminal, task or command, or a terminal's screen.", reads, s.read)
	add(s, p, "terminal_wait", "Wait for a session's end, or for text in its output, and return the output, or both ends of a long one.", reads, s.wait)
	add(s, p, "terminal_list", "List the workspace's sessions.", reads, s.list)
	add(s, p, "terminal_signal", "Signal a task, or what runs in a terminal's foreground.", changes, s.signal)
	add(s, p, "terminal_close", "End a session and every process that it started.", changes, s.close)
	add(s, p, "terminal_request_input", "Ask a person to answer a prompt in a terminal, such as for a password. "+
		"Their answer is typed there, and you do not get it.", hints{}, s.requestInput)
	add(s, p, "terminal_history", "What people and agents have run in the workspace, if its journal is on.", reads, s.history)
	add(s, p, "checkpoint_add", "Save the workspace's files as they are, and return the checkpoint's id. "+
		"One is taken by itself around each command that changes files.", hints{}, s.addCheckpoint)
	add(s, p, "checkpoint_list", "List the workspace's latest checkpoints, oldest first.", reads, s.listCheckpoints)
	add(s, p, "workspace_diff", "Show how the workspace's files have changed, as a list and a unified diff.", reads, s.diff)
	add(s, p, "workspace_undo", "Take back what your latest command did to the workspace's files, or all those of a session or since a time. "+
		"Other changes stay.", changes, s.undo)
}

type place struct {
	Cwd  string `json:"cwd,omitempty" jsonschema:"the directory to start in, relative to the workdir"`
	Name string `json:"name,omitempty" jsonschema:"a name for people to know it by"`
}

type patience struct {
	WaitSeconds *float64 `json:"wait_seconds,omitempty" jsonschema:"how long this call may wait, up to 600; the default is 30, and 2 for a person's approval"`
}

type job struct {
	Command string `json:"command" jsonschema:"shell text"`
	place
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty" jsonschema:"kill it and all that it started after this long"`
	patience
}

type target struct {
	ID string `json:"id" jsonschema:"the session's ID"`
}

func (s *server) start(ctx context.Context, request workspace.Request, in job, wait workspace.Wait) (workspace.Result, error) {
	const maxSeconds = 1e9
	if in.TimeoutSeconds < 0 || in.TimeoutSeconds > maxSeconds {
		return workspace.Result{}, errors.New("timeout_seconds is out of range")
	}
	request.Shell = strings.TrimSpace(in.Command) == ""
	if request.Shell && request.Mode != workspace.Opened {
		return workspace.Result{}, errors.New("the command is empty")
	}
	request.Command, request.Name, request.Subroot, request.Dir, request.Door = in.Command, in.Name, s.workdir, in.Cwd, "mcp"
	request.Timeout = time.Duration(in.TimeoutSeconds * float64(time.Second))
	request.Patience = new(waitOf(in.WaitSeconds, approvalWait))
	return s.execute(ctx, request, wait)
}

func (s *server) exec(ctx context.Context, in struct {
	job
	Visible bool `json:"visible,omitempty" jsonschema:"run it in a terminal that people can join"`
}) (result, error) {
	request := workspace.Request{Mode: workspace.Captured, EndsWithShell: true}
	if in.Visible {
		request.Terminal = &backend.Terminal{}
	}
	wait := workspace.Wait{Deadline: deadline(in.WaitSeconds), UntilHeld: in.WaitSeconds == nil, Excerpt: usualText}
	return concluded(s.start(ctx, request, in.job, wait))
}

func (s *server) runTask(ctx context.Context, in job) (result, error) {
	started, err := s.start(ctx, workspace.Request{Mode: workspace.Background}, in, workspace.Wait{})
	return resultOf(started), err
}

func (s *server) open(ctx context.Context, in struct {
	Command string `json:"command,omitempty" jsonschema:"shell text to run in place of a shell"`
	place
	Rows uint16 `json:"rows,omitempty"`
	Cols uint16 `json:"cols,omitempty"`
	patience
}) (result, error) {
	request := workspace.Request{Mode: workspace.Opened, Terminal: &backend.Terminal{Size: backend.Size{Rows: in.Rows, Cols: in.Cols}}}
	started, err := s.start(ctx, request, job{Command: in.Command, place: in.place, patience: in.patience}, workspace.Wait{})
	return resultOf(started), err
}

// act does something to a session, and describes it afterwards.
func (s *server) act(id string, action func(*workspace.Handle) error) (result, error) {
	h, err := s.caller.Session(id)
	if err != nil {
		return result{}, err
	}
	err = action(h)
	return resultOf(h.Describe()), err
}

func (s *server) write(ctx context.Context, in struct {
	target
	Text string `json:"text" jsonschema:"the keys"`
}) (result, error) {
	var next int64
	r, err := s.act(in.ID, func(h *workspace.Handle) error {
		next = h.Status().Printed
		return h.Write(ctx, []byte(in.Text))
	})
	r.Next = &next
	return r, err
}

func (s *server) read(_ context.Context, in struct {
	target
	Since    int64 `json:"since,omitempty" jsonschema:"next from an earlier result; a negative number counts back from the end"`
	Screen   bool  `json:"screen,omitempty" jsonschema:"return what the terminal shows now"`
	MaxBytes int   `json:"max_bytes,omitempty" jsonschema:"up to 131072; the default is 16384"`
}) (result, error) {
	var reading session.Reading
	r, err := s.act(in.ID, func(h *workspace.Handle) (err error) {
		if in.Screen {
			reading, err = h.Screen()
			reading.Text = strings.ToValidUTF8(reading.Text[:min(len(reading.Text), maxText)], "")
		} else {
			reading, err = h.Read(session.Query{Since: in.Since, Limit: textLimit(in.MaxBytes, usualText), Plain: true})
		}
		return err
	})
	if err == nil {
		r.setReading(reading)
	}
	return r, err
}

func (s *server) wait(ctx context.Context, in struct {
	target
	For   string `json:"for,omitempty" jsonschema:"a regular expression (RE2) to wait for, in place of the end"`
	Since int64  `json:"since,omitempty" jsonschema:"look only at output from here on; earlier output counts otherwise"`
	patience
}) (result, error) {
	h, err := s.caller.Session(in.ID)
	if err != nil {
		return result{}, err
	}
	wait := workspace.Wait{Since: in.Since, Deadline: deadline(in.WaitSeconds), Excerpt: usualText}
	if in.For == "" {
		return concluded(h.Await(ctx, wait))
	}
	wait.For = &in.For
	waited, err := h.Await(ctx, wait)
	r := resultOf(waited)
	r.Matched = new(err == nil && !waited.GaveUp)
	return r, cmp.Or(err, waited.ReadErr)
}

func (s *server) list(_ context.Context, in struct {
	All bool `json:"all,omitempty" jsonschema:"add those that have ended lately"`
}) (result, error) {
	rows, err := s.caller.Sessions(s.caller.Workspace(), in.All)
	return result{Sessions: rows[max(0, len(rows)-maxRows):], More: len(rows) > maxRows}, err
}

func (s *server) signal(_ context.Context, in struct {
	target
	Signal string `json:"signal" jsonschema:"such as INT, TERM or KILL"`
}) (result, error) {
	return s.act(in.ID, func(h *workspace.Handle) error { return h.Signal(in.Signal) })
}

func (s *server) close(_ context.Context, in target) (result, error) {
	return s.act(in.ID, (*workspace.Handle).Close)
}

func (s *server) requestInput(ctx context.Context, in struct {
	target
	Prompt string `json:"prompt" jsonschema:"what the person should enter, and why"`
	Hidden bool   `json:"hidden,omitempty" jsonschema:"the answer is a secret; the program must have turned echo off"`
	patience
}) (result, error) {
	var answered judge.Answered
	r, err := s.act(in.ID, func(h *workspace.Handle) (err error) {
		answered, err = h.RequestInput(ctx, in.Prompt, in.Hidden, deadline(in.WaitSeconds), func(string) {})
		return err
	})
	if err == nil {
		r.Message = fmt.Sprintf("berth: %s answered", answered.By)
	}
	return r, err
}

func (s *server) history(_ context.Context, in struct {
	Digest bool   `json:"digest,omitempty" jsonschema:"return only what is new to you, in a few lines"`
	User   string `json:"user,omitempty"`
	Since  string `json:"since,omitempty" jsonschema:"a duration such as 12h, or an RFC 3339 time"`
}) (result, error) {
	if in.Digest {
		text, err := s.caller.Digest()
		return result{Text: &text}, err
	}
	since, err := workspace.ParseSince(in.Since)
	if err != nil {
		return result{}, err
	}
	entries, _, err := s.caller.History(journal.Query{User: in.User, Since: since, Limit: maxRows + 1}) // one more tells whether there are more
	first := len(entries)
	for size := 0; first > 0 && len(entries)-first < maxRows && size < 2*usualText; first-- {
		size += len(entries[first-1].Command) + len(entries[first-1].Tail) + len(entries[first-1].Directory)
	}
	return result{Entries: entries[first:], More: first > 0}, err
}
