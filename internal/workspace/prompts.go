package workspace

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/session"
)

const (
	maxPrompt = 1000
	// MaxAnswer is the longest line that a terminal takes.
	MaxAnswer = 4000
	// answerPatience bounds how long a terminal that takes no input can hold up the inbox.
	answerPatience = 2 * time.Second
)

// Answered is all that an asker learns of an answer.
type Answered struct {
	Request string `json:"request"`
	By      string `json:"by"`
}

// RequestInput asks a person to answer a prompt in the terminal, and waits until they have or ctx ends.
// The request outlives the wait, and asking again joins it. say gets one line at once.
func (h *Handle) RequestInput(ctx context.Context, prompt string, hidden bool, say func(string)) (Answered, error) {
	c, core := h.caller, h.caller.core
	if strings.TrimSpace(prompt) == "" || len(prompt) > maxPrompt {
		return Answered{}, fmt.Errorf("a prompt has 1 to %d bytes; say what the person should enter", maxPrompt)
	}
	if err := h.entry.Answerable(hidden); errors.Is(err, session.ErrEcho) {
		return Answered{}, refused("%v; wait until the program asks for it", err)
	} else if err != nil {
		return Answered{}, err
	}
	request := approval.Request{
		Kind: approval.Input, Workspace: h.Workspace, User: c.name, Session: h.ID, Hidden: hidden,
		Prompt: asText(redact.New(h.entry.secrets).String(prompt)), Reason: "a program in the terminal " + h.ID + " waits for input",
	}
	ticket, err := core.enqueue(approval.Record{Request: request, Hash: core.commandHash(fmt.Sprint(h.ID, hidden, prompt))})
	if err != nil {
		return Answered{}, err
	}
	if h.entry.Running() != nil { // it ended too early to find this request
		core.dropPrompts(h.ID)
	}
	id := ticket.ID
	say(fmt.Sprintf("request %s waits for input; a person can give it with `berth answer %[1]s`", id))
	answer, err := ticket.Wait(ctx)
	ended := func(code int, format string, args ...any) (Answered, error) {
		return Answered{}, &Error{Code: code, Request: id, how: answer.How, Message: fmt.Sprintf(format, args...)}
	}
	switch {
	case errors.Is(err, container.ErrInterrupted):
		ticket.Withdraw()
		return ended(exitInterrupted, "request %s is withdrawn", id)
	case err != nil:
		answer.How = unanswered
		return ended(session.ExitTimeout, "request %s has no answer yet; it stays open, so ask again to go on waiting, or watch the terminal", id)
	case answer.How == approval.Granted:
		return Answered{id, answer.By}, nil
	case answer.How == approval.Denied:
		return ended(session.ExitRefused, "%s rejected request %s; do the job another way, or talk to them", title(answer.By), id)
	case answer.How == approval.Expired:
		return ended(session.ExitRefused, "request %s expired with no answer (agents.approval_expiry); ask again", id)
	}
	return ended(session.ExitFailed, "request %s is void, because its terminal has ended or your access has; see `berth list --all`", id)
}

func (c *Core) dropPrompts(terminal string) {
	c.inbox.Revoke(func(r approval.Record) bool { return r.Kind == approval.Input && r.Session == terminal })
}

// Prompt returns an open request for input that the caller may answer.
func (c *Caller) Prompt(id string) (approval.Request, error) {
	if err := c.MayAnswer(); err != nil {
		return approval.Request{}, err
	}
	requests, _, err := c.Inbox("")
	for _, r := range requests {
		switch {
		case r.ID != strings.ToLower(id):
		case r.Kind != approval.Input:
			return r, fmt.Errorf("request %s asks for approval; use `berth approve %[1]s` or `berth deny %[1]s`", r.ID)
		default:
			return r, nil
		}
	}
	if err == nil {
		err = c.answerError(id, approval.ErrUnknown)
	}
	return approval.Request{}, err
}

// Answer types a line into the terminal of a request for input. If that fails, the request stays open.
func (c *Caller) Answer(ctx context.Context, id, line string) error {
	r, err := c.Prompt(id)
	if err != nil {
		return err
	}
	if len(line) > MaxAnswer || !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		return fmt.Errorf("an answer is one line of text, of at most %d bytes and with no control character; nothing was sent", MaxAnswer)
	}
	h, err := c.Session(r.Session)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	err = c.core.inbox.Settle(r.ID, approval.Answer{How: approval.Granted, By: c.name}, func(approval.Request) error {
		return h.entry.Answer(ctx, c.typist(h.entry), line, r.Hidden)
	})
	if errors.Is(err, session.ErrEcho) {
		return refused("nothing was sent: %v; answer once the program asks again, or use `berth deny %s`", err, r.ID)
	}
	return c.answerError(id, err)
}
