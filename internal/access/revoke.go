package access

import (
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/session"
)

// sessionsFirst is how long a revoked connection stays open for its sessions to be told why they end.
const sessionsFirst = 400 * time.Millisecond

// Enforce ends what the current settings no longer allow, and returns when that is over. Any number of calls may run at once.
func (a *Access) Enforce() {
	a.links.drop(func(link token) bool { return a.voidness(link) != "" })
	_, _ = a.dropTokens("", a.voidness) // which also ends the sessions and connections, and logs its failure
	if a.lapsed(a.Settings().stored) != nil {
		if err := a.usersFile.Flush(); err != nil {
			a.log.Error("cannot store that agents have gone with their owner", "error", err)
		}
	}
	a.hooks.Changed()

	settings := a.Settings()
	for _, warning := range settings.Users.Warnings() {
		a.log.Warn(warning)
	}
	for _, user := range settings.Users.All() {
		if _, err := settings.Config.Policies.Named(user.PolicyName()); err != nil {
			a.log.Warn("a user can run nothing", "user", user.Name, "error", err)
		}
	}
}

// revoke ends the sessions and connections that have lost their right.
func (a *Access) revoke() {
	a.dropPreviews(a.previewVoidness)
	defer a.storeTeam()
	var lost []*Login
	causes := map[string]*session.Cause{}
	for _, login := range a.logins.list() {
		if err := login.lostRight(); err != nil {
			lost = append(lost, login)
			causes[login.connection] = &session.Cause{Reason: session.Revoked, Message: err.Error()}
		}
	}
	sessionsEnded := make(chan struct{})
	go func() {
		defer close(sessionsEnded)
		a.hooks.Revoke(causes)
	}()
	select {
	case <-sessionsEnded:
	case <-time.After(sessionsFirst):
	}

	var ends sync.WaitGroup
	for _, login := range lost {
		ends.Go(func() { login.end(causes[login.connection]) })
	}
	ends.Wait()
	select {
	case <-sessionsEnded:
	case <-a.logins.closing: // a process that is stuck in the kernel must not hold up the daemon's end
	}
}
