// Package control is berth's one tree of commands. It runs in the process on the
// host, and in the daemon for admin.sock, for SSH and for a process in a workspace.
// On the host, a command that needs the daemon is sent there and parsed again.
package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

const (
	exitError       = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// Commands is what the tree needs from the program.
type Commands struct {
	Version string
	// Serve runs the daemon until it is told to stop.
	Serve func(source config.Source, stdout, stderr io.Writer) error
	// MCP serves that protocol until in ends.
	MCP func(ctx context.Context, caller *workspace.Caller, workdir, version string, in io.Reader, out io.Writer) error
	// WebLink returns a one-time link to the dashboard. It is nil while that is off.
	WebLink func(*workspace.Caller) (string, error)
	// PreviewURL returns the link to a preview, or why there can be none. It is nil while the dashboard is off.
	PreviewURL func(id string) (string, error)
}

// invocation is one run of one command.
type invocation struct {
	Commands
	args           []string
	stdin          io.Reader
	stdout, stderr io.Writer
	// caller and console are nil in the process on the host.
	caller  *workspace.Caller
	console *console.Console

	source    config.Source
	workspace string
	json      bool
	// ran tells a command's own error from one in its use.
	ran bool
}

// Main runs a command line on the host, and returns its exit code.
func (c Commands) Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return (&invocation{Commands: c, args: args, stdin: stdin, stdout: stdout, stderr: stderr}).execute(context.Background()).Code()
}

// Tree returns the host's commands, to make their manual of.
func (c Commands) Tree() *cobra.Command { return (&invocation{Commands: c}).tree() }

// run runs a command line in the daemon. The door says the outcome's message.
func (c Commands) run(ctx context.Context, caller *workspace.Caller, args []string, con *console.Console) session.Outcome {
	ctx, stop := con.Interruptible(ctx)
	defer stop()
	in := &invocation{
		Commands: c, caller: caller, console: con, args: args,
		stdin: con.Input(ctx), stdout: con.Lines(con.Out), stderr: con.Lines(con.Err),
	}
	return in.execute(ctx)
}

// ended ends a command with a session's outcome, or having said all there is to say.
type ended struct{ outcome session.Outcome }

func (e ended) Error() string { return fmt.Sprint("exit code ", e.outcome.Code()) }

func ending(outcome session.Outcome) error { return ended{outcome} }

func exitCode(code int) error { return ending(session.Exiting(code, "")) }

func (in *invocation) execute(ctx context.Context) session.Outcome {
	root := in.tree()
	root.SetArgs(append([]string{}, in.args...)) // nil would mean the daemon's own arguments
	root.SetIn(in.stdin)
	root.SetOut(in.stdout)
	root.SetErr(in.stderr)
	command, err := root.ExecuteContextC(ctx)

	var end ended
	var refusal *problem.Error
	var cause *session.Cause
	code := exitError
	switch {
	case err == nil:
		return session.Exiting(0, "")
	case errors.As(err, &end):
		return end.outcome
	case errors.As(context.Cause(ctx), &cause), errors.As(err, &cause):
		return session.Outcome{Cause: *cause}
	case errors.As(err, &refusal):
		code = refusal.Code
	case ctx.Err() != nil:
		return session.Exiting(exitInterrupted, "")
	case !in.ran:
		code, err = exitUsage, fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	}
	in.complain(err)
	return session.Exiting(code, "")
}

func (in *invocation) complain(err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(in.stderr, "berth:", printable(line))
	}
}

func (in *invocation) overSSH() bool { return in.caller != nil && !in.caller.OnHost() }

func onlyOnHost(what string) error {
	return problem.Refused("%s works only on the server's own machine; run it there", what)
}

