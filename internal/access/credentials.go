package access

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/problem"
)

// Credentials returns, by user, the credentials that their sessions have in a workspace. Of those with one name they have
// the first of these: their own, their owner's while that person may use the workspace too, and the workspace's.
func (s *Settings) Credentials(workspace string) map[string][]*credential.Credential {
	shared := s.Config.Workspace(workspace).Credentials
	if len(shared) == 0 && len(s.Config.UserCredentials) == 0 {
		return nil
	}
	all := map[string][]*credential.Credential{HostUser: firstOfEachName(shared)}
	for _, user := range s.Users.All() {
		if !s.CanEnter(user.Name, workspace) {
			continue
		}
		var owners map[string]*credential.Credential
		if s.CanEnter(user.Owner, workspace) {
			owners = s.Config.UserCredentials[user.Owner]
		}
		all[user.Name] = firstOfEachName(s.Config.UserCredentials[user.Name], owners, shared)
	}
	return all
}

func firstOfEachName(tables ...map[string]*credential.Credential) (chosen []*credential.Credential) {
	for _, table := range tables {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			if !slices.ContainsFunc(chosen, func(c *credential.Credential) bool { return c.Name == name }) {
				chosen = append(chosen, table[name])
			}
		}
	}
	return chosen
}

// maxOwnCredentials is how many one user can set by command.
const maxOwnCredentials = 32

// ownCredential is one that was set by command.
type ownCredential struct {
	Name  string `json:"name"`
	Owner string `json:"owner"`
	credential.Given
}

// CredentialOwner returns whose credentials the principal would change: with "", their own.
func (p *Principal) CredentialOwner(name string) (string, error) {
	user, err := p.SelfServe(identity.Member, "set or remove a credential")
	switch {
	case err != nil:
		return "", err
	case name == "" && p.OnHost():
		return "", errors.New("say whose credential it is, with --user NAME")
	}
	name, err = names.Parse(cmp.Or(name, user.Name))
	if err == nil && name != user.Name {
		_, err = p.Require(identity.Operator, "change another user's credentials")
	}
	if err == nil {
		_, err = p.access.Settings().Find(name)
	}
	return name, err
}

// CredentialStatus is one of a user's own credentials, without its value.
type CredentialStatus struct {
	Name  string   `json:"name"`
	Hosts []string `json:"hosts"`
	// Source is "config" or "command".
	Source string `json:"source"`
}

// OwnCredentials lists those of a user, or with "" of the principal, by name.
func (p *Principal) OwnCredentials(owner string) (rows []CredentialStatus, err error) {
	owner, err = p.CredentialOwner(owner)
	if err != nil {
		return nil, err
	}
	s := p.access.Settings()
	for _, c := range firstOfEachName(s.Config.UserCredentials[owner]) {
		row := CredentialStatus{Name: c.Name, Source: "command"}
		if s.file.UserCredentials[owner][c.Name] != nil {
			row.Source = "config"
		}
		for _, host := range c.Hosts {
			row.Hosts = append(row.Hosts, host.String())
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// SetCredential gives a user, or with "" the principal, a credential for themselves and their agents.
func (p *Principal) SetCredential(owner, name string, given credential.Given) error {
	return p.changeCredential("credential.set", owner, name, func(owner string, others []ownCredential, _ bool) ([]ownCredential, error) {
		c, err := given.Parse(name, owner)
		if err != nil {
			return nil, err
		}
		if count(others, func(c ownCredential) bool { return c.Owner == owner }) >= maxOwnCredentials {
			return nil, problem.Failed("%s already has %d credentials; remove one with `berth credential remove NAME`", owner, maxOwnCredentials)
		}
		given.Value = c.Source.Value
		return append(others, ownCredential{name, owner, given}), nil
	})
}

// RemoveCredential undoes SetCredential, and cuts the requests that are using it.
func (p *Principal) RemoveCredential(owner, name string) error {
	return p.changeCredential("credential.remove", owner, name, func(owner string, others []ownCredential, found bool) ([]ownCredential, error) {
		if !found {
			return nil, fmt.Errorf("%s has set no credential of that name; see `berth credential list`", owner)
		}
		return others, nil
	})
}

// changeCredential gives edit every stored credential but the one that is named, and says whether that was there.
func (p *Principal) changeCredential(event, owner, name string, edit func(owner string, others []ownCredential, found bool) ([]ownCredential, error)) error {
	owner, err := p.CredentialOwner(owner)
	if err != nil {
		return err
	}
	record := p.act(event, "", "")
	record.Credential, record.Owner = name, owner
	return p.access.changeTeam(record, true, func(s *Settings, t *team) (err error) {
		if _, err := p.CredentialOwner(owner); err != nil {
			return err
		}
		if s.file.UserCredentials[owner][name] != nil {
			return problem.Refused("the configuration gives %s the credential %s; only an operator can change it, in the file", owner, name)
		}
		others := without(t.Credentials, func(c ownCredential) bool { return c.Owner == owner && c.Name == name })
		t.Credentials, err = edit(owner, others, len(others) < len(t.Credentials))
		return err
	})
}
