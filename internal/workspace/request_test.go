package workspace_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

func TestACommandGivesItsOutputAndExitCode(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		result, err := r.Command(coder(r), "echo hello; exit 3")
		r.Must(err)
		r.Equal("captured", result.Text, "hello\n")
		r.Equal("its exit code", result.Outcome.Code(), 3)

		client := r.Client(false)
		outcome, err := coder(r).Run(r.Context(), workspace.Request{Command: "echo hello; exit 4"}, client.Console)
		r.Must(err)
		r.Equal("attended", client.Shown(), "hello\n")
		r.Equal("its exit code", outcome.Code(), 4)
	})
}

func TestRequestsThatStartNothing(t *testing.T) {
	coretest.Run(t, `workdir = "/workspace/api"`, func(r *coretest.Rig) {
		for says, request := range map[string]workspace.Request{
			"outside the workdir":    {Dir: "../web"},
			`"/workspace/api/sub"`:   {Subroot: "sub", Dir: ".."},
			"NUL byte":               {Dir: "a\x00b"},
			"over the limit of 4095": {Dir: strings.Repeat("d/", 3000)},
			"agents.max_timeout":     {Timeout: 5 * time.Hour},
			"journal of shop is off": {Record: true},
			"name":                   {Name: "two\nlines"},
		} {
			request.Mode, request.Command = workspace.Captured, "exit 0"
			r.Fails(coretest.Err(coder(r).Execute(r.Context(), request, nil, workspace.Wait{})), says)
		}
		r.Fails(coretest.Err(r.Command(r.Core.Host(), "exit 0")), "--workspace")
		r.Equal("the workspace", r.Workspace("shop").State, "absent")
	})
}

func TestVariablesGoFromTheWorkspaceToTheUserToTheClient(t *testing.T) {
	coretest.Run(t, `env = { B = "user", C = "user", PAGER = "user" }
[workspaces.shop]
env = { A = "workspace", B = "workspace", GIT_PAGER = "less" }`, func(r *coretest.Rig) {
		task := r.Begin(coder(r), workspace.Request{Mode: workspace.Background, Command: "make", Env: map[string]string{"C": "client"}})
		env := task.Program.Env
		r.Equal("variables", []string{env["A"], env["B"], env["C"]}, "[workspace user client]")
		r.Equal("an agent's pagers", []string{env["GIT_PAGER"], env["PAGER"]}, "[cat user]")
	})
}

func TestAForcedCommandIsAppliedOnce(t *testing.T) {
	coretest.Run(t, "[users.ci]\nrole = \"agent\"\nworkspaces = [\"shop\"]\nkeys = ['command=\"berth mcp\" {ci}']", func(r *coretest.Rig) {
		login := r.Login("ci", "shop")
		forced := login.Requested(workspace.Request{Command: "id"})
		r.Equal("the command", forced.Command, "berth mcp")
		r.Equal("what was asked for", forced.Env["SSH_ORIGINAL_COMMAND"], "id")

		result, err := r.Command(login.Caller, "echo hi")
		r.Must(err)
		r.Equal("what that goes on to start", result.Text, "hi\n")
	})
}

func TestAWaitThatGivesUpLeavesTheSession(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		agent := coder(r)
		request := workspace.Request{Mode: workspace.Captured, Command: "echo building; make"}
		result, err := agent.Execute(r.Context(), request, nil, workspace.Wait{Deadline: workspace.After(time.Minute), Excerpt: 1000})
		r.Must(err)
		r.Equal("the result", []any{result.GaveUp, result.State, result.Text, result.Skipped}, "[true running building\n 0]")

		h := r.Handle(agent, result.ID)
		r.Fails(coretest.Err(h.Await(r.Context(), workspace.Wait{For: new("(")})), "RE2")
		r.Latest("shop").Print("ready\n")
		result, err = h.Await(r.Context(), workspace.Wait{For: new("^re.*$"), Since: result.Next})
		r.Must(err)
		r.Equal("the match", result.Text, "ready")

		r.Pass(29 * time.Minute)
		r.Equal("at the agent's timeout", r.Status(result.ID).Reason, session.Timeout)
	})
}

func TestOthersWorkspacesAreOutOfSight(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		hidden, seen := r.Terminal(r.On("vault")), r.Terminal(r.On("shop"))
		mia := r.Login("mia", "shop")
		r.Fails(coretest.Err(mia.Session(hidden.ID)), "there is no session")
		r.Fails(mia.StopWorkspace("vault"), "may not use")
		r.Fails(mia.StopWorkspace("absent"), "may not use")
		sessions, err := mia.Sessions("", true)
		r.Must(err)
		r.Equal("sessions", []any{len(sessions), sessions[0].ID}, []any{1, seen.ID})
		workspaces, err := mia.Workspaces()
		r.Must(err)
		r.Equal("workspaces", len(workspaces), 1)
	})
}

func TestAFollowerWhoLosesTheWorkspaceSeesNoMore(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		task := r.Task(r.On("shop"), "echo before; make")
		h, seen := r.Handle(r.Login("mia", "scratch-1").Caller, task.ID), make(chan string, 2)
		follower := coretest.Go(func() error {
			return h.Follow(r.Context(), session.Query{}, func(reading session.Reading) error {
				seen <- reading.Text
				return nil
			})
		})
		r.Reload(strings.Replace(coretest.Team, `"shop", `, "", 1))
		task.Program.Print("after\n")
		r.Fails(follower.Err(), "may not use the workspace shop")
		r.Equal("seen", []any{<-seen, len(seen)}, "[before\n 0]")
	})
}

func TestAttachingShowsTheTerminalAndIsRecorded(t *testing.T) {
	coretest.Run(t, "[defaults]\njournal = true", func(r *coretest.Rig) {
		terminal, client := r.Terminal(r.On("shop")), r.Client(true)
		terminal.Program.Print("earlier")
		h := r.Handle(r.Login("mia", "shop").Caller, terminal.ID)
		attached := coretest.Go(func() error { return coretest.Err(h.Attach(r.Context(), client.Console, false, nil)) })
		r.Contains(client.Shown(), "earlier", "this terminal is journaled")
		r.Equal("clients", r.Status(terminal.ID).Attached, 1)

		r.Must(r.Handle(r.Login("ada", "shop").Caller, terminal.ID).Close())
		r.Must(attached.Err())
		r.Equal("closed by", r.Records("session.close")[0].By, "ada")
		r.Equal("detached", r.Records("session.detach")[0].User, "mia")
	})
}

func TestAProcessInsideActsOnlyOnItsWorkspace(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Inside = func(ctx context.Context, caller *workspace.Caller, args []string, stdout, _ io.Writer) int {
			r.Equal("where it is", caller.At("vault").Workspace(), "shop")
			r.Fails(caller.StopWorkspace("shop"), "only a person")
			r.Fails(caller.Install(ctx, []string{"--force"}, nil, stdout))
			r.Must(caller.Install(ctx, args[1:], nil, stdout))
			return 5
		}
		verdict := r.Terminal(r.Login("ada", "shop").Caller).Program.Exec("berth", "install", "jq")
		r.Equal("the answer", []any{verdict.Code, verdict.Output}, "[5 installing [jq]\n]")
	})
}