func (in *invocation) commands() *cobra.Command {
	if in.caller != nil && in.caller.IsInside() {
		return in.insideTree()
	}
	root := group("berth", "An SSH server that hands out sandboxed workspace shells",
		`  berth serve                    start the server; it prints the line that connects
  berth workspace list           on the host
  ssh shop@berth berth list      over SSH, with your key's rights`,
		in.serveCommand(), in.versionCommand(), in.configCommand(), in.sshConfigCommand(), in.userCommand(), in.workspaceCommand(),
		in.listCommand(), in.openCommand(), in.runCommand(), in.attachCommand(), in.readCommand(), in.writeCommand(),
		in.waitCommand(), in.signalCommand(), in.resizeCommand(), in.closeCommand(),
		in.requestInputCommand(), in.inboxCommand(), in.approveCommand(), in.denyCommand(), in.answerCommand(),
		in.policyCommand(), in.historyCommand(), in.recordingCommand(), in.mcpCommand(), in.auditCommand(),
		in.checkpointCommand(), in.diffCommand(), in.undoCommand(), in.restoreCommand(), in.reportCommand())
	root.AddCommand(slices.Concat(in.imageCommands(), in.systemCommands(), in.networkCommands(), in.webCommands())...)
	root.AddCommand(in.credentialCommand(), in.templateCommand(), in.previewCommand())
	return root
}

func (in *invocation) tree() *cobra.Command {
	root := in.commands()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.DisableDefaultCmd = in.caller != nil
	root.Version = in.Version
	root.SetVersionTemplate("berth {{.Version}}\n")
	root.SetFlagErrorFunc(in.flagError)

	flags := root.PersistentFlags()
	flags.StringVar(&in.source.File, "config", "", "read the configuration from `FILE` (default $BERTH_CONFIG, else /etc/berth/berth.toml)")
	flags.StringVar(&in.source.StateDir, "state-dir", "", "use the state directory `DIR`")
	flags.StringVar(&in.workspace, "workspace", "", "act in, or look only at, the workspace `NAME`")
	flags.BoolVar(&in.json, "json", false, "print one JSON object per line")
	root.PersistentPreRunE = func(c *cobra.Command, _ []string) error {
		if in.caller != nil && c.Hidden { // shell completion, which writes its errors to the process's own stderr
			return onlyOnHost("completion")
		}
		for _, name := range []string{"config", "state-dir"} {
			if in.overSSH() && flags.Changed(name) {
				return onlyOnHost("--" + name)
			}
		}
		return nil
	}
	return root
}

// flagError blames a misspelt command, if there is one, and not the flags that were meant for it.
func (in *invocation) flagError(c *cobra.Command, err error) error {
	if !c.HasSubCommands() {
		return err
	}
	_, rest, _ := c.Root().Find(in.args)
	c.FParseErrWhitelist.UnknownFlags = true
	_ = c.ParseFlags(rest) // the words before a bad flag are enough
	if words := c.Flags().Args(); len(words) > 0 {
		return c.RunE(c, words)
	}
	return err
}

// group is a command that only holds others.
func group(name, short, example string, commands ...*cobra.Command) *cobra.Command {
	c := &cobra.Command{Use: name, Short: short, Example: example, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2}
	c.RunE = func(c *cobra.Command, args []string) error {
		if len(args) == 0 {
			return c.Help()
		}
		if similar := c.SuggestionsFor(args[0]); len(similar) > 0 {
			return fmt.Errorf("unknown command %.40q; the nearest is `%s %s`", args[0], c.CommandPath(), names.Nearest(args[0], similar))
		}
		return fmt.Errorf("unknown command %.40q", args[0])
	}
	c.AddCommand(commands...)
	return c
}

// exactly is for a command whose Use names its arguments.
func exactly(n int) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		if len(args) != n {
			return fmt.Errorf("wrong number of arguments; the form is `%s %s`", c.Parent().CommandPath(), c.Use)
		}
		return nil
	}
}

type runner = func(c *cobra.Command, args []string) error

// anywhere is for a command that needs no daemon.
func (in *invocation) anywhere(run runner) runner {
	return func(c *cobra.Command, args []string) error {
		in.ran = true
		return run(c, args)
	}
}

// onHost is for a command that the daemon does not answer.
func (in *invocation) onHost(run runner) runner {
	return in.anywhere(func(c *cobra.Command, args []string) error {
		if in.caller != nil {
			return onlyOnHost("`" + c.CommandPath() + "`")
		}
		return run(c, args)
	})
}

// inDaemon is for a command that needs the core.
func (in *invocation) inDaemon(run runner) runner { return in.live(noInput, run) }

// live is inDaemon for a command that may need its client's input.
func (in *invocation) live(kind input, run runner) runner {
	return in.anywhere(func(c *cobra.Command, args []string) error {
		if in.caller == nil {
			return in.relay(adminRequest{Args: in.args}, kind)
		}
		return run(c, args)
	})
}
