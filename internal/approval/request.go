package approval

import (
	"errors"
	"time"

	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/session"
)

// Kinds of request.
const (
	Approval = "approval"
	Input    = "input"
	// HTTP is the approval of a request that uses a credential.
	HTTP = "http"
	// Network asks the operators to let a workspace reach a host.
	Network = "network"
)

// How a request can end.
const (
	Granted   = "granted"
	Denied    = "denied"
	Expired   = "expired"
	Withdrawn = "withdrawn"
	// Revoked is for a request whose user, approver, workspace or session is gone.
	Revoked = "revoked"
	// Taken is for all but one of the identical commands that waited for one approval.
	Taken = "taken"
)

// The events of a request, besides its ends. Taken is no event.
const (
	Requested = "requested"
	// Remembered follows an approval that has added rules.
	Remembered = "remembered"
)

// Errors of an Inbox.
var (
	ErrUnknown = errors.New("no such request")
	ErrFull    = errors.New("too many open requests")
)

// EndedError is for a request that has lately been answered, or has ended in another way. It is an ErrUnknown.
type EndedError struct {
	Request
	Answer
}

func (e *EndedError) Error() string { return "request " + e.ID + " has ended" }
func (e *EndedError) Unwrap() error { return ErrUnknown }

// Request is a row of `berth inbox`.
type Request struct {
	ID        string `json:"id"`
	Kind      string `json:"kind"`
	Workspace string `json:"workspace"`
	User      string `json:"user"`
	// Program is the agent's program that asks from within User's session.
	Program   string    `json:"program,omitempty"`
	Session   string    `json:"session,omitempty"`
	Directory string    `json:"directory,omitempty"`
	Command   string    `json:"command,omitempty"`
	Prompt    string    `json:"prompt,omitempty"`
	Hidden    bool      `json:"hidden,omitempty"`
	Family    string    `json:"family"`
	Rule      string    `json:"rule,omitempty"`
	Reason    string    `json:"reason"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires"`
	// These are for HTTP, and Host also for Network. Command then has all but the first in one text.
	Credential string              `json:"credential,omitempty"`
	Method     string              `json:"method,omitempty"`
	Host       string              `json:"host,omitempty"`
	Path       string              `json:"path,omitempty"`
	Refs       []credential.Update `json:"refs,omitempty"`
	// Shapes are the rules that remembering it would store. Without any it cannot be remembered.
	Shapes []string `json:"remember,omitempty"`
}

// Record is a request as it is stored.
type Record struct {
	Request
	// Hash stands for the exact text, of which Command is a redacted copy.
	Hash string `json:"hash"`
	// Approver is set once it is answered, and waits for its command to come again.
	Approver string `json:"approver,omitempty"`
	// Denial is set if that answer is no. It is the reason that they gave.
	Denial string `json:"denial,omitempty"`
	// Reader is what an Input is for.
	Reader session.Reader `json:"reader,omitzero"`
}

// kept is the answer that waits for its command.
func (r Record) kept() Answer {
	if r.Denial != "" {
		return Answer{How: Denied, By: r.Approver, Why: r.Denial}
	}
	return Answer{How: Granted, By: r.Approver}
}

func (r Record) sameAs(other Record) bool {
	return r.Kind == other.Kind && r.Hash == other.Hash && r.User == other.User && r.Workspace == other.Workspace &&
		r.Directory == other.Directory && r.Program == other.Program
}
