package judge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/session"
)

const (
	maxPrompt = 1000
	// MaxAnswer is the longest line that a terminal takes.
	MaxAnswer = 4000
	// answerPatience bounds how long a terminal that takes no input can hold up other answers to its prompt.
	answerPatience = 2 * time.Second
)

// Answered is all that an asker learns of an answer.
type Answered struct {
	Request string `json:"request"`
	By      string `json:"by"`
}

// AskInput asks a person, for user, to answer a prompt in a terminal. It waits until they have or ctx ends.
// The request outlives the wait, and asking again joins it. say gets one line at once.
func (j *Judge) AskInput(ctx context.Context, user string, e *registry.Entry, prompt string, hidden bool, say func(string)) (Answered, error) {
	if strings.TrimSpace(prompt) == "" || len(prompt) > maxPrompt {
		return Answered{}, fmt.Errorf("a prompt has 1 to %d bytes; say what the person should enter", maxPrompt)
	}
	if err := e.Answerable(hidden); errors.Is(err, session.ErrEcho) {
		return Answered{}, problem.Refused("%v; wait until the program asks for it", err)
	} else if err != nil {
		return Answered{}, err
	}
	hash := j.Hash(fmt.Sprint(e.ID, hidden, prompt))
	if err := j.tellOfVoid(e.ID, hash); err != nil {
		return Answered{}, err
	}
	ticket, err := j.enqueue(approval.Record{Hash: hash, Reader: e.Reader(), Request: approval.Request{
		Kind: approval.Input, Workspace: e.Workspace, User: user, Session: e.ID, Hidden: hidden,
		Prompt: asText(e.Secrets.String(prompt)), Reason: "a program in the terminal " + e.ID + " waits for input",
	}})
	if err != nil {
		return Answered{}, err
	}
	id := ticket.ID
	j.watchPrompt(id, e.Session)
	if !ticket.Ready {
		say(fmt.Sprintf("request %s waits for input; a person can give it with `berth answer %[1]s`", id))
	}
	switch answer, err := ticket.Wait(ctx); {
	case errors.Is(err, backend.ErrInterrupted):
		return Answered{}, withdraw(ticket)
	case err != nil:
		return Answered{}, notGranted(id, problem.Unanswered, session.ExitTimeout,
			"request %s has no answer yet; it stays open, so ask again to go on waiting, or watch the terminal", id)
	case answer.How == approval.Granted:
		return Answered{id, answer.By}, nil
	case answer.How == approval.Denied:
		return Answered{}, notGranted(id, answer.How, session.ExitRefused, "%s rejected request %s%s", access.Title(answer.By), id, j.advice(ticket, answer))
	case answer.How == approval.Expired:
		return Answered{}, notGranted(id, answer.How, session.ExitRefused, "request %s expired with no answer (agents.approval_expiry); ask again", id)
	default:
		j.unheard.Delete(e.ID)
		return Answered{}, notGranted(id, answer.How, session.ExitFailed, "request %s %s", id, answer.Why)
	}
}

// Prompt returns an open request for input that the user may answer.
func (in Inbox) Prompt(id string) (approval.Record, error) {
	if err := in.principal.MayAnswer(); err != nil {
		return approval.Record{}, err
	}
	r, err := in.judge.inbox.Find(strings.ToLower(id))
	if user, gone := in.principal.User(); err != nil || gone != nil || !user.MayUse(r.Workspace) {
		return approval.Record{}, cmp.Or(gone, error(in.WhyNotOpen(id)))
	}
	if r.Kind != approval.Input {
		return r, fmt.Errorf("request %s asks for approval; use `berth approve %[1]s` or `berth deny %[1]s`", r.ID)
	}
	return r, nil
}

// Answer types a line into the terminal of a request that Prompt has returned. If that fails, the request stays open for as long as its reader does.
func (in Inbox) Answer(ctx context.Context, r approval.Record, terminal *registry.Entry, line string) error {
	if len(line) > MaxAnswer || !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		return fmt.Errorf("an answer is one line of text, of at most %d bytes and with no control character; nothing was sent", MaxAnswer)
	}
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	err := in.judge.inbox.Settle(r.ID, approval.Answer{How: approval.Granted, By: in.principal.Name()}, func(approval.Request) error {
		return terminal.Answer(ctx, terminal.Typist(in.principal), r.Reader, line, r.Hidden)
	})
	switch {
	case errors.Is(err, session.ErrReaderGone):
		in.judge.dropPrompt(r.ID)
		return in.WhyNotOpen(r.ID)
	case errors.Is(err, session.ErrEcho):
		return problem.Refused("nothing was sent: %v; answer once the program asks again, or use `berth deny %s`", err, r.ID)
	}
	return in.answerError(r.ID, err)
}
