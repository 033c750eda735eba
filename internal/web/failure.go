package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/berth-ssh/berth/internal/filetool"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

// failure is the body of every answer that is not a success. Its first three fields are those of `berth run --json`.
type failure struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Request string `json:"request,omitempty"`
	// Pending says that Request is still in the inbox.
	Pending bool `json:"pending,omitempty"`
	// Answer and By are for an answer that came too late: how the request ended, and who answered it.
	Answer string `json:"answer,omitempty"`
	By     string `json:"by,omitempty"`

	status int
}

func (p *failure) Error() string { return p.Message }

func failuref(status int, format string, args ...any) *failure {
	reason := "invalid"
	switch status {
	case http.StatusUnauthorized:
		reason = "unauthenticated"
	case http.StatusForbidden:
		reason = session.Refused
	case http.StatusNotFound:
		reason = "not-found"
	case http.StatusConflict:
		reason = "failed"
	case http.StatusTooManyRequests:
		reason = "limit"
	}
	return &failure{Reason: reason, Message: fmt.Sprintf(format, args...), status: status}
}

func invalid(format string, args ...any) error {
	return failuref(http.StatusBadRequest, format, args...)
}

// describe translates an error of the core, whose sentences are all meant for the user.
func describe(err error) *failure {
	if p, ok := errors.AsType[*failure](err); ok {
		return p
	}
	if late, ok := errors.AsType[*judge.NotOpenError](err); ok {
		p := failuref(http.StatusNotFound, "%v", late)
		p.Answer, p.By = late.How, late.By
		return p
	}
	if refusal, ok := errors.AsType[*problem.Error](err); ok {
		p := &failure{Reason: refusal.Reason(), Message: refusal.Message, Request: refusal.Request, Pending: refusal.Open(), status: http.StatusForbidden}
		if p.Reason == session.StartFailed {
			p.status = http.StatusConflict
		}
		return p
	}
	if cause, ok := errors.AsType[*session.Cause](err); ok {
		p := &failure{Reason: cause.Reason, Message: cause.Message, status: http.StatusServiceUnavailable}
		if cause.Reason == session.Revoked {
			p.status = http.StatusUnauthorized
		}
		return p
	}
	if file, ok := errors.AsType[*filetool.Error](err); ok {
		return failuref(cmp.Or(fileStatus[file.Reason], http.StatusConflict), "%v", err)
	}
	if _, ok := errors.AsType[*workspace.NoSessionError](err); ok {
		return failuref(http.StatusNotFound, "%v", err)
	}
	return failuref(http.StatusConflict, "%v", err)
}

func fail(w http.ResponseWriter, err error) {
	p := describe(err)
	switch p.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="berth"`)
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	answer(w, p.status, p)
}

func answer(w http.ResponseWriter, status int, body any) {
	allowWrites(w, writePatience)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
