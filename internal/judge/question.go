package judge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/policy"
)

// maxCommand is the longest single argument that Linux passes to a program.
const maxCommand = 131071

// Question is a command with its policy's ruling.
type Question struct {
	policy.Ruling
	User identity.User
	// Program is the agent's program under whose policy it came, if any.
	Program string
	// Record says for the trail who asked, and where.
	Record    audit.Record
	Dir, Text string
	// Args are those of a program at the gate, which Text quotes.
	Args []string
	// Liftable says that a checkpoint can take the place of a person's approval. NotLifted is why none has.
	Liftable  bool
	NotLifted error
}

func (q Question) why() string { return fmt.Sprintf("%s: %s", q.Family, q.reason()) }

func (q Question) reason() string {
	if q.NotLifted == nil {
		return q.Reason
	}
	return fmt.Sprintf("%s, and no checkpoint covers it: %v", q.Reason, q.NotLifted)
}

// Weigh returns the question of a ruling under a policy, in a workspace with these settings.
func Weigh(rules *policy.Policy, request policy.Request, checkpoints config.Checkpoints) Question {
	q := Question{Ruling: rules.Judge(request)}
	mayLift := rules.AllowsUndoable() && checkpoints.Mode != config.CheckpointsOff
	q.Liftable = mayLift && q.Undoable
	if mayLift && !q.Undoable && q.Reach != nil {
		q.NotLifted = errors.New("it names a path outside /workspace, where not even a mount with `checkpoint = true` is covered")
	}
	return q
}

// Lift records that a command runs without approval, since a checkpoint covers it.
func (j *Judge) Lift(q Question) error {
	r := q.Record
	r.Event, r.Family, r.Rule = "policy.lifted", q.Family, q.Rule
	return j.auditor.Audit(r, q.User.Role, "the command")
}

// Quote returns the command that a shell would turn into args. Quoting can change how a secret is spelled, so it comes after redacting.
func Quote(args []string, secrets *redact.Set) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = secrets.String(arg)
		if words[i] == "" || strings.Trim(words[i], "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=%@:,./") != "" {
			words[i], _ = syntax.Quote(words[i], syntax.LangBash) // fails only for a NUL byte, which no argument has
		}
	}
	return strings.Join(words, " ")
}

// Block records a refusal, and explains it.
func (j *Judge) Block(q Question) error {
	r := q.Record
	r.Event, r.Family, r.Rule, r.Reason = "policy.refused", q.Family, q.Rule, string(q.Verdict)
	j.auditor.AuditOptional(r)
	return q.Blocked()
}

// Blocked is Block without the record.
func (q Question) Blocked() error {
	switch {
	case len(q.Text) > maxCommand && q.Args == nil:
		return problem.Refused("blocked (%s): the command has %d bytes, and a shell takes at most %d; send it as a file, and run that",
			q.Family, len(q.Text), maxCommand)
	case q.Record.Kind == session.SFTP:
		return problem.Refused("blocked (%s): %s; ask an operator to change its `sftp` key", q.Family, q.Reason)
	}
	return problem.Refused("blocked (%s): %s; do the job another way, and try a command first with `berth policy check -- COMMAND`",
		q.Family, q.Reason)
}

// Consent is a request that a person has approved.
type Consent struct{ Request, Approver string }

// Ask succeeds once a person has approved the command. If that takes a wait, say gets a line before it and one after.
func (j *Judge) Ask(ctx context.Context, q Question, say func(string)) (Consent, error) {
	if len(q.Text) > maxCommand {
		return Consent{}, problem.Refused("refused (%s): the command has %d bytes, too many for a person to read; run it in smaller parts", q.why(), len(q.Text))
	}
	return j.await(ctx, approval.Record{Hash: j.Hash(q.Text), Request: j.request(q)}, q.why(), commandWords, say)
}

// words name what waits, in the sentences about it.
type words struct{ thing, run, runs string }

var commandWords = words{"command", "run", "runs"}

// await succeeds once a person has approved a request. why is the reason that it needs that.
func (j *Judge) await(ctx context.Context, r approval.Record, why string, w words, say func(string)) (Consent, error) {
	ticket, err := j.enqueue(r)
	if err != nil {
		return Consent{}, err
	}
	id := ticket.ID
	if !ticket.Ready {
		say(fmt.Sprintf("request %s waits for approval (%s); a person can give it with `berth approve %[1]s`", id, why))
	}
	ctx, cancel := context.WithTimeout(ctx, j.access.Config().Agents.ApprovalWait)
	defer cancel()
	answer, err := ticket.Wait(ctx)
	if err := j.refusal(ticket, answer, err, why, w); err != nil {
		return Consent{}, err
	}
	if !ticket.Ready { // or a model would read the first line above the output, and believe that nothing ran
		say(fmt.Sprintf("%s approved request %s, and the %s now %s", access.Title(answer.By), id, w.thing, w.runs))
	}
	return Consent{id, answer.By}, nil
}

