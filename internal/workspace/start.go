package workspace

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"syscall"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/policy"
)

// maxCommand is the longest single argument that Linux passes to a program.
const maxCommand = 131071

// Request asks for a session in the caller's workspace.
type Request struct {
	// Shell asks for a login shell, and SFTP for the file server. Otherwise the shell runs Command.
	Shell, SFTP bool
	Command     string
	// Env is what the door has accepted. It goes over the configured variables.
	Env      map[string]string
	Terminal *container.Terminal

	forced bool
}

// force puts the key's forced command in the place of a request. As in OpenSSH,
// the command finds what was asked for in SSH_ORIGINAL_COMMAND, and "internal-sftp" means SFTP.
func (c *Caller) force(request Request) Request {
	const internalSFTP = "internal-sftp"
	command := c.restrictions.Command
	if command == nil || request.forced {
		return request
	}
	forced := Request{Command: *command, SFTP: *command == internalSFTP, Env: map[string]string{}, Terminal: request.Terminal, forced: true}
	maps.Copy(forced.Env, request.Env)
	if request.SFTP {
		request.Command = internalSFTP
	}
	if !request.Shell {
		forced.Env["SSH_ORIGINAL_COMMAND"] = request.Command
	}
	return forced
}

// Start is the one way to a process in a workspace. The caller must Deliver the session's output.
func (c *Caller) Start(request Request) (*session.Session, error) {
	user, err := c.user()
	if err != nil {
		return nil, err
	}
	request = c.force(request)
	open := c.record("session.open", user)
	switch {
	case request.SFTP:
		open.Kind, request.Command, request.Terminal = session.SFTP, "", nil
	case request.Terminal == nil:
		open.Kind = session.Command
	case c.restrictions.NoPTY:
		return nil, refused("this key may not have a terminal; connect with ssh -T")
	default:
		open.Kind = session.Terminal
	}
	if !request.Shell && !request.SFTP {
		open.CommandHash = c.core.commandHash(request.Command)
	}
	if err := c.core.judge(user, request, open); err != nil {
		return nil, err
	}

	w, err := c.core.enter(c.workspace, user)
	if err != nil {
		return nil, err
	}
	e, err := c.launch(w, user, request, open)
	w.transition.Unlock()
	if err != nil {
		return nil, err
	}
	c.core.enforce(e) // a revocation during the start has not seen this session
	return e.Session, nil
}

func (c *Core) commandHash(command string) string {
	mac := hmac.New(sha256.New, c.commandKey)
	mac.Write([]byte(command))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// judge applies the user's policy, and records a refusal.
func (c *Core) judge(user identity.User, request Request, record audit.Record) error {
	rules, err := policy.Named(user.PolicyName())
	if err != nil {
		return refused("%v; ask an operator to change the policy of %s", err, user.Name)
	}
	var decision policy.Decision
	switch {
	case request.SFTP: // both policies allow file transfer
		return nil
	case request.Shell:
		decision = rules.CheckShell()
	default:
		decision = rules.Check(request.Command)
	}
	if decision.Verdict == policy.Allow {
		return nil
	}
	record.Event, record.Family, record.Rule, record.Reason = "policy.refused", decision.Family, decision.Rule, string(decision.Verdict)
	_ = c.trail.Append(record, audit.Routine) // the refusal stands with or without its record

	switch {
	case len(request.Command) > maxCommand:
		return refused("blocked (%s): the command has %d bytes, and a shell takes at most %d; send it as a file, and run that",
			decision.Family, len(request.Command), maxCommand)
	case decision.Verdict == policy.Block:
		return refused("blocked (%s): %s; do the job another way, and try a command first with `berth policy check -- COMMAND`",
			decision.Family, decision.Reason)
	case request.Shell:
		return refused("refused (%s): %s; send each command on its own, as in `ssh HOST COMMAND`", decision.Family, decision.Reason)
	case decision.Family == "unclassifiable":
		return refused("refused (%s): %s; spell the command out, or ask a person to run it", decision.Family, decision.Reason)
	}
	return refused("refused (%s): %s; ask a person to run it", decision.Family, decision.Reason)
}

// launch records the open and starts the process. w's transition lock is held.
func (c *Caller) launch(w *workspace, user identity.User, request Request, open audit.Record) (*entry, error) {
	core := c.core
	r, err := core.hold(w, user)
	if err != nil {
		return nil, err
	}
	open.Session = session.NewID()
	if err := core.trail.Append(open, priority(user)); err != nil {
		core.release(w, r)
		return nil, core.fault("record the session in the audit trail", w.name, err)
	}
	record := func(outcome session.Outcome) {
		closing := open.Closing(outcome.Reason)
		closing.Exit, closing.Signal, closing.By = outcome.Exit, outcome.Signal, outcome.By
		core.owe(closing)
		core.release(w, r)
	}

	env := core.Config().Workspace(w.name).Env
	maps.Copy(env, user.Env)
	maps.Copy(env, request.Env)
	process, err := r.box.Start(container.Command{
		ID: open.Session, Shell: user.Shell, Login: request.Shell, SFTP: request.SFTP, Text: request.Command,
		Env: env, Terminal: request.Terminal,
	})
	if err != nil {
		record(session.Outcome{Cause: session.Cause{Reason: session.StartFailed}})
		return nil, core.startError("start the session", w.name, err)
	}
	info := session.Info{ID: open.Session, Workspace: w.name, User: user.Name, Kind: open.Kind, Started: time.Now()}
	e := &entry{Session: session.New(info, process, record), opener: c, run: r}
	core.track(e)
	return e, nil
}

func (c *Core) startError(action, workspace string, err error) error {
	var limit *container.LimitError
	switch {
	case errors.As(err, &limit):
		return failed("%s is at %v; %s", workspace, limit, session.Remedy(limit))
	case errors.Is(err, syscall.E2BIG):
		return failed("the command and its variables are too long for the kernel; send less")
	case errors.Is(err, container.ErrStopped):
		return failed("%v", session.ContainerLost(workspace))
	}
	return c.fault(action, workspace, err)
}
