package access_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/backend/fake"
	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/session"
)

func TestEachLossOfARightEndsWhatItAllowed(t *testing.T) {
	for name, c := range map[string]struct{ old, new, told string }{
		"the user":      {"[users.mia]\nrole = \"member\"\nkeys = [\"{mia}\"]", "[users.mia]\nrole = \"member\"", "revoked"},
		"the key":       {"{mia}", "{other}", "revoked"},
		"the workspace": {`["shop", "scratch-*"]`, `["scratch-*"]`, "may not use the workspace shop"},
		"a key option":  {"{mia}", "no-pty {mia}", "options of your key have changed"},
	} {
		t.Run(name, func(t *testing.T) {
			coretest.Run(t, "", func(r *coretest.Rig) {
				mia, ada := r.Login("mia", "shop"), r.Login("ada", "shop")
				hers, others := r.Terminal(mia.Caller), r.Terminal(ada.Caller)

				r.Reload(strings.Replace(coretest.Team, c.old, c.new, 1))
				r.Fails(context.Cause(mia.Context()), c.told)
				r.Fails(coretest.Err(r.Command(mia.Caller, "exit 0")), c.told)
				r.Equal("her terminal", r.Status(hers.ID).Reason, session.Revoked)
				r.Equal("its program lives", hers.Program.Alive(), false)
				r.Equal("closes", r.Reasons("connection.close"), "[revoked]")
				r.Must(ada.Context().Err())
				r.Equal("another's terminal", r.Status(others.ID).State, "running")
			})
		})
	}
}

func TestALowerRoleEndsTheLoginAndAHigherOneDoesNot(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.AddUser("bob", identity.Member, "shop")
		setRole := func(role identity.Role) {
			r.Must(r.Core.Host().ChangeUser("bob", func(u *identity.User) error {
				u.Role = role
				return nil
			}))
		}
		bob := r.Login("bob", "shop")
		setRole(identity.Operator)
		r.Must(bob.Context().Err())
		setRole(identity.Agent)
		r.Fails(context.Cause(bob.Context()), "your role is now agent")
	})
}

func TestAnAgentGoesWithItsOwner(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.AddUser("bob", identity.Member, "shop")
		r.AddUser("bot", identity.Agent, "shop")
		r.Must(r.Core.Host().ChangeUser("bot", func(u *identity.User) error {
			u.Owner = "bob"
			return nil
		}))
		task := r.Task(r.Login("bot", "shop").Caller, "make")

		r.Must(r.Core.Host().RemoveUser("bob"))
		r.Equal("its task", r.Status(task.ID).Reason, session.Revoked)
		r.Fails(coretest.Err(r.Core.Connect(coretest.Attempt("bot", "shop"))))
	})
}

func TestLosingTheRightToForwardEndsOnlyAConnectionThatDid(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		forwarding, plain := r.Login("mia", "shop"), r.Login("mia", "shop")
		for range 3 {
			r.Fails(coretest.Err(forwarding.Dial("tcp", "localhost:80")), "connection refused")
		}
		r.Reload(strings.Replace(coretest.Team, `role = "member"`, "role = \"member\"\nforwarding = false", 1))
		r.Fails(context.Cause(forwarding.Context()), "may not forward")
		r.Must(plain.Context().Err())
		r.Equal("opens", len(r.Records("forward.open")), 1)
		r.Equal("the count at the close", r.Records("forward.close")[0].Count, 3)
	})
}

// slowWork has each slow thing that the backend does, with what brings it about in the workspace "slow".
var slowWork = map[fake.Step]func(*coretest.Rig) error{
	fake.Create:     useSlow,
	fake.Start:      useSlow,
	fake.SetNetwork: useSlow,
	fake.Launch:     useSlow,
	fake.HandOver:   useSlow,
	fake.Install:    func(r *coretest.Rig) error { return r.On("slow").Install(r.Context(), []string{"jq"}, nil, r.Output()) },
	fake.Stop:       deleteSlow,
	fake.Delete:     deleteSlow,
	fake.Purge:      deleteSlow,
}

func useSlow(r *coretest.Rig) error { return coretest.Err(r.Command(r.On("slow"), "exit 0")) }

