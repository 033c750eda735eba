package approval

import (
	"slices"
	"time"
)

// Rule is a row of `berth policy remembered`: commands of this shape need no approval for this user in this workspace.
type Rule struct {
	ID        string    `json:"id"`
	Workspace string    `json:"workspace"`
	User      string    `json:"user"`
	Rule      string    `json:"rule"`
	Approver  string    `json:"approver"`
	Created   time.Time `json:"created"`
}

// Rules lists all that are remembered, oldest first. The caller must not change the list.
func (in *Inbox) Rules() []Rule { return *in.rules.Load() }

// Remembered returns the shapes that need no approval.
func (in *Inbox) Remembered(user, workspace string) (shapes []string) {
	for _, rule := range in.Rules() {
		if rule.User == user && rule.Workspace == workspace {
			shapes = append(shapes, rule.Rule)
		}
	}
	return shapes
}

// withRules returns a new list if it adds any.
func withRules(rules, added []Rule) []Rule {
	for _, rule := range added {
		if !slices.ContainsFunc(rules, func(r Rule) bool { return r.User == rule.User && r.Workspace == rule.Workspace && r.Rule == rule.Rule }) {
			rules = append(slices.Clip(rules), rule)
		}
	}
	return rules
}

// Forget removes the rules that match, and returns how many they were. They
// are out of force even with an error, but would then be back after a restart.
func (in *Inbox) Forget(matches func(Rule) bool) (int, error) {
	n := in.dropRules(matches)
	if n == 0 {
		return 0, nil
	}
	return n, in.file.Flush()
}

func (in *Inbox) dropRules(matches func(Rule) bool) (dropped int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	before := in.Rules()
	after := slices.DeleteFunc(slices.Clone(before), matches)
	in.rules.Store(&after)
	return len(before) - len(after)
}
