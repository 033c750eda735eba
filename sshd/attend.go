package sshd

import (
	"bytes"
	"errors"
	"io"

	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
	"github.com/berth-ssh/berth/sshd/internal/payload"
)

const copyBuffer = 32 << 10 // one packet

// attend moves a session's bytes, and reports how it ended.
func (ch *channel) attend(interactive bool) {
	ch.spawn(ch.forwardInput)
	ch.say(ch.connection.takeNotice())
	// Many clients ask to forward their agent every time, so a command that does not miss it hears nothing.
	if ch.agentRefusal != nil && interactive {
		ch.say(prohibited(ch.agentRefusal))
	}
	ch.session.Deliver(ch, ch.Stderr())
	<-ch.session.Done()

	outcome, _ := ch.session.Outcome()
	if outcome.Message != "" && ch.terminal != nil {
		_, _ = io.WriteString(ch.Stderr(), "\r\n") // the cursor may be anywhere
	}
	if ch.agentRefusal != nil && !interactive && outcome.Exit != nil && *outcome.Exit != 0 {
		ch.say(prohibited(ch.agentRefusal))
	}
	ch.conclude(outcome)
}

// say writes a line of berth's own, unless it is empty.
func (ch *channel) say(message string) {
	if message != "" {
		_, _ = io.WriteString(ch.lines(ch.Stderr()), "berth: "+message+"\n")
	}
}

func (ch *channel) forwardInput() {
	defer ch.session.CloseInput()
	buffer := make([]byte, copyBuffer)
	for wanted := true; ; {
		n, err := ch.input.Read(buffer)
		if n > 0 && wanted {
			if _, err := ch.session.Write(buffer[:n]); err != nil {
				wanted = false
				ch.declineInput()
			}
		}
		if err != nil {
			return
		}
	}
}

// declineInput asks the client to stop sending. Other clients than OpenSSH's may not take an unknown request well.
func (ch *channel) declineInput() {
	if bytes.HasPrefix(ch.conn.ClientVersion(), []byte("SSH-2.0-OpenSSH")) {
		_, _ = ch.SendRequest("eow@openssh.com", false, nil)
	}
}

// refuse answers a request that started nothing.
func (ch *channel) refuse(err error) {
	code := session.ExitFailed
	if refusal := new(workspace.Error); errors.As(err, &refusal) {
		code = refusal.Code
	}
	ch.conclude(session.Outcome{Cause: session.Cause{Message: err.Error()}, Exit: &code})
}

// conclude ends the channel. No other goroutine may still be writing to it.
func (ch *channel) conclude(outcome session.Outcome) {
	ch.say(outcome.Message)
	switch {
	case outcome.Signal != "":
		_, _ = ch.SendRequest("exit-signal", false, payload.ExitSignal(outcome.Signal, outcome.CoreDumped))
	case outcome.Exit != nil:
		_, _ = ch.SendRequest("exit-status", false, payload.ExitStatus(*outcome.Exit))
	default:
		_, _ = ch.SendRequest("exit-status", false, payload.ExitStatus(session.ExitFailed))
	}
	// The end of output comes last. A client that has also ended its input answers it
	// by closing the channel, and x/crypto confirms that at once: a later status would be lost.
	_ = ch.CloseWrite()
	_ = ch.Close()
}
