package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/filetool"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/session"
)

// FileRequest is one use of a file tool.
type FileRequest struct {
	filetool.Request
	// Subroot narrows the user's workdir.
	Subroot string
	// Content is what a Write or a Put stores. If it fails, the file stays as it was.
	Content io.Reader
	// Take is given the content of a Get.
	Take func(io.Reader) error
}

// File runs a file tool in the caller's workspace. To the policy, the trail and the checkpoints, that is a session of SFTP.
// What the tool itself cannot do is a *filetool.Error.
func (c *Caller) File(ctx context.Context, request FileRequest) (filetool.Answer, error) {
	user, err := c.User()
	if err != nil {
		return filetool.Answer{}, err
	}
	if len(request.Path) > maxDir || !utf8.ValidString(request.Path) {
		return filetool.Answer{}, &filetool.Error{Reason: filetool.Invalid, Message: fmt.Sprintf("a path is UTF-8, and has at most %d bytes", maxDir)}
	}
	if request.Path == "~" || strings.HasPrefix(request.Path, "~/") {
		request.Path = identity.Home + request.Path[1:]
	}
	request.Confined, request.Secrets = user.Workdir != "" || request.Subroot != "", map[string][]byte{}
	for name, value := range c.core.Config().Workspace(c.Workspace()).Secrets {
		request.Secrets[name] = []byte(value)
	}
	e, err := c.start(ctx, Request{SFTP: true, Subroot: request.Subroot, fileTool: true, changesFiles: request.Changes()}, nil)
	if err != nil {
		return filetool.Answer{}, err
	}
	answer, outcome, err := c.converse(ctx, e, request)
	switch _, garbled := errors.AsType[*garbledError](err); {
	case answer.Error != nil:
		return filetool.Answer{}, answer.Error
	case err == nil && outcome.Code() == 0:
		return answer, nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case garbled && outcome.Code() == 0: // its berth has printed its usage
		err = problem.Failed("%s was started by an earlier berth, which has no file tools; use commands or SFTP, "+
			"or have it started afresh with `berth workspace stop %[1]s`", c.Workspace())
	case garbled || err == nil:
		err = problem.Failed("%s", cmp.Or(outcome.Message, "the file tool has failed ("+outcome.Summary()+"); look at the file before you try again"))
	}
	return filetool.Answer{}, err
}

// garbledError is output that is no answer of a file tool.
type garbledError struct{ error }

// converse is the client of a file tool's session, until that has ended.
func (c *Caller) converse(ctx context.Context, e *registry.Entry, request FileRequest) (answer filetool.Answer, outcome session.Outcome, err error) {
	input, send := io.Pipe()
	receive, output := io.Pipe()
	var work sync.WaitGroup
	con := console.New(console.Streams{
		In: input, Out: output, Err: io.Discard, Connected: ctx, Decline: func() { input.Close() }, Go: work.Go,
	}, nil)
	work.Go(func() {
		outcome = e.ServeClient(ctx, con, e.Typist(c.Principal))
		input.Close()
		output.Close()
	})

	unsent := filetool.Send(send, request.Request, request.Content)
	send.Close()
	answer, content, err := filetool.Receive(receive)
	switch {
	case unsent != nil && !errors.Is(unsent, io.ErrClosedPipe): // the tool may stop reading once it has failed
		answer, err = filetool.Answer{}, unsent
	case err != nil:
		err = &garbledError{err}
	case answer.Error == nil && request.Take != nil:
		if err = request.Take(content); err != nil {
			e.RefuseOutput()
		}
	}
	_, _ = io.Copy(io.Discard, receive)
	work.Wait()
	return answer, outcome, err
}
