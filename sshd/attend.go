package sshd

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
	"github.com/berth-ssh/berth/sshd/internal/payload"
)

const (
	inputBuffer = 32 << 10 // one packet
	// exitLag is how long the end of output waits for the exit that usually
	// follows. Nothing can be written after it, not even why the session ended.
	exitLag = 250 * time.Millisecond
)

// attend moves a session's bytes, and reports how it ended.
func (ch *channel) attend() {
	ch.spawn(ch.forwardInput)
	ch.session.Deliver(ch, ch.Stderr())
	select {
	case <-ch.session.Done():
	case <-time.After(exitLag):
		_ = ch.CloseWrite()
		<-ch.session.Done()
		outcome, _ := ch.session.Outcome()
		ch.exit(outcome)
		return
	}
	outcome, _ := ch.session.Outcome()
	if outcome.Message != "" && ch.terminal != nil {
		_, _ = io.WriteString(ch.Stderr(), "\r\n") // the cursor may be anywhere
	}
	ch.conclude(outcome)
}

func (ch *channel) forwardInput() {
	defer ch.session.CloseInput()
	buffer := make([]byte, inputBuffer)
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
	if outcome.Message != "" {
		_, _ = io.WriteString(ch.lines(ch.Stderr()), "berth: "+outcome.Message+"\n")
	}
	_ = ch.CloseWrite()
	ch.exit(outcome)
}

func (ch *channel) exit(outcome session.Outcome) {
	switch {
	case outcome.Signal != "":
		_, _ = ch.SendRequest("exit-signal", false, payload.ExitSignal(outcome.Signal, outcome.CoreDumped))
	case outcome.Exit != nil:
		_, _ = ch.SendRequest("exit-status", false, payload.ExitStatus(*outcome.Exit))
	default:
		_, _ = ch.SendRequest("exit-status", false, payload.ExitStatus(session.ExitFailed))
	}
	_ = ch.Close()
}
