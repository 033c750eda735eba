package access

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

const (
	// PreviewLifetime is for a preview that is given none: long enough for a colleague in another time zone.
	PreviewLifetime = 24 * time.Hour
	// maxPreviewLifetime keeps a forgotten link from lasting for ever.
	maxPreviewLifetime = 90 * 24 * time.Hour
	// maxPreviews is per workspace.
	maxPreviews = 32
	// maxInvited keeps their names within one record of the trail.
	maxInvited = 256
)

// Preview is a row of `berth preview list`.
type Preview struct {
	ID        string `json:"id"`
	Workspace string `json:"workspace"`
	Port      int    `json:"port"`
	// User made it. With names those who may open it besides the workspace's own users.
	User    string    `json:"user"`
	With    []string  `json:"with,omitempty"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	// URL is for the door to set.
	URL string `json:"url,omitempty"`
}

// Address is where the preview leads inside its workspace.
func (p Preview) Address() string { return fmt.Sprint("localhost:", p.Port) }

// preview is as it is stored, with the sign-in of its user.
type preview struct {
	Preview
	Role  identity.Role `json:"role"`
	Proof Proof         `json:"proof"`
}

func (p Preview) record(event string) audit.Record {
	return audit.Record{Event: event, Workspace: p.Workspace, Preview: p.ID, Port: p.Port, User: p.User}
}

// mayReach returns the refusal for a principal who could not forward to a preview's port.
func (p *Principal) mayReach(preview Preview) error {
	if _, err := p.In(preview.Workspace).MayForward(LocalForward); err != nil {
		return err
	}
	if !p.restrictions.MayOpen("tcp", preview.Address()) && !p.restrictions.MayOpen("tcp", fmt.Sprint("127.0.0.1:", preview.Port)) {
		return problem.Refused("this key may not forward to port %d; an operator can add it to the key's permitopen option", preview.Port)
	}
	return nil
}

// MayAddPreviews returns the refusal for someone who may neither add nor remove one.
func (p *Principal) MayAddPreviews() error {
	_, err := p.SelfServe(identity.Agent, "add or remove a preview")
	return err
}

// AddPreview makes one in the principal's workspace. A lifetime of 0 is PreviewLifetime.
func (p *Principal) AddPreview(port int, with []string, lifetime time.Duration) (Preview, error) {
	if port < 1 || port > 65535 {
		return Preview{}, fmt.Errorf("%d is not a port from 1 to 65535", port)
	}
	if lifetime > maxPreviewLifetime {
		return Preview{}, fmt.Errorf("a preview lasts at most %d days; ask for less", maxPreviewLifetime/(24*time.Hour))
	}
	if lifetime <= 0 {
		lifetime = PreviewLifetime
	}
	now := time.Now().UTC()
	made := Preview{ID: session.NewID(), Workspace: p.workspace, Port: port, User: p.name, Created: now.Truncate(time.Second), Expires: now.Add(lifetime)}
	for _, text := range with {
		name, err := names.Parse(strings.TrimSpace(text))
		if err != nil {
			return Preview{}, err
		}
		made.With = append(made.With, name)
	}
	slices.Sort(made.With)
	made.With = slices.Compact(made.With)

	p.access.dropPreviews(p.access.previewVoidness)
	record := made.record("preview.add")
	record.Connection, record.With = p.connection, strings.Join(made.With, ",")
	err := p.access.changeTeam(record, false, func(s *Settings, t *team) error {
		if err := p.mayOffer(s, made); err != nil {
			return err
		}
		if count(t.Previews, func(other preview) bool { return other.Workspace == p.workspace }) >= maxPreviews {
			return problem.Failed("%s already has %d previews; remove one with `berth preview remove ID`", p.workspace, maxPreviews)
		}
		t.Previews = append(t.Previews, preview{made, p.role, p.Proof()})
		return nil
	})
	return made, err
}

func (p *Principal) mayOffer(s *Settings, preview Preview) error {
	if err := p.MayAddPreviews(); err != nil || preview.With == nil {
		return err
	}
	if _, err := p.AsMaker(p.workspace, "invite others to a preview of"); err != nil {
		return err
	}
	if len(preview.With) > maxInvited {
		return fmt.Errorf("--with names at most %d users", maxInvited)
	}
	for _, name := range preview.With {
		if _, known := s.Users.ByName(name); !known {
			return fmt.Errorf("there is no user %s; an operator can add them", name)
		}
	}
	return p.mayReach(preview)
}

// makerOf returns the principal who added a preview, if they still have its workspace.
func (a *Access) makerOf(p preview) (*Principal, error) {
	maker, err := a.Restore(audit.Record{User: p.User, Role: string(p.Role), Workspace: p.Workspace}, p.Proof)
	if err == nil {
		_, err = maker.User()
	}
	return maker, err
}

// previewVoidness is the reason why a preview has ended, or "".
func (a *Access) previewVoidness(p preview) string {
	if !time.Now().Before(p.Expires) {
		return session.Lifetime
	}
	if _, err := a.makerOf(p); err != nil {
		return session.Revoked
	}
	return ""
}

// dropPreviews ends, in memory, each for which why gives a reason. It then cuts the visits that are no longer allowed.
func (a *Access) dropPreviews(why func(preview) string) {
	var records []audit.Record
	if len(a.Settings().team.Previews) > 0 {
		_ = a.editTeam(func(_ *Settings, t *team) error {
			t.Previews = without(t.Previews, func(p preview) bool {
				record := p.record("preview.remove")
				record.Reason = why(p)
				if record.Reason != "" {
					records = append(records, record)
				}
				return record.Reason != ""
			})
			return nil
		})
	}
	a.visits.cut(a.Settings())
	for _, r := range records {
		a.auditor.AuditDeferred(r)
	}
}

// findPreview returns one that has not ended.
func (a *Access) findPreview(id string) (preview, bool) {
	all := a.Settings().team.Previews
	i := slices.IndexFunc(all, func(p preview) bool { return p.ID == id })
	if i < 0 || a.previewVoidness(all[i]) != "" {
		return preview{}, false
	}
	return all[i], true
}

// Previews lists those of one workspace, or with "" of all that the principal reaches and those that name them, oldest first.
func (p *Principal) Previews(workspace string) (rows []Preview, err error) {
	if _, err := p.SelfServe(identity.Agent, "list previews"); err != nil {
		return nil, err
	}
	user, err := p.Reach(workspace)
	if err != nil {
		return nil, err
	}
	for _, stored := range p.access.Settings().team.Previews {
		concerns := user.MayUse(stored.Workspace) || slices.Contains(stored.With, user.Name)
		if concerns && (workspace == "" || workspace == stored.Workspace) && p.access.previewVoidness(stored) == "" {
			rows = append(rows, stored.Preview)
		}
	}
	return rows, nil
}

// RemovePreview ends one, with the requests that are under way.
func (p *Principal) RemovePreview(id string) error {
	if err := p.MayAddPreviews(); err != nil {
		return err
	}
	found, ok := p.access.findPreview(strings.ToLower(id))
	if _, err := p.Reach(found.Workspace); !ok || err != nil {
		return fmt.Errorf("there is no preview %.40q in your workspaces; see `berth preview list`", id)
	}
	record := found.record("preview.remove")
	record.By, record.Reason = p.name, session.Closed
	return p.access.changeTeam(record, true, func(_ *Settings, t *team) error {
		t.Previews = without(t.Previews, func(other preview) bool { return other.ID == found.ID })
		return nil
	})
}
