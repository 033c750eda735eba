package workspace

import (
	"context"

	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/policy"
)

// judge applies the user's policy to a request, and holds it for a person if that asks.
func (c *Caller) judge(ctx context.Context, p *plan, con *console.Console) error {
	// The policy may change while a person thinks it over, so it is asked again after an approval.
	for approved := false; ; approved = true {
		rules, err := c.Policy(p.user.PolicyName())
		if err != nil {
			return problem.Refused("%v; ask an operator to change the policy of %s", err, p.user.Name)
		}
		if p.SFTP && rules.SFTP() != "block" {
			p.readOnly = rules.SFTP() == "read-only"
			return nil
		}
		q := c.question(p, rules)
		switch {
		case q.Verdict == policy.Allow, q.Verdict == policy.Ask && approved:
			return nil
		case q.Verdict == policy.Ask:
			err = c.ask(ctx, q, p, con)
		default:
			err = c.core.judge.Block(q)
		}
		if err != nil {
			c.journalRefusal(p, err)
			return err
		}
		p.approved = q.Seen
		p.user, err = c.User()
		if err != nil {
			return err
		}
	}
}

func (c *Caller) question(p *plan, rules *policy.Policy) judge.Question {
	q := judge.Question{User: p.user, Record: p.open, Dir: p.dir, Text: p.text()}
	if p.info.Kind == session.SFTP {
		q.Decision = policy.Decision{Verdict: policy.Block, Family: "sftp", Rule: "sftp", Reason: "your policy allows no SFTP"}
		return q
	}
	q.Ruling = rules.Judge(policy.Request{
		Text: p.Command, Shell: p.Shell && p.Mode != Opened, Terminal: p.Shell && p.Mode == Opened, Dir: p.dir,
		Remembered: c.core.judge.Remembered(p.user.Name, c.Workspace()),
	})
	return q
}

// ask waits for a person while the client does, who may withdraw the request with Ctrl-C.
func (c *Caller) ask(ctx context.Context, q judge.Question, p *plan, con *console.Console) error {
	if p.Patience != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, *p.Patience)
		defer cancel()
	}
	if con == nil {
		return c.core.judge.Ask(ctx, q, func(string) {})
	}
	ctx, stop := con.Interruptible(ctx)
	defer stop()
	return c.core.judge.Ask(ctx, q, con.Say)
}
