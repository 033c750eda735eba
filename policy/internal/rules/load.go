// Package rules holds what is known about programs.
package rules

// A Set is all the rule data.
type Set struct{}

// Load returns the built-in rules.
func Load() *Set { return &Set{} }

// Finding returns the finding with that id.
func (s *Set) Finding(id string) Finding {
	return Finding{ID: id, Family: Unclassifiable, Reason: "what it will run cannot be known"}
}