// refusal words the end of a wait, which has failed with err or got an answer. It is nil for an approval that holds.
func (j *Judge) refusal(ticket *approval.Ticket, answer approval.Answer, err error, why string, w words) error {
	id := ticket.ID
	refused := func(how, format string, args ...any) error {
		return notGranted(id, how, session.ExitRefused, format, args...)
	}
	switch {
	case errors.Is(err, backend.ErrInterrupted):
		return withdraw(ticket)
	case err != nil:
		return refused(problem.Unanswered, "request %s has no answer yet (%s); it stays open until %s, so %s the same %s again once a person has approved it",
			id, why, ticket.Expires.Format(time.RFC3339), w.run, w.thing)
	case answer.How == approval.Granted && j.isVoid(ticket.Workspace, "", answer.By):
		return refused(approval.Revoked, "request %s was approved by %s, who may no longer do that; %s the %s again to ask anew", id, answer.By, w.run, w.thing)
	case answer.How == approval.Granted:
		return nil
	case answer.How == approval.Denied:
		return refused(answer.How, "%s denied request %s (%s)%s", access.Title(answer.By), id, why, j.advice(ticket, answer))
	case answer.How == approval.Taken:
		return refused(answer.How, "request %s was approved once, and a later, identical %s has used that; do not %s it again", id, w.thing, w.run)
	case answer.How == approval.Expired:
		return refused(answer.How, "request %s expired with no answer (agents.approval_expiry); %s the %s again to ask anew", id, w.run, w.thing)
	}
	return refused(answer.How, "request %s %s", id, answer.Why)
}

// advice ends the sentence about a denial.
func (j *Judge) advice(ticket *approval.Ticket, denial approval.Answer) string {
	if denial.Why == "" {
		return "; do the job another way, or talk to them"
	}
	return ", and says: " + j.secrets(ticket.Workspace).String(denial.Why)
}

func (j *Judge) secrets(workspace string) *redact.Set {
	return redact.New(j.access.Config().Workspace(workspace).Secrets)
}

// request is the question as people read it.
func (j *Judge) request(q Question) approval.Request {
	secrets := j.secrets(q.Record.Workspace)
	command := secrets.String(q.Text)
	if q.Args != nil {
		command = Quote(q.Args, secrets)
	}
	if slices.ContainsFunc(q.Shapes, func(shape string) bool { return secrets.String(shape) != shape }) {
		q.Shapes = nil
	}
	return approval.Request{
		Kind: approval.Approval, Workspace: q.Record.Workspace, User: q.User.Name, Program: q.Program, Session: q.Record.Session,
		Directory: asText(secrets.String(q.Dir)), Command: asText(command), Family: q.Family, Rule: q.Rule, Reason: q.reason(), Shapes: q.Shapes,
	}
}

func withdraw(ticket *approval.Ticket) error {
	ticket.Withdraw()
	return notGranted(ticket.ID, approval.Withdrawn, session.ExitInterrupted, "request %s is withdrawn", ticket.ID)
}

// asText spells out the bytes that JSON would replace unseen.
func asText(text string) string {
	if strings.ToValidUTF8(text, "") == text {
		return text
	}
	quoted := fmt.Sprintf("%q", text)
	return quoted[1 : len(quoted)-1]
}

// AsRefused completes the journal's entry of a command that Block or Ask did not let run.
func AsRefused(entry journal.Entry, refusal error) journal.Entry {
	entry.Reason = session.Refused
	if held, ok := errors.AsType[*problem.Error](refusal); ok && held.Request != "" {
		entry.Reason, entry.Approval = held.Answer, held.Request
	}
	return entry
}

// StillWaits reports whether a journal's entry is of a command that got no answer in time.
func StillWaits(entry journal.Entry) bool { return entry.Reason == problem.Unanswered }

// WasRefused reports whether a journal's entry is of a command that a policy or a person did not let run.
func WasRefused(entry journal.Entry) bool {
	return slices.Contains([]string{session.Refused, approval.Denied, approval.Expired, approval.Withdrawn, approval.Taken}, entry.Reason)
}
