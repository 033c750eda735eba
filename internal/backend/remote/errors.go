package remote

import (
	"context"
	"errors"
	"syscall"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/intercept"
	"github.com/berth-ssh/berth/internal/link"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/scrollback"
)

// sentinels are the errors that either end tells apart, by their names on the link. The first that matches counts.
var sentinels = []struct {
	kind string
	err  error
}{
	{"stopped", backend.ErrStopped}, {"interrupted", backend.ErrInterrupted}, {"not-kept", scrollback.ErrNotKept},
	{"full", checkpoint.ErrFull}, {"damaged", checkpoint.ErrDamaged}, {"closed", checkpoint.ErrClosed}, {"others", checkpoint.ErrOthers},
	{"changed", intercept.ErrChanged}, {"canceled", context.Canceled}, {"deadline", context.DeadlineExceeded},
}

// errorCodec is the link.Errors of both ends.
type errorCodec struct{}

func (errorCodec) Pack(err error) link.Failure {
	f := link.Failure{Message: err.Error()}
	if e, ok := errors.AsType[*backend.LimitError](err); ok {
		return link.Failure{Kind: "limit", Message: e.Value, Details: []string{e.Name}}
	}
	if e, ok := errors.AsType[*backend.DirError](err); ok {
		return link.Failure{Kind: "dir", Message: e.Dir, Number: int(e.Errno)}
	}
	if e, ok := errors.AsType[*problem.Error](err); ok {
		return link.Failure{Kind: "problem", Message: e.Message, Number: e.Code, Details: []string{e.Request, e.Answer}}
	}
	var errno syscall.Errno
	switch {
	case errors.As(err, new(*backend.UnmetError)):
		f.Kind = "unmet"
	case errors.As(err, new(*backend.SocketError)):
		f.Kind = "socket"
	case errors.As(err, new(*checkpoint.RequestError)):
		f.Kind = "request"
	case errors.As(err, &errno):
		f.Kind, f.Number = "errno", int(errno)
	}
	for _, s := range sentinels {
		if errors.Is(err, s.err) {
			f.Kind = s.kind
			break
		}
	}
	return f
}

func (errorCodec) Unpack(f link.Failure) error {
	var details [2]string
	copy(details[:], f.Details)
	switch f.Kind {
	case "limit":
		return &backend.LimitError{Name: details[0], Value: f.Message}
	case "dir":
		return &backend.DirError{Dir: f.Message, Errno: syscall.Errno(f.Number)}
	case "problem":
		return &problem.Error{Code: f.Number, Message: f.Message, Request: details[0], Answer: details[1]}
	case "unmet":
		return &backend.UnmetError{Reason: f.Message}
	case "socket":
		return &backend.SocketError{Reason: f.Message}
	case "request":
		return &checkpoint.RequestError{Message: f.Message}
	case "errno":
		return farError{f.Message, syscall.Errno(f.Number)}
	}
	for _, s := range sentinels {
		if s.kind == f.Kind {
			return farError{f.Message, s.err}
		}
	}
	return farError{f.Message, nil}
}

// farError has the other end's words.
type farError struct {
	message string
	cause   error
}

func (e farError) Error() string { return e.message }
func (e farError) Unwrap() error { return e.cause }

// errBroken is for what cannot wait for a broken link.
var errBroken = &backend.UnmetError{Reason: "the server cannot reach its pod just now; berth keeps trying, so try again later"}

// inWords turns the link's own errors into the backend's.
func inWords(err error) error {
	switch {
	case errors.Is(err, link.ErrEnded):
		return backend.ErrStopped
	case errors.Is(err, link.ErrNoAnswer):
		return errBroken
	}
	return err
}

// failed drops a call's answer.
func failed[T any](_ T, err error) error { return inWords(err) }

// ordered is failed for an order that need not have been carried out yet. It will be, once the link is mended.
func ordered(_ none, err error) error {
	if errors.Is(err, link.ErrNoAnswer) {
		return nil
	}
	return inWords(err)
}
