package access

import (
	"maps"
	"reflect"
	"slices"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/problem"
)

// team is what users have arranged by command, as it is stored. It does not change, and neither does any list in it.
type team struct {
	Workspaces  map[string]deed `json:"workspaces"`
	Credentials []ownCredential `json:"credentials,omitempty"`
	Previews    []preview       `json:"previews,omitempty"`
}

// deed is what the team knows of one workspace.
type deed struct {
	config.Choices
	Maker string `json:"maker,omitempty"`
	// OperatorChose says that the template's `users` do not bound who enters.
	OperatorChose bool `json:"operator_chose,omitempty"`
	// Private is set for good once its template has been private, since a running container and the files keep what that gave.
	Private bool    `json:"private,omitempty"`
	Shares  []share `json:"shares,omitempty"`
}

// share lets a user in. Unless an operator gave it, it holds only while the maker has the workspace.
type share struct {
	User       string `json:"user"`
	ByOperator bool   `json:"by_operator,omitempty"`
}

// edited returns a changed copy, or t if edit changes nothing.
func (t *team) edited(edit func(*team)) *team {
	next := &team{map[string]deed{}, slices.Clone(t.Credentials), slices.Clone(t.Previews)}
	maps.Copy(next.Workspaces, t.Workspaces)
	edit(next)
	maps.DeleteFunc(next.Workspaces, func(_ string, d deed) bool { return reflect.ValueOf(d).IsZero() })
	if reflect.DeepEqual(next, t) {
		return t
	}
	return next
}

// without returns a new list, which is nil if it is empty.
func without[T any](list []T, drops func(T) bool) (kept []T) {
	for _, item := range list {
		if !drops(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func count[T any](list []T, counts func(T) bool) int { return len(list) - len(without(list, counts)) }

// keepOnly forgets whoever is not a user, so that a new one of their name inherits nothing.
func (t *team) keepOnly(users *identity.Directory) {
	gone := func(name string) bool {
		_, known := users.ByName(name)
		return !known
	}
	for name, d := range t.Workspaces {
		if gone(d.Maker) {
			d.Maker = ""
		}
		d.Shares = without(d.Shares, func(s share) bool { return gone(s.User) || d.Maker == "" && !s.ByOperator })
		t.Workspaces[name] = d
	}
	t.Credentials = without(t.Credentials, func(c ownCredential) bool { return gone(c.Owner) })
	for i, p := range t.Previews {
		t.Previews[i].With = without(p.With, gone)
	}
}

func (t *team) notePrivate(templates map[string]config.Template) {
	for name, d := range t.Workspaces {
		if d.Template != "" && !d.Private && templates[d.Template].IsPrivate() {
			d.Private = true
			t.Workspaces[name] = d
		}
	}
}

// editTeam changes the team in memory. edit may refuse, and must be quick. It is given the settings as they are.
func (a *Access) editTeam(edit func(*Settings, *team) error) error {
	return a.update(func(s *Settings) (err error) {
		next := s.team.edited(func(t *team) { err = edit(s, t) })
		if err != nil || next == s.team {
			return err
		}
		s.team = next
		return s.derive(s.file, s.stored)
	})
}

// changeTeam is editTeam, which also records and stores the change. If it takes something away, it ends what that no longer allows.
func (a *Access) changeTeam(record audit.Record, takesAway bool, edit func(*Settings, *team) error) error {
	if err := a.editTeam(edit); err != nil {
		return err
	}
	a.auditor.AuditDeferred(record)
	if takesAway {
		a.revoke()
	}
	if err := a.teamFile.Flush(); err != nil {
		return problem.Fault(a.log, "store the change, which may hold only until the server restarts", record.Workspace, err)
	}
	return nil
}

// changeDeed is changeTeam for the deed of the record's workspace.
func (a *Access) changeDeed(record audit.Record, takesAway bool, edit func(*Settings, *deed) error) error {
	return a.changeTeam(record, takesAway, func(s *Settings, t *team) error {
		d := t.Workspaces[record.Workspace]
		err := edit(s, &d)
		t.Workspaces[record.Workspace] = d
		return err
	})
}

func (a *Access) writeTeam() error {
	t := a.Settings().team
	if t == a.teamOnDisk {
		return nil
	}
	if err := a.dir.WriteTeam(t); err != nil {
		return err
	}
	a.teamOnDisk = t
	return nil
}

// storeTeam is for a change that nobody waits for. The next daemon would make it again.
func (a *Access) storeTeam() {
	if err := a.teamFile.Flush(); err != nil {
		a.log.Error("cannot store what has lapsed with a user or a workspace", "error", err)
	}
}

// ForgetWorkspaces drops all that is known of those that are gone.
func (a *Access) ForgetWorkspaces(gone func(name string) bool) {
	_ = a.editTeam(func(_ *Settings, t *team) error {
		maps.DeleteFunc(t.Workspaces, func(name string, _ deed) bool { return gone(name) })
		return nil
	})
	a.dropPreviews(func(p preview) string {
		if gone(p.Workspace) {
			return "workspace-deleted"
		}
		return ""
	})
	a.storeTeam()
}
