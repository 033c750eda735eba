package access_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

func addToken(r *coretest.Rig, user string, lifetime time.Duration) (id, secret string) {
	r.Helper()
	status, secret, err := r.Core.Host().AddToken(user, "ci", lifetime)
	r.Must(err)
	return status.ID, secret
}

func bearer(r *coretest.Rig, kind, secret string) *workspace.Bearer {
	r.Helper()
	b, err := r.Core.AuthenticateToken(kind, secret, coretest.Remote)
	r.Must(err)
	return b
}

func refused(r *coretest.Rig, kind, secret string) {
	r.Helper()
	r.Fails(coretest.Err(r.Core.AuthenticateToken(kind, secret, coretest.Remote)), "unknown, has expired or was removed")
}

func signIn(r *coretest.Rig, c *workspace.Caller) (secret string) {
	r.Helper()
	code, err := c.SignInCode()
	r.Must(err)
	secret, _, err = r.Core.SignIn(code, coretest.Remote)
	r.Must(err)
	return secret
}

func TestATokenHasItsUsersRightsAndIsNotStored(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		_, secret := addToken(r, "mia", 0)
		r.Restart()
		mia := bearer(r, access.APIToken, secret).Caller
		r.Use(mia.At("shop"))
		r.Fails(coretest.Err(r.Command(mia.At("vault"), "exit 0")), "may not use")
		refused(r, access.BrowserToken, secret)
		refused(r, access.APIToken, secret+"x")

		stored, err := os.ReadFile(filepath.Join(r.Dir.Path, "tokens.json"))
		r.Must(err)
		r.Equal("the secret is stored", strings.Contains(string(stored), secret), false)
	})
}

func TestRemovingATokenEndsWhatItOpened(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		id, secret := addToken(r, "mia", 0)
		caller, connection, err := bearer(r, access.APIToken, secret).Hold()
		r.Must(err)
		byToken, byKey := r.Terminal(caller.At("shop")), r.Terminal(r.Login("mia", "shop").Caller)

		r.Fails(r.Core.Host().RemoveToken(secret), "give its ID")
		r.Must(r.Core.Host().RemoveToken(id))
		r.Fails(r.Core.Host().RemoveToken(id), "there is no token")
		r.Fails(connection.Context().Err())
		r.Equal("the token's terminal", r.Status(byToken.ID).Reason, session.Revoked)
		r.Equal("the key's terminal", r.Status(byKey.ID).State, "running")
		r.Restart()
		refused(r, access.APIToken, secret)
	})
}

func TestAnExpiredTokenEndsItsStreamsAndNotItsSessions(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		_, secret := addToken(r, "mia", time.Hour)
		caller, connection, err := bearer(r, access.APIToken, secret).Hold()
		r.Must(err)
		task := r.Task(caller.At("shop"), "make")
		r.Pass(time.Hour - time.Second)
		r.Must(connection.Context().Err())

		r.Pass(time.Second)
		r.Fails(context.Cause(connection.Context()), "has expired")
		refused(r, access.APIToken, secret)
		r.Reload(coretest.Team)
		r.Equal("its task", r.Status(task.ID).State, "running")
	})
}

func TestTokensDoNotPassToANewUserOfTheSameName(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.AddUser("bob", identity.Member, "shop")
		_, token := addToken(r, "bob", 0)
		bob := r.Login("bob", "shop")
		cookie := signIn(r, bob.Caller)
		link, err := bob.SignInCode()
		r.Must(err)

		r.Must(r.Core.Host().RemoveUser("bob"))
		r.AddUser("bob", identity.Operator)
		refused(r, access.APIToken, token)
		refused(r, access.BrowserToken, cookie)
		_, _, err = r.Core.SignIn(link, coretest.Remote)
		r.Fails(err, "has been used or has expired")
	})
}

func TestATokenThatCannotBeStoredDoesNotExist(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		addToken(r, "mia", 0)
		defer obstruct(r, "tokens.json")()
		_, _, err := r.Core.Host().AddToken("ada", "", 0)
		r.Fails(err, "cannot store the token")
		tokens, err := r.Core.Host().Tokens()
		r.Must(err)
		r.Equal("tokens", len(tokens), 1)
	})
}

func TestALinkSignsInOnceAndOnlyInTime(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		mia := r.Login("mia", "shop")
		use := func(code string) error {
			_, _, err := r.Core.SignIn(code, coretest.Remote)
			return err
		}
		prompt, err := mia.SignInCode()
		r.Must(err)
		late, err := mia.SignInCode()
		r.Must(err)

		r.Must(use(prompt))
		r.Fails(use(prompt), "has been used")
		r.Pass(r.Core.Config().Web.LinkLifetime())
		r.Fails(use(late), "has expired")
	})
}

func TestSigningOutLeavesTheTerminals(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		cookie := signIn(r, r.Login("mia", "shop").Caller)
		browser := bearer(r, access.BrowserToken, cookie)
		caller, stream, err := browser.Hold()
		r.Must(err)
		terminal := r.Terminal(caller.At("shop"))

		r.Must(browser.SignOut())
		r.Fails(stream.Context().Err())
		refused(r, access.BrowserToken, cookie)
		r.Equal("the terminal", r.Status(terminal.ID).State, "running")
		r.Equal("sign-outs", r.Reasons("web.signout"), "[closed]")
	})
}
