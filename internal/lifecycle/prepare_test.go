package lifecycle_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/backend/fake"
	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/workspace"
)

var shell = workspace.Request{Shell: true}

// commands lists what a workspace's present container has run.
func commands(r *coretest.Rig) string {
	r.Pass(0)
	var texts []string
	for _, program := range r.Backend.Container("shop").Programs() {
		texts = append(texts, program.Text)
	}
	return strings.Join(texts, ", ")
}

// shownTo runs a command for a client, and returns what the client is shown.
func shownTo(r *coretest.Rig, client *coretest.Client) string {
	r.Must(coretest.Err(r.On("shop").Run(r.Context(), workspace.Request{Command: "exit 0"}, client.Console)))
	return client.Shown()
}

const prepared = "[workspaces.shop]\nsetup = \"configure\"\non_start = \"serve\""

func TestSetupRunsOnceAndOnStartAtEachStart(t *testing.T) {
	coretest.Run(t, prepared, func(r *coretest.Rig) {
		command := r.GoCommand(r.On("shop"), "exit 0")
		r.Equal("during the setup", commands(r), "configure")
		r.Latest("shop").Exit(0)
		r.Must(command.Err())
		r.Equal("after it", commands(r), "configure, serve, exit 0")
		r.Equal("sessions on record", len(r.Records("session.open")), 3)

		r.Restart()
		r.Use(r.On("shop"))
		r.Equal("under the next daemon", commands(r), "configure, serve, exit 0, exit 0")
		r.Must(r.Core.Host().StopWorkspace("shop"))
		r.Pass(time.Second) // containers are told apart by their time of start
		r.Use(r.On("shop"))
		r.Equal("at the next start", commands(r), "serve, exit 0")
	})
}

func TestTheNextDaemonWaitsForTheSameSetup(t *testing.T) {
	coretest.Run(t, prepared, func(r *coretest.Rig) {
		first := r.GoCommand(r.On("shop"), "exit 0")
		setup := r.Latest("shop")
		r.Restart()
		r.Fails(first.Err(), "the server is stopping")

		second := r.GoCommand(r.On("shop"), "exit 0")
		r.Equal("the command waits", second.Waiting(), true)
		setup.Exit(0)
		r.Must(second.Err())
		r.Equal("commands", commands(r), "configure, serve, exit 0")
	})
}

func TestAFailedSetupIsShownAndTriedAtTheNextStart(t *testing.T) {
	coretest.Run(t, "[workspaces.shop]\nsetup = \"echo no compiler; exit 3\"", func(r *coretest.Rig) {
		for _, onTerminal := range []bool{true, false} {
			r.Contains(shownTo(r, r.Client(onTerminal)), "no compiler", "the setup of shop failed", "berth workspace stop")
			r.Must(r.Core.Host().StopWorkspace("shop"))
		}
	})
}

func TestASetupThatHangsIsEnded(t *testing.T) {
	coretest.Run(t, prepared+"\nsetup_timeout = \"5m\"", func(r *coretest.Rig) {
		command := r.GoCommand(r.On("shop"), "exit 0")
		r.Pass(5*time.Minute - time.Second)
		r.Equal("the command waits", command.Waiting(), true)
		r.Within(time.Minute, func() { r.Must(command.Err()) })
		r.Equal("the setup", r.Reasons("session.close")[0], "timeout")
	})
}

func TestPackagesComeBeforeTheSetup(t *testing.T) {
	coretest.Run(t, "[workspaces.shop]\npackages = [\"jq\"]\nsetup = \"exit 0\"", func(r *coretest.Rig) {
		resume := r.Backend.Stall(fake.Install, "shop")
		command := r.GoCommand(r.On("shop"), "exit 1")
		r.Equal("during the installation", commands(r), "")
		resume()
		r.Must(command.Err())
		r.Equal("after it", commands(r), "exit 0, exit 1")

		r.Restart()
		r.Use(r.On("shop"))
		r.Equal("installations", r.Backend.Calls(fake.Install, "shop"), 1)
	})
}

func TestASessionStartsWithoutPackagesThatFail(t *testing.T) {
	coretest.Run(t, "[workspaces.shop]\npackages = [\"jq\"]", func(r *coretest.Rig) {
		r.Backend.Fail(fake.Install, "shop", backend.ErrInstallFailed)
		r.Contains(shownTo(r, r.Client(false)), "`packages` is not installed", "installing [jq]")
	})
}

func TestAnInstallationOutlastsItsClient(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		resume := r.Backend.Stall(fake.Install, "shop")
		ctx, leave := context.WithCancel(r.Context())
		installation := coretest.Go(func() error { return r.On("shop").Install(ctx, []string{"jq"}, nil, r.Output()) })
		leave()
		r.Fails(installation.Err(), "the installation goes on")
		r.Equal("it has a time to stop", r.Workspace("shop").Expires != nil, false)
		resume()
		changesAfter(r, "shop", time.Hour, "stopped")
	})
}
