package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/state"
)

// input is what a command on the host passes on to the daemon.
type input int

const (
	noInput input = iota
	// streamed is standard input and Ctrl-C.
	streamed
	// keyed is the same, from a terminal in raw mode if standard input is one.
	keyed
)

// forward has the daemon run a command line, and passes on what it prints.
func (in *invocation) forward(args []string, stdin string) error {
	return in.relay(adminRequest{Args: args, Stdin: stdin}, noInput)
}

func (in *invocation) relay(request adminRequest, kind input) error {
	dir, err := config.StateDir(in.source)
	if err != nil {
		return err
	}
	conn, err := state.DialAdmin(dir)
	if err != nil {
		return err
	}
	defer conn.Close()
	request.Live = kind != noInput
	if kind == keyed && in.atTerminal() {
		fd := int(in.stdin.(*os.File).Fd())
		cooked, err := term.MakeRaw(fd)
		if err != nil {
			return err
		}
		defer term.Restore(fd, cooked) //nolint:errcheck // the terminal has gone
		request.Size = in.terminalSize()
	}
	daemon := &sender{encoder: json.NewEncoder(conn)}
	if err := daemon.send(request); err != nil {
		return fmt.Errorf("send the command to the daemon: %w", err)
	}
	if request.Live { // these end with the process
		go in.sendInput(daemon)
		go in.sendSignals(daemon, request.Size != nil)
	}
	for replies := json.NewDecoder(conn); ; {
		var reply adminReply
		if replies.Decode(&reply) != nil {
			return errors.New("the daemon went away before it answered; look at its log")
		}
		if reply.Exit != nil {
			return exitCode(*reply.Exit)
		}
		to, text := in.stdout, reply.Stdout
		if reply.Stderr != nil {
			to, text = in.stderr, reply.Stderr
		}
		if _, err := to.Write(text); err != nil {
			return err
		}
	}
}

func (in *invocation) terminalSize() *backend.Size {
	cols, rows, _ := term.GetSize(int(in.stdin.(*os.File).Fd()))
	return &backend.Size{Rows: uint16(rows), Cols: uint16(cols)}
}

func (in *invocation) sendInput(daemon *sender) {
	_, _ = io.Copy(writerFunc(func(p []byte) error { return daemon.send(adminEvent{Stdin: p}) }), in.stdin)
	_ = daemon.send(adminEvent{EOF: true})
}

// sendSignals passes on the first Ctrl-C. A second ends this process, whatever the daemon does.
func (in *invocation) sendSignals(daemon *sender, onTerminal bool) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGWINCH)
	for received := range signals {
		if received == syscall.SIGINT {
			signal.Reset(syscall.SIGINT)
			_ = daemon.send(adminEvent{Signal: "INT"})
		} else if onTerminal {
			_ = daemon.send(adminEvent{Size: in.terminalSize()})
		}
	}
}
