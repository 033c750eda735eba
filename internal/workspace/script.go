package workspace

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/policy"
)

// A script is read before its shell starts, up to these limits. The gate alone judges the rest.
const (
	maxScript      = 100 << 10
	scriptPatience = time.Second
)

// script is the input of a command such as `bash -s`, as far as it has come.
type script struct {
	text  string
	whole bool
}

// shown is a command with its script, as people read it.
func (s *script) shown(command string) string {
	if s == nil || !s.whole {
		return command
	}
	delimiter := "EOF"
	for lines := strings.Split(s.text, "\n"); slices.Contains(lines, delimiter); {
		delimiter += "_"
	}
	return command + " <<'" + delimiter + "'\n" + strings.TrimSuffix(s.text, "\n") + "\n" + delimiter
}

// weighScript is for a command to which its policy objects. If that is because a shell in it reads the client's
// input, it reads the input into p, and returns the question about that in the place of q.
func (p *plan) weighScript(ctx context.Context, q judge.Question, con *console.Console, weigh func(policy.Request) judge.Question) judge.Question {
	if con == nil || p.Mode != Attended || p.info.Kind != session.Command || p.Shell {
		return q
	}
	command := weigh(policy.Request{Text: p.Command, NoInput: true})
	if command.Decision == q.Decision {
		return q
	}
	if p.script == nil {
		text, whole := con.Peek(ctx, maxScript, scriptPatience)
		p.script = &script{string(text), whole}
	}
	// The gate lifts what can be undone, with the real arguments.
	switch lines := weigh(policy.Request{Args: []string{"bash", "-c", p.script.text}}); {
	case lines.Verdict == policy.Block:
		return lines
	case !p.script.whole && weigh(policy.Request{Terminal: true}).Verdict != policy.Allow: // it is as open as a terminal
		return q
	case p.script.whole && lines.Verdict == policy.Ask && !lines.Liftable && command.Verdict != policy.Block:
		lines.Seen = append(lines.Seen, command.Seen...)
		return lines
	}
	return command
}
