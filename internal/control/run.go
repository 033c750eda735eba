package control

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/workspace"
)

// durationFlag takes what the configuration takes.
type durationFlag struct{ value *time.Duration }

func (durationFlag) Type() string { return "duration" }

func (f durationFlag) String() string {
	if *f.value == 0 {
		return ""
	}
	return f.value.String()
}

func (f durationFlag) Set(text string) (err error) {
	*f.value, err = config.ParseDuration(text)
	if err == nil && *f.value == 0 {
		err = errors.New("it must be more than zero")
	}
	return err
}

// afterDash is for a command that takes shell text. Words before -- would be split and unquoted on their way here.
func afterDash(required bool) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		if len(args) > 0 && c.ArgsLenAtDash() != 0 || required && strings.TrimSpace(strings.Join(args, "")) == "" {
			return fmt.Errorf("the command goes after --, as in `%s -- make test`", c.CommandPath())
		}
		return nil
	}
}

func placeFlags(c *cobra.Command, request *workspace.Request) {
	c.Flags().StringVar(&request.Name, "name", "", "list it as `NAME`")
	c.Flags().StringVar(&request.Dir, "cwd", "", "start in `DIR`, relative to your workdir or /workspace")
}

func (in *invocation) runCommand() *cobra.Command {
	var request workspace.Request
	var background bool
	c := &cobra.Command{
		Use: "run [--name N] [--cwd D] [--timeout T] [--background] -- COMMAND", Short: "Run shell text", Args: afterDash(true),
		Long: `Run shell text, and exit with its code. At the timeout every process that it started is killed, and the code is 124.

--background makes a task and prints its ID. Its output is kept on disk, for "berth read" and "berth wait".
--json waits, with no input, and prints one object with the reason, the exit code and the output.`,
		Example: `  ssh shop@berth berth run --cwd api --timeout 10m -- 'go test ./...'
  ssh shop@berth berth run --background --name dev -- npm run dev`,
		RunE: in.live(streamed, func(c *cobra.Command, args []string) error {
			caller, err := in.atWorkspace()
			if err != nil {
				return err
			}
			request.Command, request.Env = strings.Join(args, " "), in.console.Env
			switch {
			case background:
				request.Mode = workspace.Background
				return in.startAndName(c.Context(), caller, request)
			case in.json:
				return in.capture(c.Context(), caller, request)
			}
			request.Terminal = in.console.Terminal()
			outcome, err := caller.Run(c.Context(), request, in.console)
			if err != nil {
				return err
			}
			return ending(outcome)
		}),
	}
	placeFlags(c, &request)
	c.Flags().Var(durationFlag{&request.Timeout}, "timeout", "kill it after `T`, such as 90s (default: for an agent, agents.timeout or task_timeout)")
	c.Flags().BoolVar(&background, "background", false, "make a task, and print its ID")
	return c
}

func (in *invocation) openCommand() *cobra.Command {
	request := workspace.Request{Mode: workspace.Opened}
	c := &cobra.Command{
		Use: "open [--name N] [--cwd D] [--record] [-- COMMAND]", Short: "Open a terminal without attaching, and print its ID",
		Long: "Open a terminal with a shell, or with COMMAND, and print its ID. It stays until it ends, whoever is attached.",
		Args: afterDash(false),
		Example: `  ssh shop@berth berth open --name debug --cwd api
  ssh shop@berth berth open --record -- python3`,
		RunE: in.inDaemon(func(c *cobra.Command, args []string) error {
			caller, err := in.atWorkspace()
			if err != nil {
				return err
			}
			request.Command, request.Shell, request.Env, request.Terminal = strings.Join(args, " "), len(args) == 0, in.console.Env, in.console.Terminal()
			return in.startAndName(c.Context(), caller, request)
		}),
	}
	placeFlags(c, &request)
	c.Flags().BoolVar(&request.Record, "record", false, `keep its output in the journal, for "berth recording"`)
	return c
}

// startSession prints, with --json, why nothing started.
func (in *invocation) startSession(ctx context.Context, caller *workspace.Caller, request workspace.Request) (workspace.Result, error) {
	result, err := caller.Execute(ctx, request, in.console, workspace.Wait{Whole: true})
	if refusal, ok := errors.AsType[*problem.Error](err); ok && in.json && result.ID == "" {
		_ = in.printJSON(struct {
			Reason  string `json:"reason"`
			Message string `json:"message"`
			Request string `json:"request,omitempty"`
		}{refusal.Reason(), refusal.Message, refusal.Request})
	}
	return result, err
}

func (in *invocation) startAndName(ctx context.Context, caller *workspace.Caller, request workspace.Request) error {
	result, err := in.startSession(ctx, caller, request)
	if err != nil {
		return err
	}
	return in.print(result, "%s\n", result.ID)
}

func (in *invocation) capture(ctx context.Context, caller *workspace.Caller, request workspace.Request) error {
	request.Mode = workspace.Captured
	result, err := in.startSession(ctx, caller, request)
	if err != nil {
		return err
	}
	if err := in.printJSON(result); err != nil {
		return err
	}
	return ending(result.Outcome)
}
