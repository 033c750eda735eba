// Package directions tells users how to connect: with ssh_config blocks, known_hosts lines, and the files for ssh in the state directory.
package directions

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/flush"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/state"
)

// Guide is safe for concurrent use.
type Guide struct {
	dir    *state.Dir
	access *access.Access
	// listener is the first address that the daemon listens on.
	listener string
	files    *flush.Writer
}

// NewGuide returns the guide to a server.
func NewGuide(dir *state.Dir, access *access.Access, listener string) *Guide {
	g := &Guide{dir: dir, access: access, listener: listener}
	g.files = flush.NewWriter(g.writeFiles)
	return g
}

// Directions tell one user how to connect.
type Directions struct {
	User string `json:"user"`
	// Config is a block for ~/.ssh/config, and KnownHosts the line for ~/.ssh/known_hosts.
	Config       string `json:"ssh_config"`
	KnownHosts   string `json:"known_hosts"`
	IdentityFile string `json:"identity_file"`
	// Command connects. On the host it works as it stands when berth made the key; otherwise once Config is in place.
	Command string `json:"command"`
}

// For returns the directions for the user of a name; with "", for the principal, or on the host for the first operator.
// workspaces names those that have been made. The command leads to target, or with "" to the user's first.
func (g *Guide) For(p *access.Principal, name, target string, workspaces []string) (Directions, error) {
	user, err := g.subject(p, name)
	if err != nil {
		return Directions{}, err
	}
	r := g.recipe(cmp.Or(p.LocalAddress(), g.listener), g.access.Config().PublicAddress)
	r.identityFiles, r.workspaces = []string{usualKeyFile(user)}, workspacesOf(user, workspaces)
	switch {
	case user.Role == identity.Agent: // a person's block above it must not lend it a key
		r.aliases, r.unshared = []string{ownAlias(user.Name)}, true
	case name != "":
		r.aliases = []string{ownAlias(user.Name), sharedAlias}
	}
	target = cmp.Or(target, firstWorkspace(user))
	d := Directions{User: user.Name, Command: fmt.Sprintf("ssh %s@%s", target, r.aliases[0])}
	if p.OnHost() && len(user.IdentityFiles) > 0 { // the host's paths mean nothing elsewhere
		r.identityFiles = user.IdentityFiles
		if file := g.configFileOf(user); file != "" {
			d.Command = commandWith(file, target)
		}
	}
	d.Config, d.KnownHosts, d.IdentityFile = r.block(), r.knownHosts(), r.identityFiles[0]
	return d, nil
}

// subject is the user whom For describes.
func (g *Guide) subject(p *access.Principal, name string) (identity.User, error) {
	user, err := p.User()
	if err != nil {
		return user, err
	}
	settings := g.access.Settings()
	if name == "" && p.OnHost() {
		all := settings.Users.All()
		if i := slices.IndexFunc(all, func(u identity.User) bool { return u.Role == identity.Operator }); i >= 0 {
			return all[i], nil
		}
		return user, errors.New("there is no operator to describe; name a user with --user")
	}
	if name == "" {
		return user, nil
	}
	name, err = names.Parse(name)
	if err != nil || name == user.Name {
		return user, err
	}
	if other, _ := settings.Users.ByName(name); other.Dependent && access.Manages(user, other) {
		return other, nil
	}
	if _, err := p.Require(identity.Operator, "see another user's settings"); err != nil {
		return user, err
	}
	return settings.Find(name)
}

// recipe names the public address if there is one, and otherwise the address that was reached or listened on.
func (g *Guide) recipe(address, public string) recipe {
	host, port, _ := net.SplitHostPort(address)
	if ip := net.ParseIP(host); ip != nil && ip.IsUnspecified() {
		host = "localhost"
	}
	if publicHost, publicPort, err := net.SplitHostPort(public); err == nil {
		host, port = publicHost, cmp.Or(publicPort, port)
	}
	return recipe{address: net.JoinHostPort(host, port), hostKey: g.access.Settings().HostKeys[0].PublicKey(), aliases: []string{sharedAlias}}
}

// usualKeyFile is where a user most likely keeps the private key. An agent's must not be its owner's.
func usualKeyFile(user identity.User) string {
	if user.Role != identity.Agent && len(user.Keys) > 0 && user.Keys[0].Comment != identity.MadeKeyComment(user.Name) {
		for _, kind := range []string{"ed25519", "ecdsa", "rsa"} {
			if keyType := user.Keys[0].Public.Type(); strings.HasPrefix(keyType, "sk-") && strings.Contains(keyType, kind) {
				return "~/.ssh/id_" + kind + "_sk"
			} else if strings.Contains(keyType, kind) {
				return "~/.ssh/id_" + kind
			}
		}
	}
	return "~/.ssh/berth_" + user.Name
}

// workspacesOf names those that a user reaches, and those granted by name that are not made yet.
func workspacesOf(user identity.User, made []string) []string {
	all := slices.DeleteFunc(slices.Concat(user.Workspaces, made), func(name string) bool { return strings.Contains(name, "*") || !user.MayUse(name) })
	if len(all) == 0 {
		return []string{firstWorkspace(user)}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func firstWorkspace(user identity.User) string {
	if len(user.Workspaces) == 0 {
		return "demo"
	}
	return strings.ReplaceAll(user.Workspaces[0], "*", "demo")
}
