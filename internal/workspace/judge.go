package workspace

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/gate"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/policy"
)

func (c *Core) commandHash(command string) string {
	mac := hmac.New(sha256.New, c.commandKey)
	mac.Write([]byte(command))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// Policy returns a policy of the current configuration.
func (c *Caller) Policy(name string) (*policy.Policy, error) {
	if _, err := c.user(); err != nil {
		return nil, err
	}
	return c.core.Config().Policies.Named(name)
}

// judge applies the user's policy to a request, and holds it for a person if that asks.
// It gives e the passes of an approval, and says whether SFTP may only read.
func (c *Caller) judge(ctx context.Context, p *plan, e *entry, con *console.Console) (readOnly bool, err error) {
	core := c.core
	for approved := false; ; approved = true {
		rules, err := c.Policy(p.user.PolicyName())
		if err != nil {
			return false, refused("%v; ask an operator to change the policy of %s", err, p.user.Name)
		}
		if p.SFTP && rules.SFTP() != "block" {
			return rules.SFTP() == "read-only", nil
		}
		q := c.question(p, e, rules)
		// The policy may have changed while a person thought it over, so it is asked twice.
		if q.Verdict == policy.Allow || q.Verdict == policy.Ask && approved {
			return false, nil
		}
		if q.Verdict == policy.Block {
			err = core.block(q)
		} else {
			err = core.holdFor(ctx, q, p.Patience, con)
		}
		if err != nil {
			core.journalRefusal(p, err)
			return false, err
		}
		e.passes.Add("", q.Seen...)
		if p.user, err = c.user(); err != nil {
			return false, err
		}
	}
}

func (c *Caller) question(p *plan, e *entry, rules *policy.Policy) question {
	q := question{user: p.user, record: e.open, dir: p.dir, text: p.text()}
	if p.SFTP {
		q.Decision = policy.Decision{Verdict: policy.Block, Family: "sftp", Rule: "sftp", Reason: "your policy allows no SFTP"}
		return q
	}
	q.Ruling = rules.Judge(policy.Request{
		Text: p.Command, Shell: p.Shell && p.Mode != Opened, Terminal: p.Shell && p.Mode == Opened, Dir: p.dir,
		Remembered: c.core.inbox.Remembered(p.user.Name, c.workspace),
	})
	return q
}

// question is a command with its policy's ruling.
type question struct {
	policy.Ruling
	user identity.User
	// program is the agent's program under whose policy it came, if any.
	program   string
	record    audit.Record
	dir, text string
	// args are those of a program at the gate, which text quotes.
	args []string
}

// redacted is the text for people to read. Quoting can change how a secret is spelled, so it comes second.
func (q question) redacted(secrets *redact.Set) string {
	if q.args == nil {
		return secrets.String(q.text)
	}
	args := slices.Clone(q.args)
	for i, arg := range args {
		args[i] = secrets.String(arg)
	}
	return gate.Text(args)
}

// block records a refusal, and explains it.
func (c *Core) block(q question) error {
	r := q.record
	r.Event, r.Family, r.Rule, r.Reason = "policy.refused", q.Family, q.Rule, string(q.Verdict)
	_ = c.trail.Append(r, audit.Routine) // the refusal stands with or without its record
	return q.blocked()
}

func (q question) blocked() error {
	switch {
	case len(q.text) > maxCommand && q.record.Session == "":
		return refused("blocked (%s): the command has %d bytes, and a shell takes at most %d; send it as a file, and run that",
			q.Family, len(q.text), maxCommand)
	case q.record.Kind == session.SFTP:
		return refused("blocked (%s): %s; ask an operator to change its `sftp` key", q.Family, q.Reason)
	}
	return refused("blocked (%s): %s; do the job another way, and try a command first with `berth policy check -- COMMAND`",
		q.Family, q.Reason)
}

// holdFor waits for a person while a client does, who may withdraw the request with Ctrl-C.
func (c *Core) holdFor(ctx context.Context, q question, patience *time.Duration, con *console.Console) error {
	if patience != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, *patience)
		defer cancel()
	}
	if con == nil {
		return c.ask(ctx, q, func(string) {})
	}
	ctx, stop := con.Interruptible(ctx)
	defer stop()
	return c.ask(ctx, q, con.Say)
}

// journalRefusal notes a request that started nothing.
func (c *Core) journalRefusal(p *plan, refusal error) {
	settings := c.Config().Workspace(p.info.Workspace)
	if !settings.Journal {
		return
	}
	w, err := c.enter(p.info.Workspace, p.user)
	if err != nil {
		return
	}
	defer w.transition.Unlock()
	c.reviewDeletion(w) // in case this has made it
	c.addToJournal(w, asRefused(p.journaled(redact.New(settings.Secrets)).Entry, refusal))
}

func asRefused(entry journal.Entry, refusal error) journal.Entry {
	entry.Reason = session.Refused
	if held, ok := refusal.(*Error); ok && held.Request != "" { //nolint:errorlint // never wrapped
		entry.Reason, entry.Approval = held.how, held.Request
	}
	return entry
}

func (q question) why() string { return fmt.Sprintf("%s: %s", q.Family, q.Reason) }
