package workspace_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/backend/fake"
	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/workspace"
)

// The fake backend runs nothing, whatever a command says.
const (
	irreversible = "exit 0; git push --force"
	forbidden    = "exit 0; mkfs.ext4 /dev/sda"
)

func coder(r *coretest.Rig) *workspace.Caller { return r.Login("coder", "shop").Caller }

func approve(r *coretest.Rig, user, id string) error {
	return coretest.Err(r.Login(user, "shop").Inbox().Approve(id, false))
}

func launches(r *coretest.Rig) int {
	r.Pass(0)
	return r.Backend.Calls(fake.Launch, "shop")
}

func TestNothingStartsForACommandThatIsBlockedOrHeld(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Fails(coretest.Err(r.Command(coder(r), forbidden)), "blocked")
		held := r.GoCommand(coder(r), irreversible)
		id := r.Request().ID
		r.Equal("the workspace", r.Workspace("shop").State, "absent")

		r.Fails(approve(r, "coder", id), "only a person")
		r.Must(approve(r, "mia", id))
		r.Must(held.Err())
		r.Equal("launches", launches(r), 1)
		r.Equal("the approver", r.Records("approval.granted")[0].Approver, "mia")
	})
}

func TestOneApprovalRunsOneOfTheSameCommands(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		var held []*coretest.Pending
		for range 5 {
			held = append(held, r.GoCommand(coder(r), irreversible))
		}
		r.Must(approve(r, "mia", r.Request().ID))
		refused := 0
		for _, command := range held {
			if command.Err() != nil {
				refused++
			}
		}
		r.Equal("refused", refused, 4)
		r.Equal("launches", launches(r), 1)
	})
}

func TestOfTwoAnswersAtOnceOneCounts(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		mia, ada := r.Login("mia", "shop").Inbox(), r.Login("ada", "shop").Inbox()
		for range 20 {
			held := r.GoCommand(coder(r), irreversible)
			id := r.Request().ID
			approval := make(chan error)
			go func() { approval <- coretest.Err(mia.Approve(id, false)) }()
			denied := ada.Deny(id, "") == nil
			approved := <-approval == nil
			r.Equal("only one answer counted", approved != denied, true)
			r.Equal("it ran", held.Err() == nil, approved)
		}
		r.Equal("answers on record", len(r.Records("approval.granted"))+len(r.Records("approval.denied")), 20)
	})
}

func TestAnApprovalAsTheClientLeavesIsUsedExactlyOnce(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Use(r.On("shop"))
		agent, mia := coder(r), r.Login("mia", "shop").Inbox()
		task := workspace.Request{Mode: workspace.Background, Command: irreversible}
		for round := range 20 {
			ctx, leave := context.WithCancel(r.Context())
			held := coretest.Go(func() error { return coretest.Err(agent.Execute(ctx, task, nil, workspace.Wait{})) })
			id := r.Request().ID
			go leave()
			r.Must(coretest.Err(mia.Approve(id, false)))
			if held.Err() != nil {
				r.Begin(agent, task)
			}
			r.Equal("launches", launches(r), round+2)
			r.Equal("requests", len(r.Records("approval.requested")), round+1)
		}
	})
}

func TestALateApprovalServesOneRetryAlsoUnderTheNextDaemon(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Fails(coretest.Err(r.Command(coder(r), irreversible)), "no answer yet")
		r.Must(approve(r, "mia", r.Request().ID))
		r.Restart()
		r.Fails(coretest.Err(r.Command(coder(r), irreversible+" origin")), "no answer yet")
		r.Must(coretest.Err(r.Command(coder(r), irreversible)))
		r.Fails(coretest.Err(r.Command(coder(r), irreversible)), "no answer yet")
	})
}

func TestRequestsAndApprovalsExpire(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Fails(coretest.Err(r.Command(coder(r), irreversible)))
		r.Must(approve(r, "mia", r.Request().ID))
		r.Pass(25 * time.Hour)
		r.Fails(coretest.Err(r.Command(coder(r), irreversible)), "no answer yet")
		id := r.Request().ID
		r.Pass(25 * time.Hour)
		r.Fails(approve(r, "mia", id), "there is no open request")
	})
}

func TestAnApprovalGoesWithItsApprover(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.AddUser("bob", identity.Member, "shop")
		r.Fails(coretest.Err(r.Command(coder(r), irreversible)))
		r.Must(approve(r, "bob", r.Request().ID))
		r.Must(r.Core.Host().RemoveUser("bob"))
		r.Fails(coretest.Err(r.Command(coder(r), irreversible)), "no answer yet")
	})
}

func TestAPolicyThatChangedDuringTheWaitHasTheLastWord(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		held := r.GoCommand(coder(r), irreversible)
		r.Reload(coretest.Team + "policy = \"tight\"\n[policies.tight]\nextends = \"guarded\"\nblock = [\"git push\"]")
		r.Must(approve(r, "mia", r.Request().ID))
		r.Fails(held.Err(), "blocked")
		r.Equal("launches", launches(r), 0)
	})
}

func TestAHeldCommandIsToldWhyItsRequestIsVoid(t *testing.T) {
	for told, void := range map[string]func(*coretest.Rig){
		"revoked with your access": func(r *coretest.Rig) { r.Reload(strings.Replace(coretest.Team, `["shop"]`, `["other"]`, 1)) },
		"shop was deleted":         func(r *coretest.Rig) { r.Must(r.Core.Host().DeleteWorkspace("shop")) },
	} {
		t.Run(told, func(t *testing.T) {
			coretest.Run(t, "", func(r *coretest.Rig) {
				r.Use(r.On("shop"))
				held := r.GoCommand(coder(r), irreversible)
				void(r)
				r.Fails(held.Err(), told)
				r.Equal("requests", len(r.Requests()), 0)
			})
		})
	}
}

func TestAWaitCanEndAtAProgramThatTheGateHolds(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		agent := coder(r)
		task := r.Task(agent, "make release")
		verdict := make(chan fake.Verdict)
		go func() { verdict <- task.Program.Exec("git", "push", "--force") }()

		result, err := r.Handle(agent, task.ID).Await(r.Context(), workspace.Wait{UntilHeld: true})
		r.Must(err)
		r.Equal("held by", result.Held, r.Request().ID)
		r.Must(approve(r, "mia", result.Held))
		r.Equal("allowed", (<-verdict).Allowed, true)
	})
}

func TestAPromptIsAnsweredOnceOrEndsWithItsTerminal(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		agent, mia := coder(r), r.Login("mia", "shop")
		terminal := r.Terminal(agent)
		ask := func() *coretest.Pending {
			return coretest.Go(func() error {
				return coretest.Err(r.Handle(agent, terminal.ID).RequestInput(r.Context(), "Which region?", false, time.Time{}, func(string) {}))
			})
		}
		asked := ask()
		id := r.Request().ID
		r.Must(mia.Answer(r.Context(), id, "north"))
		r.Must(asked.Err())
		r.Fails(mia.Answer(r.Context(), id, "south"), "mia answered this", "there is no open request")
		r.Equal("typed", strings.TrimSpace(terminal.Program.Typed()), "north")

		asked = ask()
		id = r.Request().ID
		terminal.Program.GiveTerminalTo("the shell")
		r.Fails(mia.Answer(r.Context(), id, "south"), "nothing was sent")
		r.Fails(asked.Err(), "the program that was reading")
		r.Equal("typed", strings.TrimSpace(terminal.Program.Typed()), "north")

		asked = ask()
		terminal.Program.Exit(0)
		r.Fails(asked.Err(), "its terminal has ended")
	})
}
