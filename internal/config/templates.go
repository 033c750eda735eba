package config

import (
	"maps"
	"slices"

	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/names"
)

// Template is a table of settings that is chosen when a workspace is made.
type Template struct {
	Name, Description string
	// Users are the names and patterns of those who may use it, besides operators.
	Users []string
	layer layer
}

// IsFor reports whether `users` covers a name.
func (t Template) IsFor(user string) bool {
	return slices.ContainsFunc(t.Users, func(pattern string) bool { return names.Match(pattern, user) })
}

// Settings are what the template sets, with zero for what it leaves out.
func (t Template) Settings() Workspace { return t.layer.alone() }

// IsPrivate reports whether the template gives something of the host's that not everyone has.
func (t Template) IsPrivate() bool {
	w := t.Settings()
	return len(w.Filesystem.Mounts)+len(w.Filesystem.HostEtc)+len(w.Secrets)+len(w.Credentials) > 0
}

func (c *Config) readTemplates(table value) {
	for _, v := range table.entries() {
		name, err := names.Parse(v.name())
		switch _, twice := c.Templates[name]; {
		case err != nil:
			v.fail("%v", err)
		case twice:
			v.fail("there is already a template named %s; letter case makes no difference", name)
		default:
			t := Template{Name: name}
			t.layer = c.readSettings("templates."+name, v, fields{
				"users":       func(v value) { t.Users = parsedList(v, names.ParsePattern) },
				"description": func(v value) { t.Description = v.shellText() },
			})
			c.Templates[name] = t
		}
	}
}

// HasTable reports whether a table under [workspaces] has exactly this name.
func (c *Config) HasTable(workspace string) bool {
	return slices.ContainsFunc(c.layers, func(l layer) bool { return l.pattern == workspace })
}

// Choices are what commands have settled for one workspace. The JSON form is how the state directory keeps them.
type Choices struct {
	Template string `json:"template,omitempty"`
	// Clone is the directory of the repository that it was made from. Cloning is set until that is there.
	Clone   string `json:"clone,omitempty"`
	Cloning bool   `json:"cloning,omitempty"`
	// Held is set until `workspace create` has finished. Nobody else runs the setup until then.
	Held bool `json:"held,omitempty"`
	// Hosts are from `network allow`, and Packages from `install --keep`.
	Hosts    []string `json:"hosts,omitempty"`
	Packages []string `json:"packages,omitempty"`
}

// With returns the configuration joined with what commands have stored. A user's credential in the file wins over one of the same name.
func (c *Config) With(choices map[string]Choices, credentials []*credential.Credential) *Config {
	joined := *c
	joined.choices, joined.UserCredentials = choices, maps.Clone(c.UserCredentials)
	for _, cred := range credentials {
		own := map[string]*credential.Credential{cred.Name: cred}
		maps.Copy(own, joined.UserCredentials[cred.Owner])
		joined.UserCredentials[cred.Owner] = own
	}
	return &joined
}

// addChoices comes after every table.
func (c *Config) addChoices(w *Workspace, choices Choices) {
	w.Template, w.Setup.Dir, w.Setup.Held = choices.Template, choices.Clone, choices.Held
	for _, name := range choices.Packages {
		if !slices.Contains(w.Filesystem.Packages, name) {
			w.Filesystem.Packages = append(slices.Clip(w.Filesystem.Packages), name)
		}
	}
	if w.Network.Profile == "" && len(choices.Hosts) > 0 { // but a "none" in the file cuts a workspace off
		w.Network = Network{Profile: "allowlist"}
	}
	w.Network.PublicHosts = choices.Hosts
	if _, known := c.Templates[w.Template]; !known && w.Template != "" { // whose limits the defaults may lack
		w.LacksTemplate, w.Network, w.Setup.DeleteAfter = true, Network{Profile: "none"}, 0
	}
}
