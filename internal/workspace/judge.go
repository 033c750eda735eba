package workspace

import (
	"context"
	"time"

	"github.com/berth-ssh/berth/internal/activity"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/lifecycle"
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
		if p.SFTP && rules.SFTP() != "block" && (rules.SFTP() == "allow" || !p.changesFiles) {
			p.readOnly = rules.SFTP() == "read-only"
			return nil
		}
		q := c.question(ctx, p, rules, con)
		if q.Liftable && !approved {
			q.NotLifted, err = c.lift(ctx, q, p, con)
			if err != nil || q.NotLifted == nil {
				return err
			}
		}
		switch {
		case q.Verdict == policy.Allow, q.Verdict == policy.Ask && approved:
			return nil
		case q.Verdict == policy.Ask:
			var consent judge.Consent
			consent, err = c.ask(ctx, q, p.Patience, con)
			p.open.Request, p.open.Approver = consent.Request, consent.Approver
		default:
			err = c.core.judge.Block(q)
		}
		if err != nil {
			c.journalRefusal(p, err)
			c.countRefusal(p.user, err)
			return err
		}
		p.asked, p.approved = true, q.Seen
		p.user, err = c.User()
		if err != nil {
			return err
		}
	}
}

func (c *Caller) question(ctx context.Context, p *plan, rules *policy.Policy, con *console.Console) judge.Question {
	weigh := func(r policy.Request) judge.Question {
		r.Dir, r.Remembered = p.dir, c.core.judge.Remembered(p.user.Name, c.Workspace())
		return judge.Weigh(rules, r, c.core.Config().Workspace(c.Workspace()).Checkpoints)
	}
	var q judge.Question
	if p.info.Kind == session.SFTP {
		q.Decision = policy.Decision{Verdict: policy.Block, Family: "sftp", Rule: "sftp", Reason: "your policy allows no SFTP"}
		if rules.SFTP() == "read-only" {
			q.Reason = "your policy lets SFTP and the file tools only read"
		} else if p.fileTool {
			q.Reason += ", and so no file tools"
		}
	} else {
		q = weigh(policy.Request{Text: p.Command, Shell: p.Shell && p.Mode != Opened, Terminal: p.Shell && p.Mode == Opened})
	}
	if q.Verdict != policy.Allow {
		q = p.weighScript(ctx, q, con, weigh)
	}
	q.User, q.Record, q.Dir, q.Text = p.user, p.open, p.dir, p.text()
	return q
}

// lift lets a checkpoint take the place of a person's approval. If it cannot, it returns why not, and a person must be asked.
func (c *Caller) lift(ctx context.Context, q judge.Question, p *plan, con *console.Console) (whyNot, err error) {
	ctx = p.waitContext(ctx, con)
	lease, err := c.acquire(ctx, lifecycle.Errand, con)
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	if whyNot := c.core.timeline.Of(lease.Run).Cover(ctx, p.author(), q.Reach, sayTo(con)); whyNot != nil {
		return whyNot, context.Cause(ctx)
	}
	p.lifted, q.Record.Session = true, p.info.ID
	return nil, c.core.judge.Lift(q)
}

func (c *Caller) countRefusal(user identity.User, refusal error) {
	if user.Role == identity.Agent && !problem.IsOpen(refusal) {
		who := activity.Who{Workspace: c.Workspace(), User: user.Name}
		c.core.timeline.Count(who, c.core.lifecycle.Find(c.Workspace()) != nil, activity.Counts{Refused: 1})
	}
}

// sayTo returns nil if con is.
func sayTo(con *console.Console) func(string) {
	if con == nil {
		return nil
	}
	return con.Say
}

// ask waits for a person while the client does, who may withdraw the request with Ctrl-C.
func (c *Caller) ask(ctx context.Context, q judge.Question, patience *time.Duration, con *console.Console) (judge.Consent, error) {
	if patience != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, *patience)
		defer cancel()
	}
	if con == nil {
		return c.core.judge.Ask(ctx, q, func(string) {})
	}
	ctx, stop := con.Interruptible(ctx)
	defer stop()
	return c.core.judge.Ask(ctx, q, con.Say)
}
