package judge

import (
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/rules"
)

// entrypoint returns the command that a container starts.
func (j *judge) entrypoint(run *rules.Run, a *rules.Arguments) []string {
	if given := a.Values(run.Entrypoint); len(given) > 0 && given[0] != "" {
		return slices.Concat(given[:1], a.Rest)
	}
	// An image such as hashicorp/terraform starts the tool that it is named for.
	// One such as python or bitnami/mysql starts whatever it is given.
	image := a.Operands[len(a.Operands)-1]
	name, _, _ := strings.Cut(rules.BaseName(image), ":")
	p := j.rules.Program(name)
	if p == nil || p.Reads != "" && p.ReadsFor == nil || !strings.Contains(image, "/") {
		return a.Rest
	}
	if len(a.Rest) > 0 {
		if given := j.rules.Describe(rules.BaseName(a.Rest[0])); given == p || given.Reads != "" || given.Runs != nil {
			return a.Rest
		}
	}
	return slices.Concat([]string{name}, a.Rest)
}
