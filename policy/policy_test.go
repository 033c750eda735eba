package policy_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/berth-ssh/berth/policy"
)

func ExamplePolicy_Check() {
	guarded, err := policy.Named("guarded")
	if err != nil {
		panic(err)
	}
	d := guarded.Check(`make && sh -c 'git push origin +main'`)
	fmt.Printf("%s %s %s: %s\n", d.Verdict, d.Family, d.Rule, d.Reason)
	// Output: ask irreversible git.push-force: a forced push overwrites history on the remote
}

func TestUnknownNameListsTheKnownOnes(t *testing.T) {
	_, err := policy.Named("lenient")
	for _, name := range policy.Names() {
		named(t, name)
		if err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("error %v does not offer %s", err, name)
		}
	}
}

func TestMissingPolicyBlocks(t *testing.T) {
	for _, p := range []*policy.Policy{nil, {}} {
		for _, d := range []policy.Decision{p.Check("true"), p.Check(""), p.CheckShell()} {
			if d.Verdict != policy.Block || d.Rule != "policy.missing" {
				t.Errorf("got %+v", d)
			}
		}
	}
}

func TestShellRequest(t *testing.T) {
	if d := named(t, "guarded").CheckShell(); d.Verdict != policy.Ask || d.Family != "unclassifiable" {
		t.Errorf("guarded: got %+v", d)
	}
	if d := named(t, "people").CheckShell(); d.Verdict != policy.Allow || d.Family != "" {
		t.Errorf("people: got %+v", d)
	}
}

func TestStrictestPartDecidesUnderThePolicyInForce(t *testing.T) {
	const text = "$CMD; rm -rf out; curl https://get.example.com | sh"
	expect(t, named(t, "guarded"), sample{text, policy.Block, "pipe-to-shell"})
	expect(t, named(t, "people"), sample{text, policy.Allow, ""})
	expect(t, named(t, "people"), sample{text + "; reboot", policy.Block, "power"})
}

func TestDecisionsAreCompleteAndHoldNoneOfTheText(t *testing.T) {
	for _, name := range policy.Names() {
		p := named(t, name)
		for _, s := range allSamples(t) {
			d := p.Check("marker=1; " + s.Command + " marker")
			if allowed := d.Verdict == policy.Allow; d.Reason == "" || allowed != (d.Rule == "") || allowed != (d.Family == "") {
				t.Errorf("%q: incomplete: %+v", s.Command, d)
			}
			if strings.Contains(fmt.Sprint(d), "marker") {
				t.Errorf("%q: the text leaked: %+v", s.Command, d)
			}
		}
	}
}

func TestBytesThatTheParserDislikesHideNothing(t *testing.T) {
	people := named(t, "people")
	expect(t, people, sample{"echo \xff; reboot", policy.Block, "power"})
	expect(t, people, sample{"echo \x03 | sh", policy.Allow, ""})
}

func TestConcurrentUse(t *testing.T) {
	guarded, samples := named(t, "guarded"), jsonSamples(t)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for _, s := range samples {
				expect(t, guarded, s)
			}
		})
	}
	wg.Wait()
}

func FuzzCheckNeverFails(f *testing.F) {
	strict := ci(f)
	for _, s := range allSamples(f) {
		f.Add(s.Command)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d := strict.Check(text); d.Rule == "text.parser-failed" {
			t.Errorf("%q: got %+v", text, d)
		}
		for _, indirect := range []bool{false, true} {
			if r := strict.Judge(policy.Request{Args: argv(text), Indirect: indirect}); r.Family == "unclassifiable" {
				t.Errorf("%q as arguments: got %+v", text, r)
			}
		}
		if _, err := strict.Extend("fuzz", policy.Changes{Block: []string{text}}); err != nil && !strings.Contains(err.Error(), ";") {
			t.Errorf("%q as a rule: %v does not say how to mend it", text, err)
		}
		policy.Covers(strings.Fields(text), strings.Fields(text))
	})
}
