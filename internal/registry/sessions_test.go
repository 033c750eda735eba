package registry_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

// park starts a user's shell, whose client then goes away.
func park(r *coretest.Rig, user string) coretest.Session {
	login, client := r.Login(user, "shop"), r.Client(true)
	attended := coretest.Go(func() error {
		return coretest.Err(login.Run(login.Context(), workspace.Request{Shell: true, Terminal: client.Terminal()}, client.Console))
	})
	login.Close(session.Disconnected)
	r.Must(attended.Err())
	program := r.Latest("shop")
	return coretest.Session{ID: program.ID, Program: program}
}

// endsAfter requires that a session lasts for exactly this long.
func endsAfter(r *coretest.Rig, s coretest.Session, d time.Duration, reason string) {
	r.Helper()
	r.Pass(d - time.Second)
	r.Equal("a second early", r.Status(s.ID).State, "running")
	r.Pass(time.Second)
	r.Equal("on time", r.Status(s.ID).Reason, reason)
	r.Equal("its program lives", s.Program.Alive(), false)
}

func TestAParkedShellLastsForItsGrace(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		shell := park(r, "mia")
		r.Equal("parked", r.Status(shell.ID).Parked, true)
		r.Pass(5 * time.Minute)
		r.Restart()
		endsAfter(r, shell, 10*time.Minute, session.Disconnected)
	})
}

func TestOutputKeepsATerminalFromBeingIdleUntilItsLifetime(t *testing.T) {
	coretest.Run(t, "[terminals]\nidle_timeout = \"1h\"\nmax_lifetime = \"2h\"", func(r *coretest.Rig) {
		quiet, busy := r.Terminal(r.On("shop")), r.Terminal(r.On("shop"))
		r.Pass(50 * time.Minute)
		busy.Program.Print("still here\n")
		endsAfter(r, quiet, 10*time.Minute, session.Idle)
		r.Pass(40 * time.Minute)
		busy.Program.Print("still here\n")
		endsAfter(r, busy, 20*time.Minute, session.Lifetime)
	})
}

func TestAReloadShortensARunningTerminal(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		terminal := r.Terminal(r.On("shop"))
		r.Reload(coretest.Team + "[terminals]\nmax_lifetime = \"10m\"")
		endsAfter(r, terminal, 10*time.Minute, session.Lifetime)
	})
}

func TestKeptOutputGoesWithTimeAndNumber(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		var ids []string
		for i := range 33 {
			result, err := r.Command(r.On("shop"), fmt.Sprint("echo ", i))
			r.Must(err)
			ids = append(ids, result.ID)
		}
		read := func(id string) error { return coretest.Err(r.Handle(r.Core.Host(), id).Read(session.Query{})) }
		r.Fails(read(ids[0]), "kept")
		r.Pass(15*time.Minute - time.Second)
		r.Equal("the second", r.Printed(ids[1]), "1\n")
		r.Pass(time.Second)
		r.Fails(read(ids[32]), "kept")
		r.Equal("it is still listed", r.Status(ids[32]).Reason, session.Exited)
	})
}

func TestTheOldestTasksMakeRoom(t *testing.T) {
	coretest.Run(t, "[limits]\ntask_output = \"1MiB\"\ntask_output_total = \"2MiB\"", func(r *coretest.Rig) {
		var tasks []coretest.Session
		for range 4 {
			task := r.Task(r.On("shop"), "make")
			task.Program.Print(strings.Repeat("x", 400<<10))
			task.Program.Exit(0)
			r.Pass(time.Second)
			tasks = append(tasks, task)
		}
		r.Restart()
		r.Fails(coretest.Err(r.Core.Host().Session(tasks[0].ID)), "there is no session")
		r.Equal("bytes of the second", len(r.Printed(tasks[1].ID)), 400<<10)
	})
}

func TestADeletionTakesTheOutputAlong(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		command, err := r.Command(r.On("shop"), "echo private")
		r.Must(err)
		task := r.Task(r.On("shop"), "echo private")
		r.Must(r.Core.Host().DeleteWorkspace("shop"))
		for _, id := range []string{command.ID, task.ID} {
			r.Fails(coretest.Err(r.Handle(r.Core.Host(), id).Read(session.Query{})))
		}
	})
}

func TestWhatASessionLeftRunning(t *testing.T) {
	leave := func(r *coretest.Rig) coretest.Session {
		r.AddUser("bob", identity.Member, "shop")
		tmux := r.Terminal(r.Login("bob", "shop").Caller)
		tmux.Program.Daemonize(0)
		r.Equal("the session", r.Status(tmux.ID).Reason, session.Exited)
		r.Restart()
		return tmux
	}
	t.Run("outlasts a change of keys, and not its user", func(t *testing.T) {
		coretest.Run(t, "", func(r *coretest.Rig) {
			tmux := leave(r)
			r.Must(r.Core.Host().ChangeUser("bob", func(u *identity.User) (err error) {
				u.Keys[0], err = identity.ParseKey(coretest.KeyLine("new"))
				return err
			}))
			r.Equal("after the change, it lives", tmux.Program.Alive(), true)
			r.Must(r.Core.Host().RemoveUser("bob"))
			r.Equal("after the removal, it lives", tmux.Program.Alive(), false)
		})
	})
	t.Run("ends with berth close", func(t *testing.T) {
		coretest.Run(t, "", func(r *coretest.Rig) {
			tmux := leave(r)
			r.Must(r.Handle(r.Login("mia", "shop").Caller, tmux.ID).Close())
			r.Equal("it lives", tmux.Program.Alive(), false)
			r.Equal("closes", r.Reasons("session.close"), "[exited]")
			r.Equal("who joined in", joins(r), "[mia signal]")
		})
	})
}

func TestTheJournalHasEachCommandOnceWithoutItsSecrets(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		file := filepath.Join(r.TempDir(), "token")
		r.Must(os.WriteFile(file, []byte("hunter2hunter2\n"), 0o600))
		r.Reload(coretest.Team + fmt.Sprintf("[defaults]\njournal = true\nsecrets = { TOKEN = { file = %q } }", file))
		task := r.Task(r.Login("coder", "shop").Caller, "deploy hunter2hunter2")
		r.Restart()
		task.Program.Print("sent hunter2")
		task.Program.Print("hunter2\n")
		task.Program.Exit(3)
		r.Pass(time.Second)

		entries, _, err := r.On("shop").History(journal.Query{Limit: 10})
		r.Must(err)
		r.Equal("entries", len(entries), 1)
		r.Equal("the exit code", *entries[0].Exit, 3)
		for _, text := range []string{entries[0].Command, entries[0].Tail, r.Printed(task.ID)} {
			r.Contains(text, "TOKEN")
			r.Equal("the secret is in "+text, strings.Contains(text, "hunter2"), false)
		}
	})
}
