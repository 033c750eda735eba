package registry_test

import (
	"errors"
	"syscall"
	"testing"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/backend/fake"
	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

func joins(r *coretest.Rig) (who []string) {
	for _, record := range r.Records("session.access") {
		who = append(who, record.User+" "+record.Kind)
	}
	return who
}

func accessInEveryWay(r *coretest.Rig, user, id string) {
	h := r.Handle(r.Login(user, "shop").Caller, id)
	r.Must(coretest.Err(h.Read(session.Query{})))
	r.Must(coretest.Err(h.Screen()))
	r.Must(h.Write(r.Context(), []byte("k")))
	r.Must(h.Signal("INT"))
	r.Must(h.Resize(backend.Size{Rows: 30, Cols: 100}))
	r.Pass(0)
}

func TestJoiningInIsRecordedOnceForEachUserAndKind(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		terminal := r.Terminal(r.Login("mia", "shop").Caller)
		accessInEveryWay(r, "mia", terminal.ID)
		r.Equal("after its owner", joins(r), "[]")

		accessInEveryWay(r, "ada", terminal.ID)
		accessInEveryWay(r, "ada", terminal.ID)
		r.Restart()
		accessInEveryWay(r, "ada", terminal.ID)
		r.Equal("after another", joins(r), "[ada read ada write ada signal ada resize]")
		r.Equal("the session", r.Records("session.access")[0].Session, terminal.ID)
		r.Equal("typed", terminal.Program.Typed(), "kkkk")
		r.Equal("the first signal", terminal.Program.Signals()[0], syscall.SIGINT)
	})
}

func TestEachWayOfReadingIsRecorded(t *testing.T) {
	for name, read := range map[string]func(*coretest.Rig, *workspace.Handle) error{
		"follow": func(r *coretest.Rig, h *workspace.Handle) error {
			return h.Follow(r.Context(), session.Query{}, func(session.Reading) error { return nil })
		},
		"wait for": func(r *coretest.Rig, h *workspace.Handle) error {
			return coretest.Err(h.Await(r.Context(), workspace.Wait{For: new("hi")}))
		},
		"tail": func(r *coretest.Rig, h *workspace.Handle) error {
			return coretest.Err(h.Await(r.Context(), workspace.Wait{Excerpt: 100}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			coretest.Run(t, "", func(r *coretest.Rig) {
				task := r.Task(r.Login("mia", "shop").Caller, "echo hi")
				r.Must(read(r, r.Handle(r.Login("ada", "shop").Caller, task.ID)))
				r.Equal("who joined in", joins(r), "[ada read]")
			})
		})
	}
}

func TestAnAgentThatTypesBringsItsPolicyAlong(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		terminal := r.Terminal(r.Login("mia", "shop").Caller)
		allowed := func() bool { return terminal.Program.Exec("git", "push", "--force").Allowed } // the fake runs nothing
		write := func() error {
			return r.Handle(r.Login("coder", "shop").Caller, terminal.ID).Write(r.Context(), []byte("k"))
		}
		r.Equal("for a person alone", allowed(), true)

		mend := r.Backend.Fail(fake.UpdateNote, "shop", errors.New("the guest is deaf"))
		r.Fails(write(), "under the policy of coder")
		r.Equal("typed before the policy would outlast the daemon", terminal.Program.Typed(), "")
		mend()
		r.Must(write())
		r.Restart()
		r.Equal("once an agent has typed", allowed(), false)
		r.Equal("who asks", r.Request().User, "coder")
	})
}
