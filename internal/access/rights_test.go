package access_test

import (
	"errors"
	"testing"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

func TestWhoMayLogIn(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		for _, c := range []struct{ user, workspace, refusal string }{
			{"ada", "anything", ""},
			{"mia", "shop", ""},
			{"mia", "SHOP", ""},
			{"mia", "scratch-1", ""},
			{"coder", "shop", ""},
			{"mia", "vault", "log in to one of yours (shop, scratch-*)"},
			{"coder", "scratch-1", "coder may not use the workspace scratch-1"},
			{"ada", "../etc", "the login name is the workspace"},
		} {
			_, err := r.Core.Connect(coretest.Attempt(c.user, c.workspace))
			if c.refusal == "" {
				r.Must(err)
				continue
			}
			r.Fails(err, c.refusal)
			r.Equal("the exit code", problem.Code(err), session.ExitRefused)
		}
		r.Equal("refusals", r.Reasons("auth.refused"), "[not-granted not-granted bad-name]")
		r.Equal("connections", r.Core.Stats().Connections, 5)
	})
}

func TestAStrangerLearnsNothing(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		known, _ := r.Core.Recognizes(coretest.Attempt("stranger", "shop"))
		r.Equal("a stranger is known", known, false)
		known, _ = r.Core.Recognizes(coretest.Attempt("mia", "vault"))
		r.Equal("mia is known at any login name", known, true)

		_, err := r.Core.Connect(coretest.Attempt("stranger", "shop"))
		r.Equal("the key is unknown", errors.Is(err, identity.ErrUnknownKey), true)
		r.Equal("refusals", r.Reasons("auth.refused"), "[no-valid-key]")
	})
}

func TestWhatEachRoleMayDo(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Use(r.On("shop"))
		for _, c := range []struct {
			action string
			least  identity.Role
			do     func(*workspace.Caller) error
		}{
			{"list sessions", identity.Agent, func(c *workspace.Caller) error { return coretest.Err(c.Sessions("", true)) }},
			{"answer", identity.Member, func(c *workspace.Caller) error { return c.MayAnswer() }},
			{"sign in", identity.Member, func(c *workspace.Caller) error { return coretest.Err(c.SignInCode()) }},
			{"stop", identity.Member, func(c *workspace.Caller) error { return c.StopWorkspace("shop") }},
			{"delete", identity.Operator, func(c *workspace.Caller) error { return c.MayDeleteWorkspace("shop") }},
			{"list users", identity.Operator, func(c *workspace.Caller) error { return coretest.Err(c.Users()) }},
			{"list tokens", identity.Operator, func(c *workspace.Caller) error { return coretest.Err(c.Tokens()) }},
			{"list images", identity.Operator, func(c *workspace.Caller) error { return coretest.Err(c.Images()) }},
			{"read the trail", identity.Operator, func(c *workspace.Caller) error { return coretest.Err(c.AuditDir()) }},
			{"change a user", identity.Operator, func(c *workspace.Caller) error {
				return coretest.Err(c.AddUser(identity.User{Name: "by-" + c.Name(), Role: identity.Member}))
			}},
		} {
			for user, role := range map[string]identity.Role{"ada": identity.Operator, "mia": identity.Member, "coder": identity.Agent} {
				err := c.do(r.Login(user, "shop").Caller)
				r.Equal(user+" may "+c.action, err == nil, role.AtLeast(c.least))
			}
		}
	})
}

func TestWhoMayForward(t *testing.T) {
	coretest.Run(t, `
[users.tunnel]
role = "member"
keys = ["restrict {tunnel}"]
workspaces = ["*"]

[workspaces.signing]
ssh_agent = true
`, func(r *coretest.Rig) {
		may := func(user, workspace, kind string) error {
			return coretest.Err(r.Login(user, workspace).MayForward(kind))
		}
		r.Must(may("mia", "shop", access.LocalForward))
		r.Must(may("ada", "signing", access.AgentForward))
		r.Fails(may("coder", "shop", access.LocalForward), "forwarding = true")
		r.Fails(may("ada", "shop", access.AgentForward), "ssh_agent = true")
		r.Fails(may("tunnel", "shop", access.RemoteForward), "port-forwarding")
		r.Fails(may("tunnel", "signing", access.AgentForward), "agent-forwarding")
	})
}

func TestConnectionLimits(t *testing.T) {
	coretest.Run(t, "[limits]\nconnections = 3\nconnections_per_user = 2", func(r *coretest.Rig) {
		connect := func(user string) error { return coretest.Err(r.Core.Connect(coretest.Attempt(user, "shop"))) }
		first := r.Login("mia", "shop")
		r.Must(connect("mia"))
		r.Fails(connect("mia"), "limits.connections_per_user")
		r.Must(connect("ada"))
		r.Fails(connect("coder"), "limits.connections)")

		first.Close(session.Disconnected)
		r.Must(connect("mia"))
		r.Equal("opens", len(r.Records("connection.open")), 4)
		r.Equal("closes", r.Reasons("connection.close"), "[disconnected]")
	})
}
