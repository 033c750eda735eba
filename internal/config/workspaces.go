package config

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/names"
)

// Workspace is the settings of one workspace. A zero duration or CPUs means no limit.
type Workspace struct {
	Memory      int64
	CPUs        float64
	Pids        int64
	Env         map[string]string
	SSHAgent    bool
	IdleTimeout time.Duration
	MaxLifetime time.Duration
	// Secrets are values by the names of their variables.
	Secrets map[string]string
	// Credentials are by the names of their variables too.
	Credentials map[string]*credential.Credential
	// AgentPrograms are the names of policies by the names of programs.
	AgentPrograms map[string]string
	Journal       bool
	// Image is "" for the host's own.
	Image       string
	Filesystem  Filesystem
	Network     Network
	Setup       Setup
	Checkpoints Checkpoints
	// Template is the one that it was made from. LacksTemplate says that the file no longer has that.
	Template      string
	LacksTemplate bool
}

// layer is one table of workspace settings. [defaults] and templates have no pattern.
type layer struct {
	// name is as in the file, such as "workspaces.shop".
	name    string
	pattern string
	changes []func(*Workspace)
}

func (l layer) apply(w *Workspace) {
	for _, change := range l.changes {
		change(w)
	}
}

// alone returns what the layer sets, with zero for what it leaves out.
func (l layer) alone() Workspace {
	w := Workspace{
		Env: map[string]string{}, Secrets: map[string]string{}, AgentPrograms: map[string]string{}, Credentials: map[string]*credential.Credential{},
	}
	l.apply(&w)
	return w
}

// Workspace returns a workspace's settings. Its template lies over [defaults], and the most specific table over both, key by key.
func (c *Config) Workspace(name string) Workspace { return c.settings(name, c.choices[name]) }

func (c *Config) settings(name string, choices Choices) Workspace {
	w := Workspace{
		Network: c.Egress.Default, Memory: 2 << 30, Pids: 1024, IdleTimeout: time.Hour, Checkpoints: defaultCheckpoints(),
		Env: map[string]string{}, Secrets: map[string]string{}, AgentPrograms: defaultAgentPrograms(),
		Credentials: map[string]*credential.Credential{},
	}
	c.defaults.apply(&w)
	c.Templates[choices.Template].layer.apply(&w)
	for _, layer := range c.layers {
		if name != "" && names.Match(layer.pattern, name) {
			layer.apply(&w)
		}
	}
	c.addChoices(&w, choices)
	return w
}

// WithChoicesOf returns the configuration with what users have chosen under another.
func (c *Config) WithChoicesOf(other *Config) *Config {
	with := *c
	with.choices = other.choices
	return &with
}

// Only returns a configuration in which every workspace has these settings.
func Only(settings Workspace) *Config {
	return &Config{defaults: layer{changes: []func(*Workspace){func(w *Workspace) { *w = settings }}}}
}

func (c *Config) readWorkspaces(table value) {
	for _, v := range table.entries() {
		pattern, err := names.ParsePattern(v.name())
		switch {
		case err != nil:
			v.fail("%v", err)
		case c.HasTable(pattern):
			v.fail("there is already a table for %s; letter case makes no difference", pattern)
		default:
			l := c.readSettings("workspaces."+pattern, v, nil)
			l.pattern = pattern
			c.layers = append(c.layers, l)
		}
	}
	slices.SortFunc(c.layers, func(a, b layer) int { return names.CompareSpecificity(a.pattern, b.pattern) })
}

// readSettings reads a table that has a workspace's keys, and those of extra.
func (c *Config) readSettings(name string, table value, extra fields) layer {
	l := layer{name: name}
	known := fields{
		"memory": setting(&l, func(v value) int64 { return v.size(16 << 20) },
			func(w *Workspace, n int64) { w.Memory = n }),
		"cpus": setting(&l, value.cpus,
			func(w *Workspace, n float64) { w.CPUs = n }),
		"pids": setting(&l, func(v value) int { return v.count(8, 4_000_000) },
			func(w *Workspace, n int) { w.Pids = int64(n) }),
		"env": setting(&l, value.env,
			func(w *Workspace, env map[string]string) { maps.Copy(w.Env, env) }),
		"secrets": setting(&l, c.secrets,
			func(w *Workspace, secrets map[string]string) { maps.Copy(w.Secrets, secrets) }),
		"credentials": setting(&l, func(v value) map[string]*credential.Credential { return c.credentials(v, "") },
			func(w *Workspace, credentials map[string]*credential.Credential) {
				maps.Copy(w.Credentials, credentials)
			}),
		"agent_programs": setting(&l, c.agentPrograms,
			func(w *Workspace, programs map[string]string) {
				maps.Copy(w.AgentPrograms, programs)
				if len(programs) == 0 {
					clear(w.AgentPrograms)
				}
			}),
		"journal": setting(&l, value.flag,
			func(w *Workspace, on bool) { w.Journal = on }),
		"ssh_agent": setting(&l, value.flag,
			func(w *Workspace, allowed bool) { w.SSHAgent = allowed }),
		"idle_timeout": setting(&l, value.timeout,
			func(w *Workspace, d time.Duration) { w.IdleTimeout = d }),
		"max_lifetime": setting(&l, value.timeout,
			func(w *Workspace, d time.Duration) { w.MaxLifetime = d }),
	}
	for _, more := range []fields{c.imageFields(&l), c.filesystemFields(&l), c.networkFields(&l), setupFields(&l), checkpointFields(&l), extra} {
		maps.Copy(known, more)
	}
	table.table(known)
	if c.Kubernetes != nil {
		refuseInPods(table, l.alone())
	}
	return l
}

// setting reads a value now, and applies it to each workspace that the layer covers.
func setting[T any](l *layer, read func(value) T, apply func(*Workspace, T)) func(value) {
	return func(v value) {
		result := read(v)
		l.changes = append(l.changes, func(w *Workspace) { apply(w, result) })
	}
}

func (v value) timeout() time.Duration { return v.duration(0) }

func (v value) cpus() float64 {
	n, err := strconv.ParseFloat(v.scalar(), 64)
	if valid := n == 0 || n >= 0.01 && n <= 65536; err != nil || !valid {
		v.fail("%.40q is not a number of CPUs such as 2 or 0.5; the least is 0.01, and 0 means no cap", v.scalar())
	}
	return n
}
