package registry_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/backend/fake"
	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/state"
	"github.com/berth-ssh/berth/internal/workspace"
)

func TestTerminalsAndTasksGoOnWithTheirOutput(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		sessions := []coretest.Session{r.Terminal(r.On("shop")), r.Task(r.On("shop"), "make")}
		printAll := func(text string) {
			for _, s := range sessions {
				s.Program.Print(text)
			}
			r.Pass(time.Second)
		}
		printAll("before ")
		r.Stop(false)
		printAll("between ")
		r.Start()
		printAll("after")
		for _, s := range sessions {
			s.Program.Exit(7)
			r.Equal("the output", r.Printed(s.ID), "before between after")
			r.Equal("the exit code", *r.Status(s.ID).Exit, 7)
		}
		r.Equal("opens", len(r.Records("session.open")), 2)
		r.Equal("closes", r.Reasons("session.close"), "[exited exited]")
	})
}

func TestATaskThatEndsBetweenDaemonsKeepsItsExitCode(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		task := r.Task(r.On("shop"), "make")
		r.Stop(false)
		task.Program.Exit(4)
		r.Start()
		r.Equal("under the next daemon", *r.Status(task.ID).Exit, 4)
		r.Stop(true)
		r.Start()
		r.Equal("after its container", *r.Status(task.ID).Exit, 4)
	})
}

func TestACommandEndsWithItsDaemon(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		mia, client := r.Login("mia", "shop"), r.Client(false)
		var outcome session.Outcome
		command := coretest.Go(func() (err error) {
			outcome, err = mia.Run(mia.Context(), workspace.Request{Command: "make"}, client.Console)
			return err
		})
		r.Restart()
		r.Must(command.Err())
		r.Contains(outcome.Message, "the server is stopping")
		r.Equal("closes", r.Reasons("session.close"), "[disconnected]")
		r.Equal("sessions", r.Workspace("shop").Sessions, 0)
	})
}

func TestAnAgentsTimeoutCountsAcrossDaemons(t *testing.T) {
	coretest.Run(t, "[agents]\ntask_timeout = \"2h\"", func(r *coretest.Rig) {
		task := r.Task(r.Login("coder", "shop").Caller, "make")
		r.Pass(time.Hour)
		r.Restart()
		endsAfter(r, task, time.Hour, session.Timeout)
	})
}

func TestARevocationReachesWhatIsTakenOverLater(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		terminal := r.Terminal(r.Login("mia", "shop").Caller)
		resume := r.Backend.Stall(fake.Adopt, "shop")
		r.Restart()
		r.Reload(strings.Replace(coretest.Team, "{mia}", "{other}", 1))
		resume()
		r.Equal("the terminal", r.Status(terminal.ID).Reason, session.Revoked)
		r.Equal("its program lives", terminal.Program.Alive(), false)
	})
}

func TestASessionThatItsContainerWillNotKeepDoesNotRun(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Backend.Fail(fake.HandOver, "shop", errors.New("the guest is full"))
		_, err := r.On("shop").Execute(r.Context(), workspace.Request{Mode: workspace.Background, Command: "make"}, nil, workspace.Wait{})
		r.Fails(err, "cannot start the session")
		r.Equal("its program lives", r.Latest("shop").Alive(), false)
		r.Equal("closes", r.Reasons("session.close"), "[start-failed]")
		r.Restart()
		sessions, err := r.Core.Host().Sessions("", true)
		r.Must(err)
		r.Equal("sessions", len(sessions), 0)
	})
}

func TestSessionsAreRecordedAnewInANewTrail(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		terminal := r.Terminal(r.On("shop"))
		r.Stop(false)
		r.Must(os.Rename(state.AuditDir(r.Dir.Path), state.AuditDir(r.Dir.Path)+".old"))
		r.Start()
		r.Equal("the terminal", r.Status(terminal.ID).State, "running")
		r.Equal("opens", len(r.Records("session.open")), 1)
		r.Equal("starts", len(r.Records("workspace.start")), 1)
	})
}
