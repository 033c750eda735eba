package access_test

import (
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/workspace"
)

const selfService = "self_service = true\n" + coretest.Team

func addAgent(c *workspace.Caller, name string, edit access.UserEdit) error {
	key, _ := identity.ParseKey(coretest.KeyLine(name))
	edit.Role = new("agent")
	agent, err := c.NewUser(name, edit, []identity.Key{key})
	if err != nil {
		return err
	}
	return coretest.Err(c.AddUser(agent))
}

func create(r *coretest.Rig, c *workspace.Caller, name, template string) error {
	return coretest.Err(c.Create(r.Context(), workspace.Order{Name: name, Template: template}, nil))
}

func userRow(r *coretest.Rig, name string) (found access.UserStatus) {
	rows, err := r.Core.Host().Users()
	r.Must(err)
	for _, row := range rows {
		if row.Name == name {
			found = row
		}
	}
	return found
}

func TestSelfServiceIsOffByDefault(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		mia := r.Login("mia", "scratch-old").Caller
		r.Use(mia)
		for _, err := range []error{
			create(r, mia, "scratch-1", ""), mia.DeleteWorkspace("scratch-old"), mia.ShareWorkspace("scratch-old", "coder", true),
			addAgent(mia, "bot", access.UserEdit{}), mia.SetCredential("", "A", credential.Given{}), mia.DropHost("a.example"),
			coretest.Err(mia.AskForHost(r.Context(), "a.example", false, nil)), mia.InstallAndKeep(r.Context(), []string{"jq"}, nil, r.Output()),
			coretest.Err(mia.OfferPreview(r.Context(), 80, nil, 0)), coretest.Err(mia.Previews("")), coretest.Err(mia.Templates()),
		} {
			r.Fails(err, "only an operator", "self_service = true")
		}
		r.Reload(selfService)
		r.Fails(mia.DeleteWorkspace("scratch-old"), "it has no maker")
	})
}

func TestWhoIsAMaker(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Reload(selfService + "[workspaces.scratch-named]\n[users.bob]\nrole = 'member'\nkeys = ['{bob}']\nworkspaces = ['scratch-bob']")
		mia := r.Login("mia", "shop").Caller
		r.Use(r.Login("coder", "shop").Caller)
		r.Must(create(r, mia, "scratch-named", ""))
		r.Fails(create(r, mia, "scratch-bob", ""), "gives the name scratch-bob to bob")
		r.Fails(coretest.Err(mia.Fork(r.Context(), "shop", "scratch-bob", "", nil)), "gives the name scratch-bob to bob")
		r.Use(mia.At("scratch-bob"))
		r.Must(coretest.Err(mia.Fork(r.Context(), "shop", "scratch-fork", "", nil)))
		for name, maker := range map[string]string{"shop": "mia", "scratch-named": "", "scratch-bob": "", "scratch-fork": "mia"} {
			r.Equal("the maker of "+name, r.Workspace(name).Maker, maker)
		}
		r.Fails(r.Login("coder", "shop").DeleteWorkspace("shop"), "only a person")
	})
}

func TestATemplateLiesBetweenTheTables(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		const tables = "[defaults]\nenv = { A = 'd', B = 'd', C = 'd' }\nnetwork = 'public'\n[workspaces.'scratch-*']\nenv = { C = 'w' }\n"
		r.Reload(selfService + tables + "[templates.Go]\nusers = ['mia']\nenv = { B = 't', C = 't' }\n[templates.staff]\nenv = { B = 's' }")
		mia := r.Login("mia", "shop").Caller
		r.Must(create(r, mia, "scratch-1", "GO"))
		r.Fails(create(r, mia, "scratch-2", "staff"), "may not use the template", "an operator")
		r.Must(create(r, r.Core.Host(), "scratch-2", "staff"))
		r.Restart()
		r.Equal("the variables", r.Core.Config().Workspace("scratch-1").Env, map[string]string{"A": "d", "B": "t", "C": "w"})

		mia = r.Login("mia", "shop").Caller
		for source, template := range map[string]string{"scratch-1": "go", "scratch-2": ""} {
			fork, err := mia.Fork(r.Context(), source, source+"-fork", "", nil)
			r.Must(err)
			r.Equal("the template of a fork of "+source, fork.Template, template)
		}
		r.Must(mia.StopWorkspace("scratch-1"))
		r.Reload(selfService + tables)
		r.Fails(coretest.Err(r.Command(mia.At("scratch-1"), "true")), "[templates.go]")
		r.Equal("its network", r.Core.Config().Workspace("scratch-1").Network.Profile, "none")
		r.Must(mia.DeleteWorkspace("scratch-1"))
		r.Use(mia.At("scratch-1"))
	})
}

