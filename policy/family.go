package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/rules"
)

// fixed reports whether every policy blocks a family.
func fixed(family string) bool {
	return slices.Contains([]string{"root-delete", "fork-bomb", "disk", "power"}, family)
}

func changeable() []string {
	return []string{"mining", "tunnel", "escape", "net-attack", rules.PipeToShell, rules.Irreversible, rules.Unclassifiable, rules.Unlisted}
}

func (p *Policy) setFamily(family string, v Verdict) error {
	switch names := changeable(); {
	case fixed(family):
		return fmt.Errorf("the family %q is always blocked; remove it from families", family)
	case !slices.Contains(names, family):
		nearest := slices.MinFunc(names, func(a, b string) int { return distance(family, a) - distance(family, b) })
		return fmt.Errorf("no family is named %q; did you mean %q? A policy can change: %s", family, nearest, strings.Join(names, ", "))
	case v != Allow && v != Ask && v != Block:
		return fmt.Errorf("the family %q cannot be %q; use allow, ask or block", family, v)
	}
	p.families[family] = v
	return nil
}

// distance counts the bytes to insert, delete or replace to turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
