package lifecycle_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/backend/fake"
	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/session"
)

func TestSlowGuestsAreKeptAndKeepNobodyOut(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		slow := map[string]coretest.Session{}
		var resumes []func()
		for i := range 5 {
			name := fmt.Sprint("slow-", i)
			slow[name] = r.Task(r.On(name), "make")
			resumes = append(resumes, r.Backend.Stall(fake.Adopt, name))
		}
		quick := r.Task(r.On("quick"), "make")
		r.Stop(false)
		r.Within(time.Second, r.Start)
		r.Equal("the quick one's task", r.Status(quick.ID).State, "running")

		r.Fails(coretest.Err(r.Command(r.On("slow-0"), "exit 0")), "has not been taken over", "berth workspace stop slow-0")
		r.Fails(coretest.Err(r.Core.Host().Session(slow["slow-0"].ID)), "has not been taken over")
		r.Contains(r.Workspace("slow-0").Problem, "has not answered yet")
		r.Pass(24 * time.Hour)
		for _, resume := range resumes {
			resume()
		}
		for name, task := range slow {
			r.Equal(name, r.Status(task.ID).State, "running")
		}
		r.Equal("sessions that were closed", len(r.Records("session.close")), 0)
	})
}

func TestATakeoverThatLacksDescriptorsIsTriedAgain(t *testing.T) {
	for _, step := range []fake.Step{fake.Adopt, fake.ResumeOutput} {
		t.Run(string(step), func(t *testing.T) {
			coretest.Run(t, "", func(r *coretest.Rig) {
				first, second := r.Terminal(r.On("shop")), r.Terminal(r.On("shop"))
				mend := r.Backend.Fail(step, "shop", syscall.EMFILE)
				r.Restart()
				r.Pass(time.Minute)
				r.Contains(r.Workspace("shop").Problem, "too few file descriptors")

				mend()
				r.Use(r.On("shop")) // which waits for the next attempt
				r.Equal("terminals", []string{r.Status(first.ID).State, r.Status(second.ID).State}, "[running running]")
				r.Equal("starts", r.Backend.Calls(fake.Start, "shop"), 1)
			})
		})
	}
}

func TestADeadContainerIsClearedAway(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		terminal := r.Terminal(r.On("shop"))
		r.Stop(false)
		r.Backend.Container("shop").Crash()
		r.Start()
		r.Equal("the terminal", r.Status(terminal.ID).Reason, session.Lost)
		r.Equal("stops", r.Reasons("workspace.stop"), "[lost]")
		r.Use(r.On("shop"))
	})
}

func TestAPersonCanStopWhatCannotBeTakenOver(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		terminal := r.Terminal(r.On("shop"))
		defer r.Backend.Stall(fake.Adopt, "shop")()
		r.Restart()
		r.Within(time.Second, func() { r.Must(r.Login("mia", "shop").StopWorkspace("shop")) })
		r.Equal("its program lives", terminal.Program.Alive(), false)
		r.Equal("stopped by", r.Records("workspace.stop")[0].By, "mia")
		r.Use(r.On("shop"))
	})
}

func TestADaemonThatStopsDuringATakeoverLeavesTheContainer(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		terminal := r.Terminal(r.On("shop"))
		resume := r.Backend.Stall(fake.Adopt, "shop")
		r.Restart()
		r.Within(time.Second, func() { r.Stop(false) })
		resume()
		r.Start()
		r.Equal("the terminal", r.Status(terminal.ID).State, "running")
	})
}

func TestTheContainerOfAnotherVersionIsReplacedOnlyWhenEmpty(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		task := r.Task(r.On("shop"), "make")
		r.Stop(false)
		r.Backend.Container("shop").MakeForeign()
		r.Start()
		r.Pass(24 * time.Hour)
		r.Fails(coretest.Err(r.Command(r.On("shop"), "exit 0")), "another version of berth")
		r.Equal("its program lives", task.Program.Alive(), true)

		task.Program.Exit(0)
		r.Use(r.On("shop"))
	})
}
