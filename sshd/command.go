package sshd

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/berth-ssh/berth/internal/session"
)

// startCommand returns the work of answering one of berth's own commands.
func (ch *channel) startCommand(line string) func() {
	login := ch.connection.login
	ctx, interrupt := context.WithCancel(login.Context())
	ch.interrupt = interrupt
	return func() {
		defer interrupt()
		var stdin io.Reader = ch.input
		if ch.terminal != nil {
			entered := make(chan []byte, 1)
			stdin = &keyboard{entered: entered, interrupted: ctx.Done()}
			ch.spawn(func() { ch.readKeys(entered, interrupt) })
		}
		code := ch.connection.server.commands.Run(ctx, &login.Caller, line, stdin, ch.lines(ch), ch.lines(ch.Stderr()))
		outcome := session.Outcome{Exit: &code}
		if cause := new(session.Cause); errors.As(context.Cause(ctx), &cause) && code != 0 {
			outcome = session.Outcome{Cause: *cause}
		}
		ch.conclude(outcome)
	}
}

// readKeys stands in for the line discipline that a command has no PTY for:
// Ctrl-C interrupts, and Ctrl-D hands over what was typed.
func (ch *channel) readKeys(entered chan<- []byte, interrupt func()) {
	const ctrlC, ctrlD, maxTyped = 3, 4, 64 << 10
	var typed []byte
	keys := make([]byte, 256)
	for {
		n, err := ch.input.Read(keys)
		if bytes.IndexByte(keys[:n], ctrlC) >= 0 {
			interrupt()
			return
		}
		if entered != nil {
			text, _, found := bytes.Cut(keys[:n], []byte{ctrlD})
			if typed = append(typed, text...); found || err != nil || len(typed) > maxTyped {
				entered <- typed
				entered = nil
			}
		}
		if err != nil {
			return
		}
	}
}

// keyboard is a command's input on a terminal.
type keyboard struct {
	entered     <-chan []byte
	interrupted <-chan struct{}
	typed       io.Reader
}

func (k *keyboard) Read(p []byte) (int, error) {
	if k.typed == nil {
		select {
		case text := <-k.entered:
			k.typed = bytes.NewReader(text)
		case <-k.interrupted:
			return 0, context.Canceled
		}
	}
	return k.typed.Read(p)
}

// lines adapts berth's own text to the client's terminal, which is in raw mode.
func (ch *channel) lines(w io.Writer) io.Writer {
	if ch.terminal == nil {
		return w
	}
	return carriageReturns{w}
}

type carriageReturns struct{ io.Writer }

func (c carriageReturns) Write(text []byte) (int, error) {
	if _, err := c.Writer.Write(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))); err != nil {
		return 0, err
	}
	return len(text), nil
}