func TestSessionsEndWithWhatTheyRestOn(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Reload(selfService)
		r.AddUser("ann", identity.Member, "api", "other")
		r.AddUser("bob", identity.Member)
		ann := r.Login("ann", "api").Caller
		r.Must(create(r, ann, "api", ""))
		r.Must(ann.ShareWorkspace("api", "bob", true))
		bob := r.Login("bob", "api").Caller
		r.Fails(bob.ShareWorkspace("api", "mia", true), "only its maker ann")
		r.Must(addAgent(bob, "bot", access.UserEdit{Grant: []string{"api"}}))
		sessions := []coretest.Session{r.Terminal(bob), r.Task(r.Login("bot", "api").Caller, "wait")}
		r.Must(coretest.Err(bob.OfferPreview(r.Context(), 80, nil, 0)))

		r.Must(r.Core.Host().SetUser("ann", access.UserEdit{Revoke: []string{"api"}}))
		for _, s := range sessions {
			r.Equal("its end", r.Status(s.ID).Reason, "revoked")
		}
		r.Equal("the preview's end", r.Reasons("preview.remove"), []string{"revoked"})
		r.Equal("what ann keeps", userRow(r, "ann").Workspaces, []string{"other"})
	})
}

func TestAnAgentsPolicyAndName(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		const more = "[templates.t]\nusers = ['newcomer']\n[policies.tight]\nblock = ['make']\n[policies.odd]\nextends = 'people'\nblock = ['make']\n[policies.later]\n"
		r.Reload(selfService + more)
		r.AddUser("ann", identity.Member, "api")
		ann := r.Login("ann", "api").Caller
		r.Fails(addAgent(ann, "bot", access.UserEdit{Policy: new("odd")}), "allows more than the agents' default")
		r.Fails(addAgent(ann, "newcomer", access.UserEdit{}), "gives this name or key to someone else")
		r.Fails(addAgent(ann, "bot", access.UserEdit{Owner: new("mia")}), "only agents of their own")
		r.Fails(r.Login("mia", "shop").SetUser("coder", access.UserEdit{Grant: []string{"scratch-1"}}), "only an operator may change coder")
		r.Fails(ann.SetUser("ann", access.UserEdit{Grant: []string{"shop"}}), "only an operator may change the rest")
		r.Must(addAgent(ann, "bot", access.UserEdit{Policy: new("later"), Grant: []string{"api"}}))

		r.Reload(selfService + more + "families = { irreversible = 'allow' }")
		r.Equal("once its policy has been weakened", userRow(r, "bot").Policy, "guarded")
		r.Must(r.Core.Host().SetUser("ann", access.UserEdit{Policy: new("tight")}))
		r.Equal("under a stricter owner", userRow(r, "bot").Policy, "tight")
		r.Must(r.Core.Host().SetUser("ann", access.UserEdit{Policy: new("odd")}))
		r.Fails(coretest.Err(r.Core.Connect(coretest.Attempt("bot", "api"))), "its owner's policy odd")

		r.Reload(selfService + more + "[users.bot]\nrole = 'member'")
		r.Equal("whose the name is", userRow(r, "bot").Source, "config")
		r.Equal("the removal", r.Reasons("user.remove"), []string{"revoked"})
	})
}

func TestALimitedSignInMakesNothingLasting(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Reload(selfService + "[users.far]\nrole = 'member'\nkeys = ['expiry-time=\"29990101\" {far}']\nworkspaces = ['shop']")
		far := r.Login("far", "shop").Caller
		_, secret, err := r.Core.Host().AddToken("mia", "", 0)
		r.Must(err)
		byToken, err := r.Core.AuthenticateToken(access.APIToken, secret, "")
		r.Must(err)
		for _, c := range []*workspace.Caller{far, byToken.Caller, browser(r, far).Caller, browser(r, byToken.Caller).Caller} {
			r.Fails(addAgent(c, "bot", access.UserEdit{}), "nothing more lasting", "plain key")
		}
		r.Must(addAgent(browser(r, r.Login("mia", "shop").Caller).Caller, "bot", access.UserEdit{}))
		r.Fails(byToken.Caller.SetUser("bot", access.UserEdit{Grant: []string{"shop"}}), "an API token")
		r.Must(byToken.Caller.RemoveUser("bot"))
	})
}

