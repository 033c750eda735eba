package gate

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/policy"
)

// terms are all that a session's execs are weighed by. The exported fields go into its brief as they are.
type terms struct {
	Kind        string
	ReadsScript bool
	Mounts      []string
	// Programs has the policy of each agent's program.
	Programs map[string]string

	parties     []identity.User
	policies    config.Policies
	checkpoints config.Checkpoints
	remembered  func(user string) []string
}

func (s *guarded) presentTerms() terms {
	e, settings := s.entry, s.gate.Access.Settings()
	workspace := settings.Config.Workspace(e.Workspace)
	t := terms{
		Kind: e.Kind, ReadsScript: e.ReadsScript(), Mounts: e.Run.Container.MountPoints(), Programs: workspace.AgentPrograms,
		policies: settings.Config.Policies, checkpoints: workspace.Checkpoints,
		remembered: func(user string) []string { return s.gate.Judge.Remembered(user, e.Workspace) },
	}
	for _, name := range e.Parties() {
		t.parties = append(t.parties, settings.Party(name))
	}
	return t
}

// brief is a session's terms for a pod, which may be of an earlier release. It leaves out what can only let more run, such as remembered rules.
type brief struct {
	terms
	// Parties are the policies of the session's users, and Recipes make those and the programs'.
	Parties []string
	Recipes map[string]config.Recipe
}

func (s *guarded) brief() []byte {
	cfg := s.gate.Access.Config()
	b := brief{terms: s.presentTerms(), Recipes: map[string]config.Recipe{}}
	for _, user := range b.parties {
		b.Parties = append(b.Parties, user.PolicyName())
	}
	for _, name := range slices.AppendSeq(slices.Clone(b.Parties), maps.Values(b.Programs)) {
		b.Recipes[name] = cfg.Recipe(name)
	}
	data, _ := json.Marshal(b) // nothing in it can fail
	return data
}

func (s *guarded) passed(execs backend.Passed) {
	s.gate.execs.Add(uint64(max(0, execs.UnderProgram+execs.Others)))
	if execs.UnderProgram > 0 {
		s.entry.Actor.Executed(true)
	}
	if execs.Others > 0 {
		s.entry.Actor.Executed(false)
	}
}

// NewScreen is the part of the gate that runs beside the processes. If it does not understand all of a brief, it lets nothing pass.
func NewScreen(data []byte) backend.Screen {
	var b brief
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&b) != nil {
		return func(backend.Exec) (passes, underProgram bool) { return false, false }
	}
	b.policies, b.remembered = config.Policies{}, func(string) []string { return nil }
	for name, recipe := range b.Recipes {
		b.policies[name] = recipe.Make()
	}
	for _, name := range b.Parties {
		b.parties = append(b.parties, identity.User{Policy: name})
	}
	s := new(guarded)
	return func(x backend.Exec) (passes, underProgram bool) {
		if x.Program().Berth {
			return false, false
		}
		p, q, err := s.examine(x, b.terms)
		return err == nil && q.Verdict == policy.Allow && !p.startsProgram() && !p.isModels(), len(p.programs) > 0
	}
}
