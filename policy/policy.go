// Package policy judges shell text before it runs.
//
// A policy is a guardrail against accidents, not a security boundary: it sees
// only the text that it is given, and neither reads files nor runs anything.
package policy

import (
	"fmt"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/judge"
	"github.com/berth-ssh/berth/policy/internal/rules"
)

// A Verdict says what becomes of a request.
type Verdict string

// The verdicts, from the mildest to the strictest.
const (
	Allow Verdict = "allow" // it runs
	Ask   Verdict = "ask"   // it needs a person's approval
	Block Verdict = "block" // it never runs
)

// A Decision is a verdict with its grounds. No field ever holds any of the
// text that was judged, so all of them may be logged.
type Decision struct {
	Verdict Verdict `json:"verdict"`
	// Family is the kind of harm, such as "power". It is empty for Allow.
	Family string `json:"family"`
	// Rule is the stable id of the rule that decided. It is empty for Allow.
	Rule string `json:"rule"`
	// Reason is one lower-case clause, with no full stop.
	Reason string `json:"reason"`
}

// A Policy gives each family of commands a verdict. It is safe for concurrent
// use. A nil or zero Policy blocks everything.
type Policy struct {
	// milder holds the families that are not blocked, so that one which a
	// policy forgets is refused.
	milder map[string]Verdict
}

// Names returns the names that [Named] accepts, sorted.
func Names() []string {
	return []string{"guarded", "people"}
}

// Named returns the built-in policy of that name.
func Named(name string) (*Policy, error) {
	switch name {
	case "guarded":
		return &Policy{milder: map[string]Verdict{
			rules.Irreversible:   Ask,
			rules.Unclassifiable: Ask,
		}}, nil
	case "people":
		return &Policy{milder: map[string]Verdict{
			rules.PipeToShell:    Allow,
			rules.Irreversible:   Allow,
			rules.Unclassifiable: Allow,
		}}, nil
	}
	return nil, fmt.Errorf("no policy is named %q; use one of: %s", name, strings.Join(Names(), ", "))
}

// Check judges the shell text of an exec request, by its strictest part. The
// text is taken to start in /workspace, which is also $HOME, with a standard
// input that cannot be known.
func (p *Policy) Check(text string) Decision {
	return p.decide(judge.Text(text))
}

// CheckShell judges a request for a shell with no command.
func (p *Policy) CheckShell() Decision {
	return p.decide([]rules.Finding{rules.Load().Finding(rules.ShellRequest)})
}

func (p *Policy) decide(findings []rules.Finding) Decision {
	if p == nil || p.milder == nil {
		return refusal(Block, rules.Load().Finding(rules.NoPolicy))
	}
	if len(findings) == 0 {
		return Decision{Verdict: Allow, Reason: "no rule objects to it"}
	}
	worst := findings[0]
	for _, f := range findings[1:] {
		if p.weight(f) > p.weight(worst) {
			worst = f
		}
	}
	if v := p.verdict(worst); v != Allow {
		return refusal(v, worst)
	}
	return Decision{Verdict: Allow, Reason: "this policy allows the " + worst.Family + " family"}
}

func (p *Policy) verdict(f rules.Finding) Verdict {
	if v, ok := p.milder[f.Family]; ok && !f.Final {
		return v
	}
	return Block
}

// weight orders findings by verdict. Among equals, one that names a harm tells
// the user more than one that admits to not knowing.
func (p *Policy) weight(f rules.Finding) int {
	weight := 0
	switch p.verdict(f) {
	case Ask:
		weight = 2
	case Block:
		weight = 4
	}
	if f.Family != rules.Unclassifiable {
		weight++
	}
	return weight
}

func refusal(v Verdict, f rules.Finding) Decision {
	return Decision{Verdict: v, Family: f.Family, Rule: f.ID, Reason: f.Reason}
}
