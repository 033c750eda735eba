package lifecycle_test

import (
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/backend/fake"
	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

// changesAfter requires that a workspace keeps its state for exactly this long.
func changesAfter(r *coretest.Rig, name string, d time.Duration, to string) {
	r.Helper()
	before := r.Workspace(name).State
	r.Pass(d - time.Second)
	r.Equal("a second early", r.Workspace(name).State, before)
	r.Pass(time.Second)
	r.Equal("on time", r.Workspace(name).State, to)
}

func TestIdleTimeCountsFromTheLastSession(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		task := r.Task(r.On("shop"), "make")
		r.Pass(5 * time.Hour)
		r.Equal("it has a time to stop", r.Workspace("shop").Expires != nil, false)
		task.Program.Exit(0)
		r.Equal("it stops in", time.Until(*r.Workspace("shop").Expires), time.Hour)
		changesAfter(r, "shop", time.Hour, "stopped")
		r.Equal("stops", r.Reasons("workspace.stop"), "[idle]")
	})
}

func TestWhichDetachedProcessesKeepAWorkspaceAwake(t *testing.T) {
	for name, c := range map[string]struct {
		eachMinute func(*fake.Program)
		want       string
	}{
		"a server that waits": {func(p *fake.Program) { p.Compute(100 * time.Millisecond) }, "stopped"},
		"a build":             {func(p *fake.Program) { p.Compute(time.Second) }, "running"},
		"a download":          {func(p *fake.Program) { p.Write("part", "x"); p.Compute(-time.Second) }, "running"},
		"an agent's program":  {func(p *fake.Program) { p.Exec("claude") }, "running"},
	} {
		t.Run(name, func(t *testing.T) {
			coretest.Run(t, "", func(r *coretest.Rig) {
				job := r.Task(r.On("shop"), "make").Program
				job.Daemonize(0)
				for range 200 {
					if job.Alive() {
						c.eachMinute(job)
					}
					r.Pass(time.Minute)
				}
				r.Equal("the workspace", r.Workspace("shop").State, c.want)
				job.Exit(0)
				r.Pass(2 * time.Hour)
				r.Equal("stops, once it has ended", r.Reasons("workspace.stop"), "[idle]")
			})
		})
	}
}

func TestTheNextLoginHearsOfAStop(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		heard := func() string {
			client := r.Client(false)
			r.Must(coretest.Err(r.On("shop").Run(r.Context(), workspace.Request{Command: "exit 0"}, client.Console)))
			return client.Shown()
		}
		r.Equal("a new workspace", heard(), "")
		stopped := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
		r.Pass(3 * time.Hour)
		r.Restart()
		r.Contains(heard(), "shop stopped at "+stopped, "idle_timeout")
		r.Equal("the second command", heard(), "")
		r.Backend.Container("shop").Crash()
		r.Pass(time.Second)
		r.Contains(heard(), "killed")
	})
}

func TestWhichLoginsKeepAWorkspaceAwake(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		for _, name := range []string{"silent", "forwarding", "done"} {
			r.Use(r.On(name))
		}
		r.Login("ada", "silent")
		forwarding, done := r.Login("ada", "forwarding"), r.Login("ada", "done")
		forwarding.Requested(shell)
		done.Requested(shell)
		r.Fails(coretest.Err(forwarding.Dial("tcp", "localhost:80")), "refused")

		r.Pass(3 * time.Hour)
		r.Equal("ssh -N", r.Workspace("silent").State, "running")
		r.Equal("a ControlMaster whose command has ended", r.Workspace("done").State, "stopped")
		forwarding.Close(session.Disconnected)
		changesAfter(r, "forwarding", time.Hour, "stopped")
	})
}

func TestARequestAtTheMomentOfAnIdleStopSucceeds(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Use(r.On("shop"))
		for range 50 {
			time.Sleep(time.Hour) // which ends together with the idle time
			result, err := r.Command(r.On("shop"), "exit 0")
			r.Must(err)
			r.Equal("the command", result.Reason, session.Exited)
		}
	})
}

func TestMaxLifetimeEndsAWorkspaceInUseAndCountsAcrossDaemons(t *testing.T) {
	coretest.Run(t, "[defaults]\nmax_lifetime = \"3h\"", func(r *coretest.Rig) {
		task := r.Task(r.On("shop"), "make")
		r.Pass(time.Hour)
		r.Restart()
		changesAfter(r, "shop", 2*time.Hour, "stopped")
		r.Equal("the task", r.Status(task.ID).Reason, session.Lifetime)
	})
}

func TestAReloadMovesTheTimers(t *testing.T) {
	coretest.Run(t, "[defaults]\nidle_timeout = \"0s\"", func(r *coretest.Rig) {
		r.Use(r.On("shop"))
		r.Pass(24 * time.Hour)
		r.Equal("with no timeout", r.Workspace("shop").State, "running")
		r.Reload(coretest.Team + "[defaults]\nidle_timeout = \"25h\"")
		changesAfter(r, "shop", time.Hour, "stopped")
	})
}

const deleteAfter = "[defaults]\ndelete_after = \"10h\""

func useAndStop(r *coretest.Rig) {
	r.Use(r.On("shop"))
	r.Must(r.Core.Host().StopWorkspace("shop"))
}

func TestDeleteAfterStartsAgainWithEachUse(t *testing.T) {
	coretest.Run(t, deleteAfter, func(r *coretest.Rig) {
		useAndStop(r)
		r.Pass(9 * time.Hour)
		useAndStop(r)
		r.Equal("it goes in", time.Until(*r.Workspace("shop").Deletes), 10*time.Hour)
		changesAfter(r, "shop", 10*time.Hour, "absent")
		r.Equal("deletions", r.Reasons("workspace.delete"), "[delete-after]")
	})
}

func TestAnOutageDoesNotCountTowardDeletion(t *testing.T) {
	coretest.Run(t, deleteAfter, func(r *coretest.Rig) {
		useAndStop(r)
		r.Pass(4 * time.Hour)
		r.Stop(false)
		r.Pass(1000 * time.Hour)
		r.Start()
		changesAfter(r, "shop", 6*time.Hour, "absent")
	})
}

func TestAShorterDeleteAfterCountsFromTheReload(t *testing.T) {
	coretest.Run(t, deleteAfter, func(r *coretest.Rig) {
		useAndStop(r)
		r.Pass(9 * time.Hour)
		r.Reload(coretest.Team + "[defaults]\ndelete_after = \"2h\"")
		changesAfter(r, "shop", 2*time.Hour, "absent")
	})
}

func TestANameIsFreeBeforeItsFilesAreGone(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		task := r.Task(r.On("shop"), "make")
		resume := r.Backend.Stall(fake.Purge, "shop")
		deletion := coretest.Go(func() error { return r.Core.Host().DeleteWorkspace("shop") })
		r.Equal("the task", r.Status(task.ID).Reason, session.WorkspaceStopped)

		r.Use(r.Login("mia", "shop").Caller)
		r.Equal("the new one's creator", r.Workspace("shop").Creator, "mia")
		resume()
		r.Must(deletion.Err())
		r.Equal("the new one", r.Workspace("shop").State, "running")
	})
}
