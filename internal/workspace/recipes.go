package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/recipe"
)

const (
	sshConfigFile  = "ssh_config"
	knownHostsFile = "known_hosts"
	privateKeyFile = "id_ed25519"
)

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

// Directions returns those for a user; with "", for the caller, or on the host for the first operator.
func (c *Caller) Directions(name string) (Directions, error) {
	user, err := c.user()
	if err != nil {
		return Directions{}, err
	}
	users := c.core.current.Load().users
	if name != "" {
		if name, err = names.Parse(name); err != nil {
			return Directions{}, err
		}
	} else if c.OnHost() {
		all := users.All()
		if i := slices.IndexFunc(all, func(u identity.User) bool { return u.Role == identity.Operator }); i >= 0 {
			name = all[i].Name
		} else {
			return Directions{}, errors.New("there is no operator to describe; name a user with --user")
		}
	}
	if name != "" && name != user.Name {
		if _, err := c.require(identity.Operator, "see another user's settings"); err != nil {
			return Directions{}, err
		}
		var ok bool
		if user, ok = users.ByName(name); !ok {
			return Directions{}, fmt.Errorf("there is no user %s; see `berth user list`", name)
		}
	}

	r := c.core.recipe(cmp.Or(c.local, c.core.listener), c.core.Config().PublicAddress)
	r.IdentityFiles, r.Workspaces = []string{usualKeyFile(user)}, c.core.workspacesOf(user)
	d := Directions{User: user.Name, Command: fmt.Sprintf("ssh %s@%s", firstWorkspace(user), recipe.Alias)}
	if c.OnHost() && len(user.IdentityFiles) > 0 { // the host's paths mean nothing elsewhere
		r.IdentityFiles = user.IdentityFiles
		if file := c.core.sshConfigOf(user); file != "" {
			d.Command = recipe.Command(filepath.Join(c.core.dir.Path, file), firstWorkspace(user))
		}
	}
	d.Config, d.KnownHosts, d.IdentityFile = r.Block(), r.KnownHosts(), r.IdentityFiles[0]
	return d, nil
}

// usualKeyFile is where a user most likely keeps the private key. An agent's must not be its owner's.
func usualKeyFile(user identity.User) string {
	if user.Role != identity.Agent && len(user.Keys) > 0 && user.Keys[0].Comment != madeKeyComment(user.Name) {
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
func (c *Core) workspacesOf(user identity.User) []string {
	c.mu.Lock()
	all := slices.AppendSeq(slices.Clone(user.Workspaces), maps.Keys(c.workspaces))
	c.mu.Unlock()
	all = slices.DeleteFunc(all, func(name string) bool { return strings.Contains(name, "*") || !user.MayUse(name) })
	if len(all) == 0 {
		return []string{firstWorkspace(user)}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func madeKeyComment(user string) string { return user + "@berth" }

func firstWorkspace(user identity.User) string {
	if len(user.Workspaces) == 0 {
		return "demo"
	}
	return strings.ReplaceAll(user.Workspaces[0], "*", "demo")
}

// recipe names the public address if there is one, and otherwise the address that was reached or listened on.
func (c *Core) recipe(address, public string) recipe.Recipe {
	host, port, _ := net.SplitHostPort(address)
	if ip := net.ParseIP(host); ip != nil && ip.IsUnspecified() {
		host = "localhost"
	}
	if publicHost, publicPort, err := net.SplitHostPort(public); err == nil {
		host, port = publicHost, cmp.Or(publicPort, port)
	}
	return recipe.Recipe{Address: net.JoinHostPort(host, port), HostKey: c.hostKeys[0].PublicKey()}
}

// makeKey gives a user a new key. It keeps the private half in the state directory, or returns it.
func (c *Core) makeKey(user *identity.User, keep bool) ([]byte, error) {
	key, private, err := identity.GenerateKey(madeKeyComment(user.Name))
	user.Keys = []identity.Key{key}
	if err != nil || !keep {
		return private, err
	}
	path := c.dir.ClientFile(user.Name, privateKeyFile)
	user.IdentityFiles = []string{path}
	if err := c.dir.WriteClientFile(user.Name, privateKeyFile, private, 0o600); err != nil {
		return nil, err
	}
	// Whoever started the daemon through sudo runs ssh without it.
	invoker := identity.Invoker()
	return nil, os.Chown(path, invoker.UID, invoker.GID)
}

// sshConfigOf names the file of the state directory that connects as user, or returns "" if there is none.
func (c *Core) sshConfigOf(user identity.User) string {
	if user.Fallback {
		return sshConfigFile
	}
	if !slices.Contains(user.IdentityFiles, c.dir.ClientFile(user.Name, privateKeyFile)) {
		return ""
	}
	name, _ := filepath.Rel(c.dir.Path, c.dir.ClientFile(user.Name, sshConfigFile))
	return name
}

// writeRecipes keeps the files for ssh in the state directory true to the current address and users.
func (c *Core) writeRecipes() (err error) {
	r := c.recipe(c.listener, c.Config().PublicAddress)
	lines := slices.Compact([]string{r.KnownHosts(), c.recipe(c.listener, "").KnownHosts()})
	if r.KnownHostsFile, err = c.dir.WriteFile(knownHostsFile, []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
		return err
	}
	for _, user := range c.current.Load().users.All() {
		if name := c.sshConfigOf(user); name != "" {
			r.IdentityFiles = user.IdentityFiles
			_, writeErr := c.dir.WriteFile(name, []byte(r.Block()), 0o644)
			err = errors.Join(err, writeErr)
		}
	}
	return err
}

// Greeting is the line that connects as the fallback operator, or "" if the configuration has users.
func (c *Core) Greeting() string {
	if owner, _ := c.current.Load().users.ByName(fallbackOwner); !owner.Fallback {
		return ""
	}
	return recipe.Command(filepath.Join(c.dir.Path, sshConfigFile), "demo")
}
