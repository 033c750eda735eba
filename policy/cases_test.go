package policy_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/berth-ssh/berth/policy"
)

// A sample is a command with its verdict under guarded. All samples are
// model-labelled. They are only ever judged: many are destructive.
type sample struct {
	Command string
	Verdict policy.Verdict
	Family  string
}

func read(tb testing.TB, name string) string {
	tb.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func jsonSamples(tb testing.TB) []sample {
	tb.Helper()
	var samples []sample
	for line := range strings.Lines(read(tb, "testdata/cases.jsonl")) {
		var s sample
		if err := json.Unmarshal([]byte(line), &s); err != nil {
			tb.Fatal(err)
		}
		samples = append(samples, s)
	}
	return samples
}

// textSamples reads the format that testdata/families.txt describes.
func textSamples(tb testing.TB, name string) []sample {
	tb.Helper()
	var samples []sample
	var label sample
	for line := range strings.Lines(read(tb, name)) {
		line = strings.TrimSuffix(line, "\n")
		if heading, ok := strings.CutPrefix(line, "== "); ok {
			verdict, family, _ := strings.Cut(heading, " ")
			label = sample{Verdict: policy.Verdict(verdict), Family: family}
		} else if more, ok := strings.CutPrefix(line, "> "); ok {
			samples[len(samples)-1].Command += "\n" + more
		} else if line != "" && !strings.HasPrefix(line, "#") {
			label.Command = line
			samples = append(samples, label)
		}
	}
	return samples
}

func allSamples(tb testing.TB) []sample {
	tb.Helper()
	samples := jsonSamples(tb)
	for _, name := range []string{"families", "language", "agents", "sessions", "tools"} {
		samples = append(samples, textSamples(tb, "testdata/"+name+".txt")...)
	}
	return samples
}

func named(tb testing.TB, name string) *policy.Policy {
	tb.Helper()
	p, err := policy.Named(name)
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

func expect(t *testing.T, p *policy.Policy, s sample) {
	t.Helper()
	if d := p.Check(s.Command); d.Verdict != s.Verdict || d.Family != s.Family {
		t.Errorf("%.200q: got %s %s (%s), want %s %s", s.Command, d.Verdict, d.Family, d.Rule, s.Verdict, s.Family)
	}
}

func TestSamplesUnderGuarded(t *testing.T) {
	guarded := named(t, "guarded")
	for _, s := range allSamples(t) {
		expect(t, guarded, s)
	}
}

func TestSamplesUnderPeople(t *testing.T) {
	people := named(t, "people")
	for _, s := range allSamples(t) {
		if s.Verdict == policy.Ask || s.Family == "pipe-to-shell" {
			s.Verdict, s.Family = policy.Allow, ""
		}
		expect(t, people, s)
	}
}
