package lifecycle_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/backend/fake"
	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

func TestRequestsAtOnceShareOneStart(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		resume := r.Backend.Stall(fake.Start, "shop")
		var commands []*coretest.Pending
		for range 10 {
			commands = append(commands, r.GoCommand(r.On("shop"), "exit 0"))
		}
		resume()
		for _, command := range commands {
			r.Must(command.Err())
		}
		r.Equal("makings", r.Backend.Calls(fake.Create, "shop"), 1)
		r.Equal("starts", r.Backend.Calls(fake.Start, "shop"), 1)
	})
}

func TestAFailedStartIsExplainedAndTriedAgain(t *testing.T) {
	for step, says := range map[fake.Step]string{
		fake.Pull:       "cannot pull the image",
		fake.Create:     "cannot make the workspace shop",
		fake.Start:      "cannot start the workspace shop",
		fake.SetNetwork: "cannot connect shop to the network",
		fake.Launch:     "cannot start the session",
		fake.HandOver:   "cannot start the session",
	} {
		t.Run(string(step), func(t *testing.T) {
			coretest.Run(t, "[workspaces.shop]\nimage = \"registry.test/base:1\"\nnetwork = \"public\"", func(r *coretest.Rig) {
				name := "shop"
				if step == fake.Pull {
					name = ""
				}
				mend := r.Backend.Fail(step, name, errors.New("broken"))
				r.Fails(coretest.Err(r.Command(r.On("shop"), "serve")), says)
				r.Equal("sessions", r.Workspace("shop").Sessions, 0)
				mend()
				r.Use(r.On("shop"))

				r.Must(r.Core.Host().StopWorkspace("shop"))
				r.Equal("stops", len(r.Records("workspace.stop")), len(r.Records("workspace.start")))
				r.Equal("closes", len(r.Records("session.close")), len(r.Records("session.open")))
			})
		})
	}
}

func TestAStopAbortsAStart(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		defer r.Backend.Stall(fake.Start, "shop")()
		command := r.GoCommand(r.On("shop"), "exit 0")
		r.Within(time.Second, func() { r.Must(r.Login("mia", "shop").StopWorkspace("shop")) })
		r.Fails(command.Err(), "mia stopped the workspace shop")
		r.Equal("the state", r.Workspace("shop").State, "stopped")
	})
}

func TestARequestDuringAStopGetsANewContainer(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		terminal := r.Terminal(r.On("shop"))
		resume := r.Backend.Stall(fake.Stop, "shop")
		stop := coretest.Go(func() error { return r.Core.Host().StopWorkspace("shop") })
		command := r.GoCommand(r.On("shop"), "exit 0")
		r.Equal("the command waits", command.Waiting(), true)

		resume()
		r.Must(stop.Err())
		r.Must(command.Err())
		r.Equal("the terminal", r.Status(terminal.ID).Reason, session.WorkspaceStopped)
		r.Equal("starts", r.Backend.Calls(fake.Start, "shop"), 2)
	})
}

func TestAContainerThatDiesIsReplaced(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		terminal := r.Terminal(r.On("shop"))
		r.Backend.Container("shop").Crash()
		r.Equal("the terminal", r.Status(terminal.ID).Reason, session.Lost)
		r.Equal("stops", r.Reasons("workspace.stop"), "[lost]")
		r.Use(r.On("shop"))
	})
}

func TestADamagedWorkspaceStaysListedAndCanBeMendedOrDeleted(t *testing.T) {
	coretest.Run(t, "[defaults]\ndelete_after = \"1h\"", func(r *coretest.Rig) {
		for _, name := range []string{"mended", "deleted"} {
			r.Use(r.On(name))
			r.Backend.Damage(name, "workspace.json is empty")
		}
		r.Stop(true)
		r.Start()
		r.Pass(2 * time.Hour)
		r.Equal("the problem", r.Workspace("mended").Problem, "workspace.json is empty")
		r.Fails(coretest.Err(r.Command(r.On("mended"), "exit 0")), "cannot start mended", "workspace.json is empty")

		r.Backend.Damage("mended", "")
		r.Use(r.On("mended"))
		r.Must(r.Core.Host().DeleteWorkspace("deleted"))
		r.Equal("the deleted one", r.Workspace("deleted").State, "absent")
	})
}

func TestMaxWorkspaces(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Reload(strings.Replace(coretest.Team, `role = "member"`, "role = \"member\"\nmax_workspaces = 1", 1))
		resume := r.Backend.Stall(fake.Create, "scratch-1")
		first := r.GoCommand(r.Login("mia", "scratch-1").Caller, "exit 0")
		second := r.Login("mia", "scratch-2").Caller
		r.Fails(coretest.Err(r.Command(second, "exit 0")), "max_workspaces")
		resume()
		r.Must(first.Err())

		r.Must(r.Core.Host().DeleteWorkspace("scratch-1"))
		r.Use(second)
	})
}

func TestLimitsOnSessions(t *testing.T) {
	for limit, c := range map[string]struct {
		config  string
		request workspace.Request
	}{
		"limits.sessions":          {"[limits]\nsessions = 2", workspace.Request{Mode: workspace.Background, Command: "serve"}},
		"terminals.limit":          {"[terminals]\nlimit = 2", workspace.Request{Mode: workspace.Opened, Shell: true}},
		"limits.task_output_total": {"[limits]\ntask_output = \"1MiB\"\ntask_output_total = \"2MiB\"", workspace.Request{Mode: workspace.Background, Command: "serve"}},
	} {
		t.Run(limit, func(t *testing.T) {
			coretest.Run(t, c.config, func(r *coretest.Rig) {
				first := r.Begin(r.On("shop"), c.request)
				r.Begin(r.On("shop"), c.request)
				r.Fails(coretest.Err(r.On("shop").Execute(r.Context(), c.request, nil, workspace.Wait{})), limit)
				r.Begin(r.On("another"), c.request)

				first.Program.Exit(0)
				r.Equal("sessions", r.Workspace("shop").Sessions, 1)
				r.Begin(r.On("shop"), c.request)
			})
		})
	}
}

func TestAReloadChangesTheNetworkOfEachWorkspaceByItself(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Use(r.On("deaf"))
		r.Use(r.On("shop"))
		resume := r.Backend.Stall(fake.SetNetwork, "deaf")
		r.Reload(coretest.Team + "[defaults]\nnetwork = \"allowlist\"\nallow_hosts = [\"example.com\"]")
		r.Reload(coretest.Team + "[defaults]\nnetwork = \"public\"")
		r.Equal("shop", r.Backend.Container("shop").Network().Profile, "public")

		resume()
		r.Pass(0)
		r.Equal("the slow one, in the end", r.Backend.Container("deaf").Network().Profile, "public")
	})
}

func TestWhatTheHostCannotGiveIsNamed(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Backend.Fail(fake.Start, "shop", &backend.UnmetError{Reason: "it has no cgroups"})
		r.Fails(coretest.Err(r.Command(r.On("shop"), "exit 0")), "cannot start shop: it has no cgroups")
	})
}
