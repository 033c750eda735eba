package policy

import (
	"slices"

	"github.com/berth-ssh/berth/policy/internal/judge"
	"github.com/berth-ssh/berth/policy/internal/rules"
)

// A Request is something that is about to start, with its circumstances.
type Request struct {
	// Text is the shell text of an exec request. It is used when Args is nil and
	// Shell and Terminal are false.
	Text string
	// NoInput judges Text as if its standard input were empty, and not unknown.
	NoInput bool
	// Shell marks a request for a shell with no command.
	Shell bool
	// Terminal marks the opening of a terminal with no command. That is allowed,
	// except that a policy which does not allow unlisted commands takes it for Shell.
	Terminal bool
	// Args are the real arguments of an execve. Args[0] names the program, and may
	// be a path. They are never expanded, and never unclassifiable.
	Args []string
	// Indirect means that another program started Args. Then harm within the
	// workspace and unlisted programs are allowed, and wrappers are followed only
	// to what no later execve will show. Otherwise Args are judged as an exec
	// request is.
	Indirect bool
	// Dir is the absolute working directory; empty is /workspace. $HOME is always
	// /workspace.
	Dir string
	// Remembered holds rules that approvers have stored, from [Ruling.Shapes].
	Remembered []string
	// Mounts lists the mount points besides /workspace.
	Mounts []string
	// List, if set, returns the names in /workspace or in one of Mounts. It is
	// called only when a recursive removal names direct children of that directory.
	List func(dir string) []string
}

// A Ruling is a Decision with what an approval of it needs. Unlike a Decision it
// holds parts of the request, so it must not be logged.
type Ruling struct {
	Decision
	// Shapes are, for Ask, the rules to remember so that this is not asked again.
	// There are none if any part that asks is irreversible or unclassifiable, or
	// has no safe shape.
	Shapes []string
	// Seen holds, for Ask, the argument lists that an approver sees in the request,
	// as patterns for [Covers]: one for each place in the text and each wrapper.
	// It leaves out the request's own Args, what runs on another machine, and any
	// list with a word that cannot be known. It has at most 256.
	Seen [][]string
	// Reach holds, if the only objection is harm to files, absolute paths at or below which it can do harm. They may lead through links.
	Reach []string
}

// Judge judges a request by its strictest part.
func (p *Policy) Judge(r Request) Ruling {
	if p == nil || p.families == nil {
		return Ruling{Decision: refusal(Block, rules.Load().Finding(rules.NoPolicy))}
	}
	r.Indirect = r.Indirect && r.Args != nil
	listed := p.families[rules.Unlisted] != Allow && !r.Indirect
	o := judge.Options{Dir: r.Dir, Mounts: r.Mounts, List: r.List, Indirect: r.Indirect, NoInput: r.NoInput, Listed: listed || len(r.Remembered) > 0}
	var report *judge.Report
	switch {
	case len(r.Args) > 0:
		report = judge.Args(r.Args, o)
	case r.Args != nil:
		// Linux gives a program that is started with no arguments an empty one.
		report = judge.Args([]string{""}, o)
	case r.Shell, r.Terminal && listed:
		report = &judge.Report{Findings: []judge.Finding{{Finding: rules.Load().Finding(rules.ShellRequest), Command: judge.None}}}
	case r.Terminal:
		report = &judge.Report{}
	default:
		report = judge.Text(r.Text, o)
	}

	objections := p.objections(report, listed)
	if len(objections) > 0 && len(r.Remembered) > 0 {
		objections = lift(objections, report, r)
	}
	if len(objections) == 0 {
		return Ruling{Decision: Decision{Verdict: Allow, Reason: "no rule objects to it"}}
	}
	worst := slices.MaxFunc(objections, func(a, b objection) int { return a.weight() - b.weight() })
	switch worst.verdict {
	case Allow:
		return Ruling{Decision: Decision{Verdict: Allow, Reason: "this policy allows the " + worst.Family + " family"}}
	case Ask:
		ruling := Ruling{refusal(Ask, worst.Finding.Finding), shapes(objections, report), seen(report, r.Args != nil), undoableReach(objections, report)}
		ruling.Undoable = staysWithin(ruling.Reach)
		return ruling
	}
	return Ruling{Decision: refusal(Block, worst.Finding.Finding)}
}

func refusal(v Verdict, f rules.Finding) Decision {
	return Decision{Verdict: v, Family: f.Family, Rule: f.ID, Reason: f.Reason}
}
