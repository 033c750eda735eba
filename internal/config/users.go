package config

import (
	"errors"
	"math"
	"os"
	"strings"

	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
)

func (c *Config) readUsers(table value) {
	places := map[string]value{}
	for _, v := range table.entries() {
		name, err := names.Parse(v.name())
		if err != nil {
			v.fail("%v", err)
			continue
		}
		places[name] = v
		c.Users = append(c.Users, c.readUser(name, v))
	}
	var conflict *identity.ConflictError
	if _, err := identity.NewDirectory(c.Users, nil, c.Trust); errors.As(err, &conflict) && len(table.problems) == 0 {
		places[conflict.User].fail("%v", err)
	}
}

func (c *Config) readUser(name string, table value) identity.User {
	u := identity.User{Name: name, MaxWorkspaces: identity.DefaultMaxWorkspaces, Configured: true}
	before := len(table.problems)
	table.table(fields{
		"role":           func(v value) { u.Role = parsed(v, identity.ParseRole) },
		"keys":           func(v value) { u.Keys = append(u.Keys, parsedList(v, identity.ParseKey)...) },
		"keys_file":      func(v value) { c.readKeysFile(&u, v) },
		"workspaces":     func(v value) { u.Workspaces = parsedList(v, names.ParsePattern) },
		"max_workspaces": func(v value) { u.MaxWorkspaces = v.count(0, math.MaxInt32) },
		"owner":          func(v value) { u.Owner = parsed(v, names.Parse) },
		"policy":         func(v value) { u.Policy = v.choice(c.Policies.Names()...) },
		"workdir":        func(v value) { u.Workdir = parsed(v, identity.ParseWorkdir) },
		"forwarding":     func(v value) { u.Forwarding = new(v.flag()) },
		"env":            func(v value) { u.Env = v.env() },
		"credentials":    func(v value) { c.UserCredentials[name] = c.credentials(v, name) },
		"shell": func(v value) {
			u.Shell = parsed(v, func(path string) (string, error) { return path, identity.CheckShell(path) })
		},
	})
	if u.Role == "" && len(table.problems) == before {
		table.fail(`needs a role: "operator", "member" or "agent"`)
	}
	return u
}

func (c *Config) readKeysFile(u *identity.User, v value) {
	keys, path := keyFile(c, v, parseKeys)
	u.Keys = append(u.Keys, keys...)
	if private, ok := strings.CutSuffix(path, ".pub"); ok {
		if info, err := os.Stat(private); err == nil && info.Mode().IsRegular() {
			u.IdentityFiles = []string{private}
			c.KeyFiles = append(c.KeyFiles, private)
		}
	}
}
