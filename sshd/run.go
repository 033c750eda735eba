package sshd

import (
	"bytes"

	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
	"github.com/berth-ssh/berth/sshd/internal/payload"
)

// run has the core run a request, and reports how it ended.
func (ch *channel) run(wanted workspace.Request) {
	interactive := wanted.Shell && wanted.Terminal != nil
	ch.connection.order.await()
	ch.console.Say(ch.connection.takeNotice())
	// Many clients ask to forward their agent every time, so a command that does not miss it hears nothing.
	if ch.agentRefusal != nil && interactive {
		ch.console.Say(prohibited(ch.agentRefusal))
	}
	outcome, err := ch.connection.login.Run(ch.ctx, wanted, ch.console)
	if err != nil {
		ch.refuse(err)
		return
	}
	if ch.agentRefusal != nil && !interactive && outcome.Exit != nil && *outcome.Exit != 0 {
		ch.console.Say(prohibited(ch.agentRefusal))
	}
	ch.conclude(outcome)
}

// declineInput asks the client to stop sending. Other clients than OpenSSH's may not take an unknown request well.
func (ch *channel) declineInput() {
	if bytes.HasPrefix(ch.conn.ClientVersion(), []byte(payload.OpenSSH)) {
		_, _ = ch.SendRequest("eow@openssh.com", false, nil)
	}
}

// present asks, since x/crypto ends a channel's input in the same way whether the client has finished or gone.
func (ch *channel) present() bool {
	_, err := ch.SendRequest("keepalive@openssh.com", true, nil)
	return err == nil
}

// refuse answers a request that started nothing.
func (ch *channel) refuse(err error) {
	ch.conclude(session.Exiting(problem.Code(err), err.Error()))
}

// conclude ends the channel. No other goroutine may still be writing to its output.
func (ch *channel) conclude(outcome session.Outcome) {
	ch.console.Say(outcome.Message)
	ch.console.Close()
	defer ch.connection.socket.cork()()
	if outcome.Signal != "" {
		_, _ = ch.SendRequest("exit-signal", false, payload.ExitSignal(outcome.Signal, outcome.CoreDumped))
	} else {
		_, _ = ch.SendRequest("exit-status", false, payload.ExitStatus(outcome.Code()))
	}
	// The end of output comes last. A client that has also ended its input answers it
	// by closing the channel, and x/crypto confirms that at once: a later status would be lost.
	_ = ch.CloseWrite()
	_ = ch.Close()
}
