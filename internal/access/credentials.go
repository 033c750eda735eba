package access

import (
	"maps"
	"slices"

	"github.com/berth-ssh/berth/internal/credential"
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
