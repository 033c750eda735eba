package judge

import (
	"errors"
	"fmt"
	"strings"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

// NotOpenError is for an answer to a request that does not wait. Its fields are empty if berth knows nothing of the request.
type NotOpenError struct {
	// How is how the request ended, and By who answered it.
	How, By string
	told    problem.Error
}

func (e *NotOpenError) Error() string { return e.told.Message }
func (e *NotOpenError) Unwrap() error { return &e.told }

// WhyNotOpen says what became of a request that no longer waits. Of one out of reach it says what it says of one that never was.
func (in Inbox) WhyNotOpen(id string) *NotOpenError {
	_, err := in.judge.inbox.Find(strings.ToLower(id))
	ended, known := errors.AsType[*approval.EndedError](err)
	user, _ := in.principal.User() // without one, nothing is within reach
	if !known || !access.SeesRequests(user, ended.Workspace, ended.User) {
		return &NotOpenError{told: problem.Error{Code: 1, Message: fmt.Sprintf(
			"there is no open request %.40q in your workspaces; it may have been answered or have expired, so see `berth inbox`", id)}}
	}
	e := &NotOpenError{How: ended.How, By: ended.By, told: problem.Error{Code: 1}}
	yes, no := "approved", "denied"
	if ended.Kind == approval.Input {
		yes, no = "answered", "rejected"
	}
	var what string
	switch ended.How {
	case approval.Granted:
		what = access.Title(ended.By) + " " + yes + " this"
	case approval.Denied:
		what = access.Title(ended.By) + " " + no + " this"
	case approval.Expired:
		what = "this expired with no answer"
	case approval.Withdrawn:
		what = access.Title(ended.User) + " withdrew this"
	default:
		what = "this is void"
		if ended.Why == readerGone {
			what, e.told.Code = "nothing was sent, because "+session.ErrReaderGone.Error(), session.ExitRefused
		}
	}
	e.told.Message = fmt.Sprintf("%s; there is no open request %s any more", what, ended.ID)
	return e
}

func (in Inbox) answerError(id string, err error) error {
	if errors.Is(err, approval.ErrUnknown) {
		return in.WhyNotOpen(id)
	}
	return err
}
