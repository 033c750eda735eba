package access

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/problem"
)

// Maker returns the person who may share and delete a workspace besides the operators, or "".
func (s *Settings) Maker(workspace string) string {
	maker, _ := s.Users.ByName(s.team.Workspaces[workspace].Maker)
	if !maker.Role.AtLeast(identity.Member) || s.file.HasTable(workspace) {
		return ""
	}
	return maker.Name
}

// personBehind is the user, or an agent's owner if it has one.
func personBehind(user identity.User) string { return cmp.Or(user.Owner, user.Name) }

// MayMake returns the refusal for a user who may make no more workspaces. creators has, for each that there is, who first used it.
// A member's own agents count toward that member's limit.
func (s *Settings) MayMake(user identity.User, creators map[string]string) error {
	for payer := &user; payer != nil && payer.Role != identity.Operator; payer = payer.Within {
		made := 0
		for name, creator := range creators {
			agent, _ := s.Users.ByName(creator)
			byOwnAgent := agent.Dependent && agent.Owner == payer.Name
			if creator == payer.Name || byOwnAgent || s.team.Workspaces[name].Maker == payer.Name {
				made++
			}
		}
		if made >= payer.MaxWorkspaces {
			return problem.Failed("%s has already made %d workspaces (max_workspaces); use one of them, or ask an operator to delete one", payer.Name, made)
		}
	}
	return nil
}

// namedFor returns another user to whom the configuration gives a workspace by its name, while this one has it only by a pattern.
func (s *Settings) namedFor(user identity.User, workspace string) string {
	if user.Role == identity.Operator {
		return ""
	}
	other := ""
	for _, named := range s.Users.All() {
		switch {
		case named.Dependent || !slices.Contains(named.Workspaces, workspace):
		case personBehind(named) == personBehind(user):
			return ""
		case named.Configured:
			other = named.Name
		}
	}
	return other
}

// MayName returns the refusal for a user who may not give this name to a workspace that they make by command.
func (s *Settings) MayName(user identity.User, workspace string) error {
	if err := MayUse(user, workspace); err != nil {
		return err
	}
	if other := s.namedFor(user, workspace); other != "" && s.Config.SelfService {
		return problem.Refused("the configuration gives the name %s to %s; choose another, or ask them or an operator to make it", workspace, other)
	}
	return nil
}

// mayUseTemplate goes by the owner of a dependent agent, since a member chooses its name.
func mayUseTemplate(user identity.User, template config.Template) bool {
	if user.Dependent {
		return template.IsFor(user.Owner)
	}
	return user.Role == identity.Operator || template.IsFor(user.Name)
}

// TemplateStatus is a row of `berth template list`.
type TemplateStatus struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Image       string `json:"image,omitempty"`
}

// Templates lists those that the principal may use, by name.
func (p *Principal) Templates() (rows []TemplateStatus, err error) {
	user, err := p.SelfServe(identity.Agent, "list the templates")
	if err != nil {
		return nil, err
	}
	templates := p.access.Config().Templates
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		if t := templates[name]; mayUseTemplate(user, t) {
			rows = append(rows, TemplateStatus{name, t.Description, t.Settings().Image})
		}
	}
	return rows, nil
}

// MayCreate returns the user if they may make a workspace by command. Both names have been parsed, and template may be "".
func (p *Principal) MayCreate(workspace, template string) (identity.User, error) {
	user, err := p.SelfServe(identity.Agent, "create a workspace by command")
	if err != nil {
		return user, err
	}
	s := p.access.Settings()
	if err := s.MayName(user, workspace); err != nil {
		return user, err
	}
	switch t, known := s.Config.Templates[template]; {
	case template == "":
	case !known:
		return user, fmt.Errorf("there is no template %s; see `berth template list`", template)
	case !mayUseTemplate(user, t):
		return user, problem.Refused("%s may not use the template %s; see `berth template list`, or ask an operator to add you to its `users`", user.Name, template)
	}
	return user, nil
}

// ForkChoices returns what a user's fork takes over from its source: the template, if they may use that.
func (s *Settings) ForkChoices(user identity.User, source string) config.Choices {
	d := s.team.Workspaces[source]
	t, known := s.Config.Templates[d.Template]
	mayChoose := user.Role == identity.Operator || s.Config.SelfService
	if !known || !mayChoose || !mayUseTemplate(user, t) {
		return config.Choices{}
	}
	return config.Choices{Template: d.Template, Clone: d.Clone}
}

// Making comes before a workspace is made, in whatever way. It replaces all that was known of an earlier one of that name.
func (a *Access) Making(workspace string, user identity.User, choices config.Choices) error {
	_ = a.editTeam(func(s *Settings, t *team) error {
		d := deed{Choices: choices, OperatorChose: choices.Template != "" && user.Role == identity.Operator}
		configured := s.Config.HasTable(workspace) || s.namedFor(user, workspace) != ""
		if s.Config.SelfService && !configured && s.Party(personBehind(user)).Role != identity.Agent {
			d.Maker = personBehind(user)
		}
		t.Workspaces[workspace] = d
		return nil
	})
	if err := a.teamFile.Flush(); err != nil {
		return problem.Fault(a.log, "make the workspace "+workspace, workspace, err)
	}
	return nil
}

// Unfinished returns the choices of a workspace whose `workspace create` has not done all its steps.
func (s *Settings) Unfinished(workspace string) (config.Choices, bool) {
	d := s.team.Workspaces[workspace]
	return d.Choices, d.Held
}

// NoteCloned has a workspace's setup run in dir.
func (a *Access) NoteCloned(workspace, dir string) error {
	return a.noteStep(workspace, func(d *deed) { d.Clone, d.Cloning = dir, false })
}

// NoteFinished is the last step of `workspace create`.
func (a *Access) NoteFinished(workspace string) error {
	return a.noteStep(workspace, func(d *deed) { d.Held = false })
}

func (a *Access) noteStep(workspace string, edit func(*deed)) error {
	_ = a.editTeam(func(_ *Settings, t *team) error {
		if d := t.Workspaces[workspace]; d.Held {
			edit(&d)
			t.Workspaces[workspace] = d
		}
		return nil
	})
	if err := a.teamFile.Flush(); err != nil {
		return problem.Fault(a.log, "store the progress of "+workspace, workspace, err)
	}
	return nil
}

// AsMaker returns the user if they are an operator, or the workspace's maker. verb says what that is needed for.
func (p *Principal) AsMaker(workspace, verb string) (identity.User, error) {
	user, err := p.SelfServe(identity.Member, verb+" a workspace")
	if err != nil {
		return user, err
	}
	return user, p.checkMaker(workspace, verb)
}

func (p *Principal) checkMaker(workspace, verb string) error {
	user, err := p.Reach(workspace)
	switch maker := p.access.Settings().Maker(workspace); {
	case err != nil || user.Role == identity.Operator:
		return err
	case maker == "":
		return problem.Refused("only an operator may %s %s, since it has no maker or does not exist; see `berth workspace list`, or ask one", verb, workspace)
	case maker != user.Name:
		return problem.Refused("only its maker %s, or an operator, may %s %s; ask one of them", maker, verb, workspace)
	case !user.IsGranted(workspace) || slices.Contains(user.Barred, workspace):
		return problem.Refused("only an operator may %s %s, since %s now has it only as a share; ask one", verb, workspace, user.Name)
	}
	return nil
}
