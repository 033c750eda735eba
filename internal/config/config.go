// Package config reads berth.toml. docs/configuration.md describes every key.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/identity"
)

const (
	systemFile     = "/etc/berth/berth.toml"
	systemStateDir = "/var/lib/berth"
	defaultListen  = "127.0.0.1:2222"
)

// Config is one reading of the configuration. It does not change once loaded.
type Config struct {
	// File is the absolute path that was read, or "" for the defaults.
	File          string
	Listen        []string
	PublicAddress string
	StateDir      string
	Ciphers       []string
	Users         []identity.User
	// UserCredentials are by user, and then by the name of their variable.
	UserCredentials map[string]map[string]*credential.Credential
	Trust           identity.Trust
	Audit           audit.Options
	Limits          Limits
	Agents          Agents
	Terminals       Terminals
	Policies        Policies
	Egress          Egress
	Web             Web
	// SelfService lets members and agents do for themselves what otherwise needs an operator.
	SelfService bool
	Templates   map[string]Template
	// cautious has the names of the policies that allow nothing that the agents' default does not.
	cautious map[string]bool
	recipes  map[string]Recipe
	// Kubernetes is nil for the local backend.
	Kubernetes *Kubernetes
	// MetricsListen is "" for off.
	MetricsListen string
	JSONLog       bool
	// KeyFiles are the other files that were read.
	KeyFiles []string
	// CredentialFiles hold values. CommandFiles are the programs and scripts that credentials' commands name.
	CredentialFiles, CommandFiles []NamedFile

	defaults layer
	// layers are the tables under [workspaces], the most specific last.
	layers []layer
	// choices are by workspace; see With.
	choices map[string]Choices
}

// Source is what the command line says about the configuration. Its values win over the file's.
type Source struct {
	File     string
	StateDir string
	Listen   []string
	// Network and Web are "" unless given.
	Network, Web string
}

// Load reads the file that source or the environment names, else the system's if there is one.
func Load(source Source) (*Config, error) {
	c := &Config{
		Listen: []string{defaultListen}, Ciphers: defaultCiphers(), Limits: defaultLimits(),
		Agents: defaultAgents(), Terminals: defaultTerminals(), Policies: builtInPolicies(),
		UserCredentials: map[string]map[string]*credential.Credential{}, Templates: map[string]Template{},
	}
	if path := source.path(); path != "" {
		if err := c.read(path); err != nil {
			return nil, err
		}
	}
	if len(source.Listen) > 0 {
		c.Listen = nil
		for _, text := range source.Listen {
			address, err := parseListen(text)
			if err != nil {
				return nil, fmt.Errorf("--listen: %w", err)
			}
			c.Listen = append(c.Listen, address)
		}
	}
	if err := errors.Join(c.setProfile(source.Network), c.Web.setListen(source.Web)); err != nil {
		return nil, err
	}
	var err error
	c.StateDir, err = source.stateDir(c.StateDir)
	return c, err
}

// StateDir finds the state directory and checks nothing else, so that a bad
// edit of the file does not cut the operator off from the running daemon.
func StateDir(source Source) (string, error) {
	var configured string
	if path := source.path(); path != "" && source.StateDir == "" {
		err := decodeFile(path, func(top value) {
			if v, ok := top.child("state_dir"); ok {
				configured = v.path()
			}
		})
		if err != nil {
			return "", fmt.Errorf("%w\nmend the file, or give --state-dir", err)
		}
	}
	return source.stateDir(configured)
}

func (s Source) stateDir(configured string) (string, error) {
	switch {
	case s.StateDir != "":
		return filepath.Abs(s.StateDir)
	case configured != "":
		return configured, nil
	}
	return defaultStateDir()
}

func (s Source) path() string {
	if s.File != "" {
		return s.File
	}
	if path := os.Getenv("BERTH_CONFIG"); path != "" {
		return path
	}
	// A file that is there but cannot be read must not turn into the defaults.
	if _, err := os.Lstat(systemFile); !errors.Is(err, fs.ErrNotExist) {
		return systemFile
	}
	return ""
}

func defaultStateDir() (string, error) {
	if os.Geteuid() == 0 {
		return systemStateDir, nil
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "berth"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; give --state-dir", err)
	}
	return filepath.Join(home, ".local/state/berth"), nil
}

func (c *Config) read(path string) error {
	return decodeFile(path, func(top value) {
		c.File = top.file
		c.recipes = c.Policies.read(top) // first, since other tables name them
		c.readBackend(top)               // and this says what they may ask for
		c.cautious = cautiousPolicies(top)
		top.table(fields{
			"listen":            func(v value) { c.Listen = nonEmptyList(v, parseListen) },
			"public_address":    func(v value) { c.PublicAddress = parsed(v, parsePublicAddress) },
			"state_dir":         func(v value) { c.StateDir = v.path() },
			"ciphers":           func(v value) { c.Ciphers = v.ciphers() },
			"user_ca_file":      c.readAuthorities,
			"revoked_keys_file": c.readRevocations,
			"users":             c.readUsers,
			"defaults":          func(v value) { c.defaults = c.readSettings("defaults", v, nil) },
			"templates":         c.readTemplates,
			"self_service":      func(v value) { c.SelfService = v.flag() },
			"workspaces":        c.readWorkspaces,
			"audit":             c.readAudit,
			"limits":            c.Limits.read,
			"agents":            c.Agents.read,
			"terminals":         c.Terminals.read,
			"egress":            c.readEgress,
			"web":               c.Web.read,
			"metrics":           c.readMetrics,
			"log":               c.readLog,
			"policies":          func(value) {},
			"backend":           func(value) {},
			"kubernetes":        func(value) {},
		})
	})
}

func (c *Config) readAudit(v value) {
	v.table(fields{
		"sync":        func(v value) { c.Audit.SyncAlways = v.choice("batch", "always") == "always" },
		"rotate_size": func(v value) { c.Audit.RotateSize = v.size(4 << 10) },
		"max_size":    func(v value) { c.Audit.MaxSize = v.sizeOrZero(8 << 10) },
	})
}
