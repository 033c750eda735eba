package access_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/state"
)

func userNames(r *coretest.Rig) (names []string) {
	users, err := r.Core.Host().Users()
	r.Must(err)
	for _, user := range users {
		names = append(names, user.Name+":"+user.Source)
	}
	return names
}

func TestChangesOfUsersOutliveTheDaemon(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.AddUser("bob", identity.Member, "shop")
		r.AddUser("eve", identity.Member, "shop")
		r.Must(r.Core.Host().RemoveUser("EVE"))
		r.Restart()
		r.Equal("users", userNames(r), "[ada:config bob:state coder:config mia:config]")
		r.Equal("removed by", r.Records("user.remove")[0].By, access.HostUser)
	})
}

func TestChangesThatAreRefused(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		host := r.Core.Host()
		r.Fails(coretest.Err(host.AddUser(identity.User{Name: "mia", Role: identity.Member})), "already a user named mia")
		r.Fails(coretest.Err(host.AddUser(identity.User{Name: "bot", Role: identity.Agent, Owner: "nobody"})), "the owner nobody is not a user")
		r.Fails(host.RemoveUser("mia"), "in the configuration file")
		r.Fails(host.RemoveUser("nobody"), "there is no user nobody")
		r.Equal("users", userNames(r), "[ada:config coder:config mia:config]")
	})
}

func TestAKeyIsMadeForAUserWhoHasNone(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		private, err := r.Login("ada", "shop").AddUser(identity.User{Name: "far", Role: identity.Member})
		r.Must(err)
		r.Contains(string(private), "PRIVATE KEY")
		r.Fails(coretest.Err(os.Stat(r.Dir.ClientFile("far", state.ClientKey))))

		private, err = r.Core.Host().AddUser(identity.User{Name: "near", Role: identity.Member})
		r.Must(err)
		r.Equal("bytes returned on the host", len(private), 0)
		r.Must(coretest.Err(os.Stat(r.Dir.ClientFile("near", state.ClientKey))))
		r.Must(r.Core.Host().RemoveUser("near"))
		r.Fails(coretest.Err(os.Stat(r.Dir.ClientFile("near", state.ClientKey))))
	})
}

// obstruct puts a directory in the place of a file of the state directory, so that not even root can write it.
func obstruct(r *coretest.Rig, name string) (mend func()) {
	file := filepath.Join(r.Dir.Path, name)
	r.Must(os.Rename(file, file+".aside"))
	r.Must(os.MkdirAll(filepath.Join(file, "in-the-way"), 0o700))
	return func() {
		r.Must(os.RemoveAll(file))
		r.Must(os.Rename(file+".aside", file))
	}
}

func TestARemovalThatCannotBeStoredLosesNothing(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Must(coretest.Err(r.Core.Host().AddUser(identity.User{Name: "near", Role: identity.Member})))
		r.AddUser("bob", identity.Member, "shop")
		terminal := r.Terminal(r.Login("bob", "shop").Caller)
		mend := obstruct(r, "users.json")

		r.Fails(r.Core.Host().RemoveUser("near"), "cannot store the users")
		r.Fails(r.Core.Host().RemoveUser("bob"), "cannot store the users")
		r.Must(coretest.Err(os.Stat(r.Dir.ClientFile("near", state.ClientKey))))
		r.Equal("his terminal", r.Status(terminal.ID).State, "running")
		r.Equal("removals", len(r.Records("user.remove")), 0)

		mend()
		r.Must(r.Core.Host().RemoveUser("near"))
		r.Equal("users", userNames(r), "[ada:config bob:state coder:config mia:config]")
	})
}

func TestAReloadThatClashesWithAStoredUserChangesNothing(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.AddUser("bob", identity.Member, "shop")
		_, err := r.Core.Reload(r.Load(coretest.Team+"[users.twin]\nrole = \"operator\"\nkeys = [\"{bob}\"]"), "")
		r.Fails(err, "bob", "twin")
		r.Equal("the key's user", r.Login("bob", "shop").Name(), "bob")
	})
}
