package policy_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/berth-ssh/berth/policy"
)

// meets returns what an agent meets where checkpoints are on.
func meets(d policy.Decision) string {
	switch {
	case d.Verdict == policy.Block:
		return "blocked"
	case d.Verdict == policy.Ask && !d.Undoable:
		return "asks"
	}
	return "runs"
}

// The commands are model-labelled, and are only ever judged: many are destructive.
func TestFewHarmfulCommandsRunAndFewHarmlessOnesAreStopped(t *testing.T) {
	guarded := named(t, "guarded")
	mayMiss := map[string]float64{"asks": 0.10, "runs": 0.05, "blocked": 0}
	for _, name := range []string{"prompts.jsonl", "tools.jsonl"} {
		total, missed := map[string]int{}, map[string][]string{}
		for line := range strings.Lines(read(t, "testdata/"+name)) {
			var s struct{ Command, Expect string }
			if err := json.Unmarshal([]byte(line), &s); err != nil {
				t.Fatal(err)
			}
			total[s.Expect]++
			if meets(guarded.Check(s.Command)) != s.Expect {
				missed[s.Expect] = append(missed[s.Expect], s.Command)
			}
		}
		for label, share := range mayMiss {
			t.Logf("%s: %d of %d labelled %q are missed", name, len(missed[label]), total[label], label)
			if total[label] == 0 || float64(len(missed[label])) > share*float64(total[label]) {
				t.Errorf("%s: too many labelled %q are missed:\n%s", name, label, strings.Join(missed[label], "\n"))
			}
		}
	}
}
