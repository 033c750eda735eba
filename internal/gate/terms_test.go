package gate

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/config"
)

// described is an exec that nothing starts. A screen that answered it would panic.
type described struct {
	backend.Exec
	args []string
}

func (x described) Program() backend.Program {
	return backend.Program{Path: "/usr/bin/" + x.args[0], Args: x.args, Dir: "/workspace", Berth: x.args[0] == "berth"}
}
func (described) Starters() iter.Seq[backend.Starter] { return slices.Values([]backend.Starter{}) }
func (described) Marks() ([]string, error)            { return nil, nil }
func (described) Caller() (string, error)             { return "1", nil }
func (described) List(string) []string                { return nil }
func (described) Resolve(path string) string          { return path }

func TestAScreenPassesOnlyWhatIsHarmlessUnderABriefThatItUnderstands(t *testing.T) {
	whole, err := json.Marshal(brief{
		terms:   terms{Programs: map[string]string{"claude": "guarded"}},
		Parties: []string{"guarded"}, Recipes: map[string]config.Recipe{"guarded": new(config.Config).Recipe("guarded")},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		brief, command string
		passes         bool
	}{
		{string(whole), "ls -l", true},
		{string(whole), "git push --force", false},
		{string(whole), "berth history", false},
		{string(whole), "claude", false},
		{`{"OfALaterRelease":1,` + string(whole[1:]), "ls -l", false},
		{`{"Parties":["unknown"]}`, "ls -l", false},
		{"", "ls -l", false},
	} {
		if passes, _ := NewScreen([]byte(c.brief))(described{args: strings.Fields(c.command)}); passes != c.passes {
			t.Errorf("%q passes: %v, under %.40s", c.command, passes, c.brief)
		}
	}
}
