package control

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

// onSession is for a command whose first argument is a session's ID.
func (in *invocation) onSession(kind input, run func(c *cobra.Command, h *workspace.Handle, args []string) error) runner {
	return in.live(kind, func(c *cobra.Command, args []string) error {
		h, err := in.caller.Session(args[0])
		if err != nil {
			return err
		}
		return run(c, h, args[1:])
	})
}

func (in *invocation) attachCommand() *cobra.Command {
	var readOnly bool
	c := &cobra.Command{
		Use: "attach ID [--read-only]", Short: "Join a terminal", Args: exactly(1),
		Long: "Join a terminal: see its kept output and its screen, and type in it. " + session.DetachKeyName +
			" detaches, and the terminal goes on.\nOver SSH, give ssh -t.",
		Example: `  ssh -t shop@berth berth attach k3v7q2m4xa
  sudo berth attach k3v7q2m4xa --read-only`,
		RunE: in.onSession(keyed, func(c *cobra.Command, h *workspace.Handle, _ []string) error {
			outcome, err := h.Attach(c.Context(), in.console, readOnly, nil)
			if in.console.Terminal() != nil && (errors.Is(err, session.ErrDetached) || outcome.Message != "") {
				fmt.Fprintln(in.stderr) // the cursor may be anywhere
			}
			if errors.Is(err, session.ErrDetached) {
				return ending(session.Exiting(0, "detached from "+h.ID))
			}
			if err != nil {
				return err
			}
			return ending(outcome)
		}),
	}
	c.Flags().BoolVar(&readOnly, "read-only", false, "only look: send no keys, size or signals")
	return c
}

func (in *invocation) writeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "write ID", Short: "Type standard input into a terminal, as one write", Args: exactly(1),
		Example: `  echo 'make test' | ssh shop@berth berth write k3v7q2m4xa
  printf '\003' | ssh shop@berth berth write k3v7q2m4xa    Ctrl-C`,
		RunE: in.onSession(streamed, func(c *cobra.Command, h *workspace.Handle, _ []string) error {
			keys, err := in.readAll(c, workspace.MaxWrite+1)
			if err != nil {
				return err
			}
			return h.Write(c.Context(), keys)
		}),
	}
}

// readAll returns the input up to a limit. What a client had sent when it was cut off or interrupted is no input.
func (in *invocation) readAll(c *cobra.Command, limit int64) (data []byte, err error) {
	done := make(chan struct{})
	var read []byte
	var readErr error
	in.console.Go(func() {
		defer close(done)
		read, readErr = io.ReadAll(io.LimitReader(in.stdin, limit))
		if present := in.console.Present; readErr == nil && present != nil && !present() {
			readErr = io.ErrUnexpectedEOF
		}
	})
	select {
	case <-done:
	case <-c.Context().Done():
	}
	if err := c.Context().Err(); err != nil {
		return nil, err
	}
	return read, readErr
}

func (in *invocation) signalCommand() *cobra.Command {
	return &cobra.Command{
		Use: "signal ID NAME", Short: "Signal a session", Args: exactly(2),
		Long:    "Signal what runs in a terminal's foreground, or the process group of a command or task.",
		Example: "  ssh shop@berth berth signal k3v7q2m4xa INT",
		RunE:    in.onSession(noInput, func(_ *cobra.Command, h *workspace.Handle, args []string) error { return h.Signal(args[0]) }),
	}
}

func (in *invocation) resizeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "resize ID ROWS COLS", Short: "Set a terminal's size", Args: exactly(3),
		Example: "  ssh shop@berth berth resize k3v7q2m4xa 50 132",
		RunE: in.onSession(noInput, func(_ *cobra.Command, h *workspace.Handle, args []string) error {
			var size [2]uint16
			for i, arg := range args {
				n, err := strconv.ParseUint(arg, 10, 16)
				if err != nil || n == 0 {
					return fmt.Errorf("%.20q is not a number from 1 to 65535", arg)
				}
				size[i] = uint16(n)
			}
			return h.Resize(backend.Size{Rows: size[0], Cols: size[1]})
		}),
	}
}
