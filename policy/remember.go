package policy

import (
	"slices"

	"github.com/berth-ssh/berth/policy/internal/custom"
	"github.com/berth-ssh/berth/policy/internal/judge"
	"github.com/berth-ssh/berth/policy/internal/rules"
)

// maxShapes is the most rules that one approval stores. An approver would not
// read more.
const maxShapes = 32

// liftable reports whether a remembered rule can ever answer the objection.
func (o objection) liftable() bool {
	return o.verdict == Ask && o.Command != judge.None && o.Family != rules.Irreversible && o.Family != rules.Unclassifiable
}

// answeredBy reports whether a rule says enough to have drawn the objection by
// itself. Having remembered `ssh build` says nothing about `ssh build -R`.
func (o objection) answeredBy(r *custom.Rule) bool {
	switch {
	case o.Family == rules.Unlisted:
		return true
	case o.rule != nil:
		return o.rule.Restricts(r.Example())
	}
	return slices.ContainsFunc(judge.Args(r.Example(), judge.Options{}).Findings, func(f judge.Finding) bool { return f.ID == o.ID })
}

// lift removes the objections that a request's remembered rules answer.
func lift(objections []objection, report *judge.Report, request Request) []objection {
	if !slices.ContainsFunc(objections, objection.liftable) {
		return objections
	}
	var remembered []*custom.Rule
	for _, text := range request.Remembered {
		// One that cannot be read permits nothing.
		if r, err := custom.Parse(text); err == nil {
			remembered = append(remembered, r)
		}
	}
	return slices.DeleteFunc(objections, func(o objection) bool {
		if !o.liftable() {
			return false
		}
		if o.Family == rules.Unlisted {
			return custom.Covered(report.Commands, o.Command, remembered)
		}
		c := &report.Commands[o.Command]
		return slices.ContainsFunc(remembered, func(r *custom.Rule) bool {
			// At the gate, the name that was remembered has become a path.
			return (r.Permits(c) || request.Args != nil && r.Leads(c.Args)) && o.answeredBy(r)
		})
	})
}

// shapes returns rules that lift every objection that asks, or nil.
func shapes(objections []objection, report *judge.Report) []string {
	asking := make(map[int][]objection)
	for _, o := range objections {
		if o.verdict == Allow {
			continue
		}
		if !o.liftable() {
			return nil
		}
		asking[o.Command] = append(asking[o.Command], o)
	}
	var texts []string
	var made []*custom.Rule
	for i := range report.Commands {
		c := &report.Commands[i]
		answers := func(r *custom.Rule) bool {
			return !slices.ContainsFunc(asking[i], func(o objection) bool { return !o.answeredBy(r) })
		}
		if len(asking[i]) == 0 || slices.ContainsFunc(made, func(r *custom.Rule) bool { return r.Permits(c) && answers(r) }) {
			continue
		}
		r := custom.Shape(c, answers)
		if r == nil || len(made) == maxShapes {
			return nil
		}
		made, texts = append(made, r), append(texts, r.String())
	}
	return texts
}