func deleteSlow(r *coretest.Rig) error {
	if err := useSlow(r); err != nil {
		return err
	}
	return r.Core.Host().DeleteWorkspace("slow")
}

func TestRevocationWaitsForNoOtherWorkspace(t *testing.T) {
	for step, begin := range slowWork {
		t.Run(string(step), func(t *testing.T) {
			coretest.Run(t, "", func(r *coretest.Rig) {
				r.AddUser("bob", identity.Member, "shop")
				bob := r.Login("bob", "shop")
				terminal := r.Terminal(bob.Caller)
				resume := r.Backend.Stall(step, "slow")
				defer resume()
				slow := coretest.Go(func() error { return begin(r) })
				r.Equal("the slow work waits", slow.Waiting(), true)

				r.Within(time.Second, func() {
					r.Reload(coretest.Team + "[defaults]\nnetwork = \"public\"")
					r.Must(r.Core.Host().RemoveUser("bob"))
					r.Use(r.On("another"))
				})
				r.Fails(bob.Context().Err())
				r.Equal("his program lives", terminal.Program.Alive(), false)
				r.Fails(coretest.Err(r.Core.Connect(coretest.Attempt("bob", "shop"))))
				resume()
				r.Must(slow.Err())
			})
		})
	}
}

func TestShutdownWaitsForNoSlowWork(t *testing.T) {
	for step, begin := range slowWork {
		t.Run(string(step), func(t *testing.T) {
			coretest.Run(t, "", func(r *coretest.Rig) {
				terminal := r.Terminal(r.On("shop"))
				resume := r.Backend.Stall(step, "slow")
				slow := coretest.Go(func() error { return begin(r) })
				r.Within(time.Second, func() { r.Stop(false) })
				r.Equal("the terminal goes on", terminal.Program.Alive(), true)
				resume()
				r.Fails(slow.Err())
				r.Pass(0) // what a real daemon abandons ends with its process
				r.Start()
			})
		})
	}
}

func TestAStuckProcessDoesNotKeepItsUserConnected(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.AddUser("bob", identity.Member, "*")
		stuck, free := r.Login("bob", "stuck"), r.Login("bob", "shop")
		r.Terminal(stuck.Caller)
		other := r.Terminal(free.Caller)
		resume := r.Backend.Stall(fake.Kill, "stuck")
		removal := coretest.Go(func() error { return r.Core.Host().RemoveUser("bob") })

		r.Pass(time.Second)
		r.Fails(stuck.Context().Err())
		r.Fails(free.Context().Err())
		r.Equal("his other program lives", other.Program.Alive(), false)
		resume()
		r.Must(removal.Err())
	})
}

func TestRevocationCatchesASessionAtEachStepOfItsStart(t *testing.T) {
	for _, step := range []fake.Step{fake.Create, fake.Start, fake.SetNetwork, fake.Launch, fake.HandOver} {
		t.Run(string(step), func(t *testing.T) {
			coretest.Run(t, "", func(r *coretest.Rig) {
				r.AddUser("bob", identity.Member, "shop")
				resume := r.Backend.Stall(step, "shop")
				command := r.GoCommand(r.Login("bob", "shop").Caller, "serve")
				r.Must(r.Core.Host().RemoveUser("bob"))
				resume()

				r.Equal("the command waits", command.Waiting(), false)
				for _, program := range r.Backend.Container("shop").Programs() {
					r.Equal("its program lives", program.Alive(), false)
				}
				r.Equal("closes", len(r.Records("session.close")), len(r.Records("session.open")))
			})
		})
	}
}

func TestLoginsThatRaceARemovalAllEnd(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		for round := range 20 {
			name := fmt.Sprint("user", round)
			r.AddUser(name, identity.Member, "shop")
			for range 8 {
				go r.Core.Connect(coretest.Attempt(name, "shop")) //nolint:errcheck // either answer is right
			}
			r.Must(r.Core.Host().RemoveUser(name))
			r.Pass(0)
			r.Equal("connections", r.Core.Stats().Connections, 0)
		}
		r.Equal("closes", len(r.Records("connection.close")), len(r.Records("connection.open")))
	})
}
