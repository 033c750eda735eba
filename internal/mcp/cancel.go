package mcp

import (
	"context"
	"errors"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/workspace"
)

// cancelled reports whether the client has cancelled the call of ctx. The end of its connection is not that, and ends no command.
func (s *server) cancelled(ctx context.Context) bool {
	// The SDK's cause for notifications/cancelled is not exported, and wraps context.Canceled.
	return errors.Is(errors.Unwrap(context.Cause(ctx)), context.Canceled) && s.connected.Err() == nil
}

// execute is Caller.Execute for a call that can be cancelled. That ends what the call has started, or withdraws its request to a person.
func (s *server) execute(call context.Context, request workspace.Request, wait workspace.Wait) (workspace.Result, error) {
	ctx, end := context.WithCancelCause(context.WithoutCancel(call))
	defer end(nil)
	defer context.AfterFunc(call, func() {
		if s.cancelled(call) {
			end(backend.ErrInterrupted) // as with Ctrl-C
		} else {
			end(context.Cause(call))
		}
	})()
	result, err := s.caller.Execute(ctx, request, nil, wait)
	if result.ID == "" || !s.cancelled(call) {
		return result, err
	}
	h, err := s.caller.Session(result.ID)
	if err != nil {
		return result, err
	}
	err = h.Close()
	return h.Describe(), err
}
