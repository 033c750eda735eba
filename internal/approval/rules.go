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

func (in *Inbox) withRules(added []Rule) []Rule {
	rules := slices.Clone(in.Rules())
	for _, rule := range added {
		if !slices.Contains(in.Remembered(rule.User, rule.Workspace), rule.Rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// Forget removes the rules that match, and returns how many they were. They
// are out of force even with an error, but would then be back after a restart.
func (in *Inbox) Forget(matches func(Rule) bool) (int, error) {
	in.lock()
	defer in.mu.Unlock()
	kept := slices.DeleteFunc(slices.Clone(in.Rules()), matches)
	n := len(in.Rules()) - len(kept)
	if n == 0 {
		return 0, nil
	}
	err := in.commit(in.records, kept)
	if err != nil {
		in.adopt(in.records, kept)
	}
	return n, err
}
