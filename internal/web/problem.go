package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

// problem is the body of every answer that is not a success. Its first three fields are those of `berth run --json`.
type problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Request string `json:"request,omitempty"`
	// Pending says that Request is still in the inbox.
	Pending bool `json:"pending,omitempty"`

	status int
}

func (p *problem) Error() string { return p.Message }

func problemf(status int, format string, args ...any) *problem {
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
	return &problem{Reason: reason, Message: fmt.Sprintf(format, args...), status: status}
}

func invalid(format string, args ...any) error {
	return problemf(http.StatusBadRequest, format, args...)
}

// describe translates an error of the core, whose sentences are all meant for the user.
func describe(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if refusal, ok := errors.AsType[*workspace.Error](err); ok {
		p := &problem{refusal.Reason(), refusal.Message, refusal.Request, refusal.Open(), http.StatusForbidden}
		if p.Reason == session.StartFailed {
			p.status = http.StatusConflict
		}
		return p
	}
	if cause, ok := errors.AsType[*session.Cause](err); ok {
		p := &problem{Reason: cause.Reason, Message: cause.Message, status: http.StatusServiceUnavailable}
		if cause.Reason == session.Revoked {
			p.status = http.StatusUnauthorized
		}
		return p
	}
	if _, ok := errors.AsType[*workspace.NoSessionError](err); ok {
		return problemf(http.StatusNotFound, "%v", err)
	}
	return problemf(http.StatusConflict, "%v", err)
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