func browser(r *coretest.Rig, c *workspace.Caller) *workspace.Bearer {
	code, err := c.SignInCode()
	r.Must(err)
	secret, _, err := r.Core.SignIn(code, "")
	r.Must(err)
	bearer, err := r.Core.AuthenticateToken(access.BrowserToken, secret, "")
	r.Must(err)
	return bearer
}

func TestWhoMayOpenAPreview(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Reload(selfService + "[users.far]\nrole = 'member'\nkeys = ['permitopen=\"localhost:81\" {far}']\nworkspaces = ['api']")
		r.AddUser("ann", identity.Member, "api")
		ann := r.Login("ann", "api").Caller
		preview, err := ann.OfferPreview(r.Context(), 80, []string{"Mia"}, time.Hour)
		r.Must(err)
		far, guest := r.Login("far", "api").Caller, browser(r, r.Login("mia", "shop").Caller)
		r.Fails(coretest.Err(far.OfferPreview(r.Context(), 81, []string{"mia"}, 0)), "only its maker ann")
		r.Fails(coretest.Err(browser(r, far).Visit(r.Context(), preview.ID)), "permitopen")

		visit, err := guest.Visit(r.Context(), preview.ID)
		r.Must(err)
		r.Must(r.Core.Host().SetUser("ann", access.UserEdit{Forwarding: new(false)}))
		r.Fails(visit.Context().Err(), "canceled")
		visit.Close()
		r.Fails(coretest.Err(guest.Visit(r.Context(), preview.ID)), "not for mia")

		r.Must(r.Core.Host().SetUser("ann", access.UserEdit{Forwarding: new(true)}))
		visit, err = guest.Visit(r.Context(), preview.ID)
		r.Must(err)
		defer visit.Close()
		r.Pass(time.Hour)
		r.Fails(visit.Context().Err(), "deadline")
		r.Fails(coretest.Err(guest.Visit(r.Context(), preview.ID)), "has ended")
		r.Equal("records of visits", len(r.Records("preview.visit")), 1)
	})
}

func TestAPrivateWorkspaceStaysSo(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		const template = "[templates.t]\nusers = ['mia']\n"
		r.Reload(selfService + template + "mounts = [{ host = '/srv', at = 'srv' }]")
		r.AddUser("bob", identity.Member, "scratch-*")
		r.Must(create(r, r.Login("mia", "shop").Caller, "scratch-1", "t"))
		for _, later := range []string{template, ""} {
			r.Reload(selfService + later)
			r.Restart()
			r.Fails(coretest.Err(r.Core.Connect(coretest.Attempt("bob", "scratch-1"))), "a template that is not for bob")
		}
	})
}

func TestAMembersKeys(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		keys := func(line string) []identity.Key {
			parsed, err := identity.ParseKeys(line)
			r.Must(err)
			return parsed
		}
		r.Reload(selfService)
		r.AddUser("ann", identity.Member, "api")
		ann := r.Login("ann", "api").Caller
		r.Fails(ann.AddKeys("ann", keys(coretest.KeyLine("ada"))), "gives this key to someone else")
		r.Fails(ann.SetUser("ann", access.UserEdit{Shell: new("/bin/sh")}), "only an operator")
		r.Must(ann.AddKeys("ann", keys(coretest.KeyLine("carol"))))
		r.Must(addAgent(ann, "bot", access.UserEdit{Grant: []string{"api"}}))
		r.Reload(selfService + "[users.carol]\nrole = 'operator'\nkeys = ['{carol}']")
		r.Restart()
		r.Equal("whose the key is", r.Login("carol", "api").Name(), "carol")

		r.Must(r.Core.Host().AddKeys("ann", keys(`expiry-time="19990101" `+coretest.KeyLine("ann"))))
		r.Fails(coretest.Err(r.Core.Connect(coretest.Attempt("bot", "api"))), "with that of its owner")
	})
}
