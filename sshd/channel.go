package sshd

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/workspace"
	"github.com/berth-ssh/berth/sshd/internal/backlog"
	"github.com/berth-ssh/berth/sshd/internal/payload"
)

// channel is one session channel (RFC 4254, section 6). The goroutine in serve owns its fields.
type channel struct {
	ssh.Channel
	connection *connection
	conn       *ssh.ServerConn
	input      *backlog.Input
	workers    sync.WaitGroup

	env      map[string]string
	envBytes int64
	// overLimit is why the environment was not taken whole. The session then does not start.
	overLimit error
	// agentRefusal is why the client's agent was not forwarded.
	agentRefusal error
	term         string
	terminal     *backend.Terminal

	// ctx ends with the channel or the login.
	ctx context.Context
	// console is set by a shell, exec or subsystem request.
	console *console.Console
}

func newChannel(c *connection, conn *ssh.ServerConn, accepted ssh.Channel) *channel {
	return &channel{Channel: accepted, connection: c, conn: conn, input: c.budget.Input(accepted), env: map[string]string{}}
}

// serve answers requests until the channel has closed, and then waits for its workers.
func (ch *channel) serve(requests <-chan *ssh.Request) {
	var closed context.CancelFunc
	ch.ctx = context.Background()
	if ch.connection.login != nil {
		ch.ctx = ch.connection.login.Context()
	}
	ch.ctx, closed = context.WithCancel(ch.ctx)
	defer func() {
		closed()
		ch.workers.Wait()
		ch.input.Close()
	}()
	for request := range requests {
		ch.handle(request)
	}
}

func (ch *channel) handle(request *ssh.Request) {
	defer ch.connection.contain()
	var ok bool
	var work func()
	switch request.Type {
	case "env":
		ok = ch.setEnv(request.Payload)
	case "pty-req":
		ok = ch.requestTerminal(request.Payload)
	case "window-change":
		ok = ch.resize(request.Payload)
	case "auth-agent-req@openssh.com":
		ok = ch.requestAgent()
	case "shell", "exec", "subsystem":
		work = ch.start(request)
		ok = work != nil
	case "signal":
		ok = ch.signal(request.Payload)
	case "break": // RFC 4335; a PTY has no line to break
		ok = ch.terminal != nil
	case "eow@openssh.com":
		ok = ch.refuseOutput()
	}
	// The reply must come before any output.
	_ = request.Reply(ok, nil)
	if work != nil {
		ch.spawn(work)
	}
}

func (ch *channel) spawn(work func()) {
	ch.workers.Go(func() {
		defer ch.connection.contain()
		work()
	})
}

// acceptsVariable allows what describes the client's locale and terminal, and nothing that changes what runs.
func acceptsVariable(name string) bool {
	return name == "LANG" || name == "LANGUAGE" || strings.HasPrefix(name, "LC_") ||
		name == "COLORTERM" || name == "NO_COLOR" || name == "GIT_PROTOCOL"
}

func (ch *channel) setEnv(data []byte) bool {
	name, value, err := payload.Env(data)
	if err != nil || ch.console != nil || !acceptsVariable(name) {
		return false
	}
	limits := ch.connection.config.Limits
	_, replaces := ch.env[name]
	ch.envBytes += int64(len(name) + len(value))
	switch {
	case !replaces && len(ch.env) >= limits.EnvVars:
		ch.overLimit = fmt.Errorf("the client sent more than %d variables (limits.env_vars); send fewer", limits.EnvVars)
	case ch.envBytes > limits.EnvBytes:
		ch.overLimit = fmt.Errorf("the client sent more than %d bytes of variables (limits.env_bytes); send less", limits.EnvBytes)
	default:
		ch.env[name] = value
		return true
	}
	return false
}

func (ch *channel) requestTerminal(data []byte) bool {
	term, terminal, err := payload.PTY(data)
	if err != nil || ch.console != nil || ch.terminal != nil {
		return false
	}
	if login := ch.connection.login; login != nil && !login.MayUseTerminal() {
		return false
	}
	ch.term, ch.terminal = term, &terminal
	return true
}

func (ch *channel) requestAgent() bool {
	c := ch.connection
	if ch.console != nil || c.login == nil {
		return false
	}
	ch.agentRefusal = c.forwardAgent(ch.conn)
	if ch.agentRefusal == nil {
		ch.env["SSH_AUTH_SOCK"] = workspace.AgentSocket(c.login.Connection())
	}
	return ch.agentRefusal == nil
}

// lendAgent returns nil unless the client's agent is forwarded.
func (ch *channel) lendAgent() func(to string) (release func(), err error) {
	if ch.env["SSH_AUTH_SOCK"] == "" {
		return nil
	}
	return func(to string) (func(), error) {
		return ch.connection.server.agents.serve(to, &agentServer{ch.connection, ch.conn})
	}
}

func (ch *channel) resize(data []byte) bool {
	size, err := payload.WindowChange(data)
	switch {
	case err != nil || ch.terminal == nil:
		return false
	case ch.console != nil:
		return ch.console.Resize(size)
	}
	ch.terminal.Size = size
	return true
}

func (ch *channel) signal(data []byte) bool {
	name, err := payload.Text(data)
	return err == nil && ch.console != nil && ch.console.Signal(name)
}

func (ch *channel) refuseOutput() bool {
	if ch.console != nil {
		ch.console.RefuseOutput()
	}
	return ch.console != nil
}

// start handles a shell, exec or subsystem request, and returns the work that follows the reply; nil refuses the request.
func (ch *channel) start(request *ssh.Request) func() {
	wanted := workspace.Request{Shell: request.Type == "shell", SFTP: request.Type == "subsystem", Env: ch.environment()}
	var err error
	if !wanted.Shell {
		wanted.Command, err = payload.Text(request.Payload)
	}
	if err != nil || ch.console != nil || wanted.SFTP && wanted.Command != "sftp" {
		return nil
	}
	c := ch.connection
	if c.login != nil {
		wanted = c.login.Requested(wanted)
	}
	ch.console = console.New(console.Streams{
		In: ch.input, Out: ch, Err: ch.Stderr(), Env: wanted.Env, Connected: c.ctx,
		Present: ch.present, Decline: ch.declineInput, Go: ch.spawn, LendAgent: ch.lendAgent(),
	}, ch.terminal)
	wanted.Terminal = ch.console.Terminal()
	if wanted.Terminal != nil {
		c.socket.prompt.Store(true)
	}
	if c.login == nil {
		return func() {
			ch.refuse(c.refusal)
			c.windDown()
		}
	}
	switch {
	case ch.overLimit != nil:
		return func() { ch.refuse(ch.overLimit) }
	case c.server.commands.Claims(wanted.Command):
		return func() { ch.conclude(c.server.commands.Run(ch.ctx, c.login.Caller, wanted.Command, ch.console)) }
	}
	return func() { ch.run(wanted) }
}

// environment is the client's variables, with those that OpenSSH sets.
func (ch *channel) environment() map[string]string {
	remote, remotePort, _ := net.SplitHostPort(ch.conn.RemoteAddr().String())
	local, localPort, _ := net.SplitHostPort(ch.conn.LocalAddr().String())
	ch.env["SSH_CLIENT"] = strings.Join([]string{remote, remotePort, localPort}, " ")
	ch.env["SSH_CONNECTION"] = strings.Join([]string{remote, remotePort, local, localPort}, " ")
	if ch.term != "" {
		ch.env["TERM"] = ch.term
	}
	return ch.env
}
