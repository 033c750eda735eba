package policy

import (
	"github.com/berth-ssh/berth/policy/internal/custom"
	"github.com/berth-ssh/berth/policy/internal/judge"
	"github.com/berth-ssh/berth/policy/internal/rules"
)

// An objection is a finding with the verdict that a policy gives it.
type objection struct {
	judge.Finding
	verdict Verdict
	// rule is the operator's rule that raised it, if one did.
	rule *custom.Rule
}

// A restriction is an operator's ask or block rule.
type restriction struct {
	rule    *custom.Rule
	verdict Verdict
	finding rules.Finding
}

// objections returns all that the policy finds in a report. With listed, each
// command must have an allow rule.
func (p *Policy) objections(report *judge.Report, listed bool) []objection {
	var all []objection
	for _, f := range report.Findings {
		all = append(all, objection{Finding: f, verdict: p.verdict(f.Finding)})
	}
	unlisted := func(id string, command int) {
		f := rules.Load().Finding(id)
		all = append(all, objection{Finding: judge.Finding{Finding: f, Command: command}, verdict: p.verdict(f)})
	}
	for i := range report.Commands {
		c, named := &report.Commands[i], false
		for _, r := range p.restrictions {
			if r.rule.Restricts(c.Args) {
				all, named = append(all, objection{judge.Finding{Finding: r.finding, Command: i}, r.verdict, r.rule}), true
			}
		}
		switch {
		case !listed || custom.Covered(report.Commands, i, p.allow):
		case c.Altered:
			unlisted(rules.UnlistedSetting, i)
		// Where anything else is blocked, an ask rule is how to offer a command.
		case !named || p.families[rules.Unlisted] == Ask:
			unlisted(rules.UnlistedProgram, i)
		}
	}
	if listed && report.Redirects {
		unlisted(rules.UnlistedWrite, judge.None)
	}
	return all
}

// weight orders objections by verdict. Among equals, one that names a harm tells
// the user more than one that admits to not knowing, and an approver must hear
// first of what cannot be undone.
func (o objection) weight() int {
	weight := 3
	switch {
	case o.Family == rules.Unlisted:
		weight = 0
	case o.Family == rules.Unclassifiable:
		weight = 1
	case o.Family == rules.Custom:
		weight = 2
	case o.Family == rules.Irreversible && o.verdict == Ask:
		weight = 4
	}
	switch o.verdict {
	case Ask:
		weight += 10
	case Block:
		weight += 20
	}
	return weight
}
