package directions

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/state"
)

const (
	configFile     = "ssh_config"
	knownHostsFile = "known_hosts"
)

// WriteFiles makes the files for ssh in the state directory true to its place, and to the current address and users.
func (g *Guide) WriteFiles() error { return g.files.Flush() }

func (g *Guide) writeFiles() (err error) {
	settings := g.access.Settings()
	r := g.recipe(g.listener, settings.Config.PublicAddress)
	lines := slices.Compact([]string{r.knownHosts(), g.recipe(g.listener, "").knownHosts()})
	r.knownHostsFile, err = g.dir.WriteFile(knownHostsFile, []byte(strings.Join(lines, "\n")+"\n"), 0o644)
	if err != nil {
		return err
	}
	for _, user := range settings.Users.All() {
		if path := g.configFileOf(user); path != "" {
			name, _ := filepath.Rel(g.dir.Path, path)
			_, writeErr := g.dir.WriteFile(name, []byte(fileFor(user, r)), 0o644)
			err = errors.Join(err, writeErr)
		}
	}
	return err
}

// fileFor gives an agent's file the shared alias too, since ssh reads no other block with -F.
func fileFor(user identity.User, r recipe) string {
	r.identityFiles = user.IdentityFiles
	if user.Fallback {
		return r.block()
	}
	r.aliases, r.workspaces = []string{ownAlias(user.Name), sharedAlias}, workspacesOf(user, nil)
	return "# For ssh -F only. `berth ssh-config --user " + user.Name + "` prints a block that can stand beside others.\n" + r.block()
}

// configFileOf returns the path of the file in the state directory that connects as user, or "" if there is none.
func (g *Guide) configFileOf(user identity.User) string {
	switch {
	case user.Fallback:
		return filepath.Join(g.dir.Path, configFile)
	case slices.Contains(user.IdentityFiles, g.dir.ClientFile(user.Name, state.ClientKey)):
		return g.dir.ClientFile(user.Name, configFile)
	}
	return ""
}

// Greeting is the line that connects as the fallback operator, or "" if the configuration has users.
func (g *Guide) Greeting() string {
	if owner, _ := g.access.Settings().Users.ByName(access.FallbackOwner); owner.Fallback {
		return commandWith(g.configFileOf(owner), "demo")
	}
	return ""
}
