// Package identity says who owns a key and what that user may reach.
package identity

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/names"
)

// Role is what a user is. The zero value has no rights.
type Role string

// The roles, from most rights to fewest.
const (
	Operator Role = "operator"
	Member   Role = "member"
	Agent    Role = "agent"
)

func roles() []Role { return []Role{Agent, Member, Operator} }

// ParseRole accepts any letter case.
func ParseRole(text string) (Role, error) {
	if role := Role(strings.ToLower(strings.TrimSpace(text))); slices.Contains(roles(), role) {
		return role, nil
	}
	return "", fmt.Errorf("%.40q is not a role; use operator, member or agent", text)
}

// AtLeast reports whether r has all the rights of other.
func (r Role) AtLeast(other Role) bool {
	have := slices.Index(roles(), r)
	return have >= 0 && have >= slices.Index(roles(), other)
}

// DefaultMaxWorkspaces is how many workspaces a member or agent may make.
const DefaultMaxWorkspaces = 20

// User is the owner of some keys. The JSON form is how the state directory keeps those added by command.
type User struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	Keys []Key  `json:"keys"`
	// Workspaces are names and patterns. An operator needs none.
	Workspaces    []string `json:"workspaces,omitempty"`
	MaxWorkspaces int      `json:"max_workspaces"`
	// Owner is the person without whom this agent has no access.
	Owner  string            `json:"owner,omitempty"`
	Policy string            `json:"policy,omitempty"`
	Shell  string            `json:"shell,omitempty"`
	Env    map[string]string `json:"env,omitempty"`
	// Workdir is an absolute path in the workspace. Sessions start there, and --cwd may not leave it.
	Workdir string `json:"workdir,omitempty"`
	// Forwarding is nil for the role's default.
	Forwarding *bool `json:"forwarding,omitempty"`
	// IdentityFiles are where the private keys are on the host, if known. They go into printed recipes.
	IdentityFiles []string `json:"identity_files,omitempty"`
	// Fallback marks the operator that berth makes for itself. It counts only while the configuration has no users.
	Fallback bool `json:"fallback,omitempty"`
	// Configured marks a user of the configuration file, whom no command can change.
	Configured bool `json:"-"`
	// OwnKeys are the fingerprints of the keys that a member has added for themselves.
	OwnKeys []string `json:"own_keys,omitempty"`
	// Dependent marks an agent that its owner made, which never has more than they have now.
	Dependent bool `json:"dependent,omitempty"`

	// Shared and Barred name workspaces that they reach without a grant, and do not reach despite one.
	// Within is the owner of a dependent agent. If it is nil, Hindrance says why. Directory.Derive sets all four.
	Shared, Barred []string `json:"-"`
	Within         *User    `json:"-"`
	Hindrance      string   `json:"-"`
}

// PolicyName is the policy that judges the user's commands.
func (u User) PolicyName() string {
	switch {
	case u.Policy != "":
		return u.Policy
	case u.Role.AtLeast(Member):
		return "people"
	}
	return "guarded"
}

// MayForward reports whether the user may forward ports and sockets.
func (u User) MayForward() bool {
	if u.Dependent && (u.Within == nil || !u.Within.MayForward()) {
		return false
	}
	if u.Forwarding != nil {
		return *u.Forwarding
	}
	return u.Role.AtLeast(Member)
}

// MayUse reports whether the user reaches a workspace.
func (u User) MayUse(workspace string) bool {
	switch {
	case u.Role == Operator:
		return true
	case !u.Role.AtLeast(Agent), u.Dependent && (u.Within == nil || !u.Within.MayUse(workspace)):
		return false
	}
	return slices.Contains(u.Shared, workspace) || u.IsGranted(workspace) && !slices.Contains(u.Barred, workspace)
}

// IsGranted reports whether one of the user's patterns covers a name, or all that another pattern covers.
func (u User) IsGranted(pattern string) bool {
	return slices.ContainsFunc(u.Workspaces, func(own string) bool { return names.Match(own, pattern) })
}

// Grants lists the user's patterns and what is shared with them, without those that are of no use to them now.
func (u User) Grants() []string {
	return slices.DeleteFunc(slices.Concat(u.Workspaces, u.Shared), func(name string) bool { return !u.MayUse(name) })
}

// CheckShell refuses what cannot be a shell's path.
func CheckShell(path string) error {
	if !strings.HasPrefix(path, "/") || strings.ContainsAny(path, "\x00\n") {
		return fmt.Errorf("%.70q is not an absolute path such as \"/bin/zsh\"", path)
	}
	return nil
}

// Home is every workspace's home directory.
const Home = "/workspace"

// ParseWorkdir returns the absolute path of a directory within Home, to which text may be relative.
func ParseWorkdir(text string) (string, error) {
	dir := ResolveDir(Home, text)
	if text == "" || strings.Contains(text, "\x00") || !names.Within(dir, Home) {
		return "", fmt.Errorf("%.70q is not a directory within %s, such as \"api\"", text, Home)
	}
	return dir, nil
}

// ResolveDir makes a directory absolute, as `cd` would from base, without looking at any file.
func ResolveDir(base, dir string) string {
	if dir == "~" || strings.HasPrefix(dir, "~/") {
		dir = Home + dir[1:]
	}
	if path.IsAbs(dir) {
		return path.Clean(dir)
	}
	return path.Join(base, dir)
}
