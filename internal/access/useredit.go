package access

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
)

// UserEdit is what `user add` and `user set` are given. What is nil stays as it is, and an empty value restores the default.
type UserEdit struct {
	Role          *string   `json:"role,omitempty"`
	Owner         *string   `json:"owner,omitempty"`
	Policy        *string   `json:"policy,omitempty"`
	Shell         *string   `json:"shell,omitempty"`
	Workdir       *string   `json:"workdir,omitempty"`
	Workspaces    *[]string `json:"workspaces,omitempty"`
	MaxWorkspaces *int      `json:"max_workspaces,omitempty"`
	Forwarding    *bool     `json:"forwarding,omitempty"`
	// Grant and Revoke add patterns to Workspaces, and take them out.
	Grant  []string `json:"grant,omitempty"`
	Revoke []string `json:"revoke,omitempty"`
	// Env has entries of the form NAME=VALUE.
	Env []string `json:"env,omitempty"`
}

// NewUser returns a user for AddUser.
func (p *Principal) NewUser(name string, edit UserEdit, keys []identity.Key) (identity.User, error) {
	if err := p.MayManageUsers(); err != nil {
		return identity.User{}, err
	}
	name, err := names.Parse(name)
	if err != nil {
		return identity.User{}, err
	}
	if edit.Role == nil {
		return identity.User{}, errors.New("give a role: operator, member or agent")
	}
	user := identity.User{Name: name, Keys: keys, MaxWorkspaces: identity.DefaultMaxWorkspaces}
	err = edit.apply(&user, p.access.Config().Policies)
	return user, err
}

// SetUser is ChangeUser with an edit.
func (p *Principal) SetUser(name string, edit UserEdit) error {
	return p.ChangeUser(name, func(u *identity.User) error {
		if reflect.ValueOf(edit).IsZero() {
			return errors.New("nothing to change; see `berth user set --help`")
		}
		return edit.apply(u, p.access.Config().Policies)
	})
}

func (e UserEdit) apply(u *identity.User, policies config.Policies) error {
	var errs []error
	note := func(flag string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("--%s: %w", flag, err))
		}
	}
	text := func(flag string, given, field *string, parse func(string) (string, error)) {
		var err error
		switch {
		case given == nil:
		case *given == "":
			*field = ""
		default:
			*field, err = parse(*given)
		}
		note(flag, err)
	}
	if e.Role != nil {
		var err error
		u.Role, err = identity.ParseRole(*e.Role)
		note("role", err)
	}
	if u.Role != identity.Agent {
		u.Owner = ""
	}
	text("owner", e.Owner, &u.Owner, names.Parse)
	text("workdir", e.Workdir, &u.Workdir, identity.ParseWorkdir)
	text("shell", e.Shell, &u.Shell, func(path string) (string, error) { return path, identity.CheckShell(path) })
	text("policy", e.Policy, &u.Policy, func(name string) (string, error) {
		_, err := policies.Named(name)
		return strings.ToLower(name), err
	})
	if e.Forwarding != nil {
		u.Forwarding = e.Forwarding
	}
	if e.MaxWorkspaces != nil {
		u.MaxWorkspaces = *e.MaxWorkspaces
		if u.MaxWorkspaces < 0 || u.MaxWorkspaces > math.MaxUint16 {
			note("max-workspaces", fmt.Errorf("give a number from 0 to %d", math.MaxUint16))
		}
	}
	if e.Workspaces != nil {
		u.Workspaces = nil
		note("workspaces", grant(u, *e.Workspaces))
	}
	note("grant", grant(u, e.Grant))
	note("revoke", revoke(u, e.Revoke))
	note("env", setVariables(u, e.Env))
	return errors.Join(errs...)
}

func grant(u *identity.User, patterns []string) error {
	for _, text := range patterns {
		pattern, err := names.ParsePattern(strings.TrimSpace(text))
		if err != nil {
			return err
		}
		if !slices.Contains(u.Workspaces, pattern) {
			u.Workspaces = append(slices.Clip(u.Workspaces), pattern)
		}
	}
	return nil
}

func revoke(u *identity.User, texts []string) error {
	had := u.Workspaces
	var revoked identity.User
	if err := grant(&revoked, texts); err != nil {
		return err
	}
	for _, pattern := range revoked.Workspaces {
		u.Workspaces = without(u.Workspaces, func(own string) bool { return own == pattern })
	}
	for _, pattern := range revoked.Workspaces {
		switch {
		case u.IsGranted(pattern):
			return fmt.Errorf("%s would still have %s through another of %q; revoke that too, or set --workspaces", u.Name, pattern, u.Workspaces)
		case !slices.Contains(had, pattern):
			return fmt.Errorf("%s has no grant %s, but %q; take a share back with `berth workspace unshare`", u.Name, pattern, had)
		}
	}
	return nil
}

func setVariables(u *identity.User, entries []string) error {
	for _, entry := range entries {
		name, value, ok := strings.Cut(entry, "=")
		if !ok || name == "" || strings.Contains(entry, "\x00") {
			return errors.New("give a variable as NAME=VALUE, or as NAME= to take it away")
		}
		env := map[string]string{}
		maps.Copy(env, u.Env)
		env[name] = value
		if value == "" {
			delete(env, name)
		}
		u.Env = env
	}
	return nil
}

// AddKeys gives a user more keys, or new options for those that they have.
func (p *Principal) AddKeys(name string, keys []identity.Key) error {
	return p.ChangeUser(name, func(u *identity.User) error {
		for _, key := range keys {
			u.Keys = slices.DeleteFunc(u.Keys, hasFingerprint(key.Fingerprint()))
		}
		u.Keys = append(u.Keys, keys...)
		return nil
	})
}

// RemoveKeys takes keys away, and ends the connections that use them.
func (p *Principal) RemoveKeys(name string, fingerprints []string) error {
	return p.ChangeUser(name, func(u *identity.User) error {
		for _, fingerprint := range fingerprints {
			if !slices.ContainsFunc(u.Keys, hasFingerprint(fingerprint)) {
				return fmt.Errorf("%s has no key %.70q; see `berth user list`", u.Name, fingerprint)
			}
		}
		for _, fingerprint := range fingerprints {
			u.Keys = slices.DeleteFunc(u.Keys, hasFingerprint(fingerprint))
		}
		return nil
	})
}

func hasFingerprint(fingerprint string) func(identity.Key) bool {
	return func(key identity.Key) bool {
		return key.Fingerprint() == "SHA256:"+strings.TrimPrefix(fingerprint, "SHA256:")
	}
}
