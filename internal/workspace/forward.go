package workspace

import (
	"errors"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/identity"
)

// Kinds of forward, as the audit trail has them.
const (
	localForward  = "local"
	remoteForward = "remote"
	agentForward  = "agent"
)

// Dial connects to an address inside the login's workspace. network is "tcp" or "unix".
func (l *Login) Dial(network, address string) (*container.Conn, error) {
	if !l.restrictions.MayOpen(network, address) {
		return nil, refused("this key may not forward there; an operator can add the address to its permitopen option")
	}
	box, err := l.forward(localForward)
	if err != nil {
		return nil, err
	}
	conn, err := box.Dial(network, address)
	return conn, l.socketError(err)
}

// Listen listens inside the login's workspace, until the listener is closed or the workspace stops.
func (l *Login) Listen(network, address string, handle func(*container.Listener, *container.Conn)) (*container.Listener, error) {
	if !l.restrictions.MayListen(network, address) {
		return nil, refused("this key may not listen there; an operator can add the address to its permitlisten option")
	}
	return l.listen(remoteForward, network, address, handle)
}

// AgentSocket is where ListenForAgent listens.
func (l *Login) AgentSocket() string { return "/tmp/ssh-agent." + l.connection }

// ListenForAgent is Listen for the client's SSH agent.
func (l *Login) ListenForAgent(handle func(*container.Listener, *container.Conn)) (*container.Listener, error) {
	return l.listen(agentForward, "unix", l.AgentSocket(), handle)
}

func (l *Login) listen(kind, network, address string, handle func(*container.Listener, *container.Conn)) (*container.Listener, error) {
	box, err := l.forward(kind)
	if err != nil {
		return nil, err
	}
	listener, err := box.Listen(network, address, handle)
	return listener, l.socketError(err)
}

// socketError leaves alone what went wrong inside, such as a refused connection.
func (l *Login) socketError(err error) error {
	if inside := new(container.SocketError); err == nil || errors.As(err, &inside) {
		return err
	}
	return l.core.startError("forward", l.workspace, err)
}

// mayForward returns the caller if they may use this kind of forward.
func (c *Caller) mayForward(kind string) (identity.User, error) {
	user, err := c.user()
	switch {
	case err != nil:
	case kind == agentForward && c.restrictions.NoAgent:
		err = refused("this key may not forward an agent; it needs the option agent-forwarding, or as a certificate permit-agent-forwarding")
	case kind == agentForward && !c.core.Config().Workspace(c.workspace).SSHAgent:
		err = refused("%s takes no forwarded agent, which all its users could use; an operator can set ssh_agent = true for it", c.workspace)
	case kind == agentForward:
	case c.restrictions.NoForwarding:
		err = refused("this key may not forward; it needs the option port-forwarding, or as a certificate permit-port-forwarding")
	case !user.MayForward():
		err = refused("%s may not forward; an operator can set forwarding = true for this user", user.Name)
	}
	return user, err
}

// forward authorizes and records a forward, and returns the running container.
func (l *Login) forward(kind string) (*container.Container, error) {
	user, err := l.mayForward(kind)
	if err != nil {
		return nil, err
	}
	w, err := l.core.prepare(l.ctx, l.workspace, user, nil)
	if err != nil {
		return nil, err
	}
	defer w.transition.Unlock()
	if err := l.countForward(kind, user); err != nil {
		return nil, err
	}
	if err := l.core.ensureRunning(w, user); err != nil {
		return nil, err
	}
	return w.run.box, nil
}

// countForward records a connection's first forward of each kind. An editor
// opens hundreds, so the others are only counted, for the one close.
func (l *Login) countForward(kind string, user identity.User) error {
	c := l.core
	c.mu.Lock()
	defer c.mu.Unlock()
	// Checked again under the lock, so that a revocation either refuses this forward or finds it.
	if _, err := l.mayForward(kind); err != nil {
		return err
	}
	if !c.logins[l] {
		return failed("the connection has ended")
	}
	if l.forwards[kind] == 0 {
		if err := c.trail.Append(l.forwardRecord(kind), priority(user)); err != nil {
			return c.fault("record the forward in the audit trail", l.workspace, err)
		}
	}
	l.forwards[kind]++
	if kind != agentForward {
		l.keepAwake(true)
	}
	return nil
}

func (l *Login) forwardRecord(kind string) audit.Record {
	r := l.opened
	r.Event, r.Kind = "forward.open", kind
	return r
}

// forwarded reports whether the login has forwarded a port. The core's mutex is held.
func (l *Login) forwarded() bool { return l.forwards[localForward]+l.forwards[remoteForward] > 0 }

// keepAwake says whether the login counts as activity in its workspace. That is
// so from its first forward to its end, since an `ssh -L` is silent between
// uses. It is also so until its first session, since `ssh -N -L` is silent from
// the start. The core's mutex is held.
func (l *Login) keepAwake(awake bool) {
	c := l.core
	if l.awake == awake {
		return
	}
	if l.awake = awake; awake {
		c.awake[l.workspace]++
	} else if c.awake[l.workspace]--; c.awake[l.workspace] == 0 {
		delete(c.awake, l.workspace)
	}
	if w := c.workspaces[l.workspace]; w != nil && w.run != nil {
		if l.forwarded() {
			w.run.idleSince = time.Now()
		}
		c.schedule(w)
	}
}

// closeForwards ends the login's part in the workspace's activity and the trail. The core's mutex is held.
func (l *Login) closeForwards(reason string) {
	l.keepAwake(false)
	for kind, count := range l.forwards {
		closing := l.forwardRecord(kind).Closing(reason)
		closing.Count = count
		l.core.owe(closing)
	}
}
