// Package policy judges shell text, or the arguments of an execve, before it runs.
//
// A policy is a guardrail against accidents, not a security boundary: it sees
// only what it is given, and neither reads files nor runs anything.
package policy

import (
	"fmt"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/custom"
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
	// Undoable says that the verdict is Ask only for harm within the workspace, which a copy of its files can take back.
	Undoable bool `json:"undoable,omitempty"`
}

// A Policy gives each family of commands a verdict, and may have rules of its
// own. It is safe for concurrent use. A nil or zero Policy blocks everything.
type Policy struct {
	// families blocks what it lacks, so that a family which a policy forgets is
	// refused.
	families map[string]Verdict
	allow    []*custom.Rule
	// restrictions are the ask and block rules.
	restrictions []restriction
	sftp         string
	// undoable is Allow or Ask.
	undoable Verdict
}

// The values of [Policy.SFTP].
const (
	sftpAllow    = "allow"
	sftpReadOnly = "read-only"
	sftpBlock    = "block"
)

// Names returns the names that [Named] accepts, sorted.
func Names() []string {
	return []string{"guarded", "people", "strict"}
}

// Named returns the built-in policy of that name.
func Named(name string) (*Policy, error) {
	switch name {
	case "guarded":
		return &Policy{sftp: sftpAllow, undoable: Allow, families: map[string]Verdict{
			rules.Irreversible:   Ask,
			rules.Unclassifiable: Ask,
			rules.Unlisted:       Allow,
		}}, nil
	case "people":
		return &Policy{sftp: sftpAllow, undoable: Allow, families: map[string]Verdict{
			rules.PipeToShell:    Allow,
			rules.Irreversible:   Allow,
			rules.Unclassifiable: Allow,
			rules.Unlisted:       Allow,
		}}, nil
	case "strict":
		return &Policy{sftp: sftpReadOnly, undoable: Ask, families: map[string]Verdict{
			rules.Irreversible:   Ask,
			rules.Unclassifiable: Ask,
			rules.Unlisted:       Ask,
		}}, nil
	}
	return nil, fmt.Errorf("no policy is named %q; use one of: %s", name, strings.Join(Names(), ", "))
}

// SFTP says what the policy lets SFTP do: "allow", "read-only" or "block".
func (p *Policy) SFTP() string {
	if p == nil || p.sftp == "" {
		return sftpBlock
	}
	return p.sftp
}

// Check judges the shell text of an exec request, by its strictest part. The
// text is taken to start in /workspace, which is also $HOME, with a standard
// input that cannot be known.
func (p *Policy) Check(text string) Decision {
	return p.Judge(Request{Text: text}).Decision
}

// CheckShell judges a request for a shell with no command.
func (p *Policy) CheckShell() Decision {
	return p.Judge(Request{Shell: true}).Decision
}

func (p *Policy) verdict(f rules.Finding) Verdict {
	if v, ok := p.families[f.Family]; ok && !f.Final {
		return v
	}
	return Block
}
