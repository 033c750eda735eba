package vault

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/intercept"
	"github.com/berth-ssh/berth/internal/problem"
)

// offer is the credentials of one workspace under one version of the settings. It does not change.
type offer struct {
	settings *access.Settings
	// all has each credential that someone can use there.
	all []*credential.Credential
	// grants are by placeholder. held has each user's placeholders, the most particular credential first.
	grants map[string]grant
	held   map[string][]string
	// err says that there are no placeholders, since the vault's key cannot be had.
	err error
}

// grant is a credential in the hands of one user. Its placeholder lasts as long as they may use it.
type grant struct {
	*credential.Credential
	holder string
}

// offer follows the current settings, so that a placeholder is void from the moment that they change.
func (a *Account) offer() *offer {
	settings := a.vault.Access.Settings()
	if o := a.current.Load(); o != nil && o.settings == settings && o.err == nil {
		return o
	}
	o := &offer{settings: settings, grants: map[string]grant{}, held: map[string][]string{}}
	for holder, credentials := range settings.Credentials(a.workspace) {
		for _, c := range credentials {
			digits, err := a.vault.derive(fmt.Sprintf("placeholder %q", []string{a.workspace, holder, c.Owner, c.Name}), credential.PlaceholderDigits/2)
			if err != nil {
				return &offer{settings: settings, err: err}
			}
			placeholder := fmt.Sprintf("%s%x", credential.PlaceholderPrefix, digits)
			o.grants[placeholder], o.held[holder] = grant{c, holder}, append(o.held[holder], placeholder)
			if !slices.Contains(o.all, c) {
				o.all = append(o.all, c)
			}
		}
	}
	a.current.Store(o)
	return o
}

// Kit is what a session needs in order to use credentials.
type Kit struct {
	// Authority is what its programs must trust. It is nil if nobody has a credential in the workspace.
	Authority *x509.Certificate
	// Placeholders are by the names of their variables.
	Placeholders map[string]string
	// git is settings for git, as GIT_CONFIG_PARAMETERS has them.
	git string
}

// Kit returns the kit for one of a user's sessions. The error is for them.
func (a *Account) Kit(user string) (Kit, error) {
	o := a.offer()
	if len(o.all) == 0 && o.err == nil {
		return Kit{}, nil
	}
	authority, err := a.Authority()
	if err != nil || o.err != nil {
		return Kit{}, problem.Fault(a.vault.Log, "prepare the credentials", a.workspace, cmp.Or(o.err, err))
	}
	kit := Kit{Authority: authority.Certificate, Placeholders: map[string]string{}}
	for _, placeholder := range o.held[user] {
		c := o.grants[placeholder]
		kit.Placeholders[c.Name] = placeholder
		for _, host := range c.Hosts {
			// git takes the first helper's answer. The helper is the shell's builtins alone.
			kit.git += fmt.Sprintf(` 'credential.https://%s.helper=!f() { echo username=%s; echo password=%s; }; f'`, host, c.Username, placeholder)
			// Over HTTP/2, git 2.39 with curl 7.88 can hang at the end of a large push that has had to wait.
			kit.git += fmt.Sprintf(` 'http.https://%s.version=HTTP/1.1'`, host)
		}
	}
	return kit, nil
}

// AddTo puts the placeholders into a session's variables, over whatever has their names.
func (k Kit) AddTo(env map[string]string) {
	const gitSettings = "GIT_CONFIG_PARAMETERS"
	maps.Copy(env, k.Placeholders)
	if k.git != "" {
		env[gitSettings] = strings.TrimSpace(env[gitSettings] + k.git)
	}
}

// Authority implements intercept.Broker.
func (a *Account) Authority() (*intercept.Authority, error) {
	if authority := a.authority.Load(); authority != nil {
		return authority, nil
	}
	seed, err := a.vault.derive("authority "+a.workspace, 32)
	if err != nil {
		return nil, err
	}
	authority, err := intercept.NewAuthority(a.workspace, seed)
	if err != nil {
		return nil, err
	}
	a.authority.CompareAndSwap(nil, authority)
	return a.authority.Load(), nil
}
