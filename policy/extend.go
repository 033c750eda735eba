package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/custom"
	"github.com/berth-ssh/berth/policy/internal/judge"
	"github.com/berth-ssh/berth/policy/internal/rules"
)

// Changes are what a custom policy adds to the one that it extends.
type Changes struct {
	// Allow, Ask and Block hold rules such as "go test": a program and its leading
	// arguments, quoted as for a shell, with * for any one argument.
	Allow, Ask, Block []string
	// Families gives families other verdicts. Anything else is "unlisted".
	Families map[string]Verdict
	// SFTP is "allow", "read-only" or "block". Empty changes nothing.
	SFTP string
	// Undoable is Allow or Ask; see [Policy.AllowsUndoable]. Empty changes nothing.
	Undoable Verdict
}

// Extend returns a new policy, which is p with changes. Rules accumulate, and name
// goes into the ids of the new ones. A rule that can never match is an error.
//
// An allow rule for a command whose family is blocked is such a rule, so a caller
// that extends in several steps applies Families first.
func (p *Policy) Extend(name string, changes Changes) (*Policy, error) {
	if p == nil || p.families == nil {
		return nil, errors.New("there is no policy to extend; start from one of: " + strings.Join(Names(), ", "))
	}
	q := &Policy{families: maps.Clone(p.families), allow: slices.Clone(p.allow), restrictions: slices.Clone(p.restrictions), sftp: p.sftp}
	q.undoable = cmp.Or(changes.Undoable, p.undoable)
	if q.undoable != Allow && q.undoable != Ask {
		return nil, fmt.Errorf("undoable cannot be %q; use allow or ask", changes.Undoable)
	}
	switch changes.SFTP {
	case "":
	case sftpAllow, sftpReadOnly, sftpBlock:
		q.sftp = changes.SFTP
	default:
		return nil, fmt.Errorf("sftp cannot be %q; use allow, read-only or block", changes.SFTP)
	}
	for _, family := range slices.Sorted(maps.Keys(changes.Families)) {
		if err := q.setFamily(family, changes.Families[family]); err != nil {
			return nil, err
		}
	}
	for _, list := range []struct {
		verdict Verdict
		texts   []string
	}{{Allow, changes.Allow}, {Ask, changes.Ask}, {Block, changes.Block}} {
		for _, text := range list.texts {
			if err := q.addRule(name, list.verdict, text); err != nil {
				return nil, fmt.Errorf("the %s rule %q can never match: %w", list.verdict, text, err)
			}
		}
	}
	return q, nil
}

func (p *Policy) addRule(name string, v Verdict, text string) error {
	rule, err := custom.Parse(text)
	if err != nil {
		return err
	}
	if err := rule.CheckWrapper(v == Allow); err != nil {
		return err
	}
	if v == Allow {
		p.allow = append(p.allow, rule)
		return p.checkAllowable(rule)
	}
	prefix, number := name+"."+string(v)+".", 1
	for _, r := range p.restrictions {
		if strings.HasPrefix(r.finding.ID, prefix) {
			number++
		}
	}
	verb := "asks about"
	if v == Block {
		verb = "blocks"
	}
	p.restrictions = append(p.restrictions, restriction{rule, v, rules.Finding{
		ID:     fmt.Sprint(prefix, number),
		Family: rules.Custom,
		Reason: fmt.Sprintf("the policy %s %s %q", name, verb, text),
	}})
	return nil
}

// checkAllowable refuses an allow rule for what no allow rule lifts.
func (p *Policy) checkAllowable(rule *custom.Rule) error {
	for _, f := range judge.Args(rule.Example(), judge.Options{}).Findings {
		v := p.verdict(f.Finding)
		if v == Allow || v == Ask && f.Family != rules.Irreversible {
			continue
		}
		mend := "remove it, or change families." + f.Family
		if fixed(f.Family) {
			mend = "remove it"
		}
		return fmt.Errorf("no allow rule lifts the %s family (%s); %s", f.Family, f.Reason, mend)
	}
	return nil
}
