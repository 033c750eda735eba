package judge

import (
	"strings"

	"github.com/berth-ssh/berth/policy/internal/rules"
	"github.com/berth-ssh/berth/policy/internal/shell"
)

// alias follows a subcommand that the same command defines.
func (j *judge) alias(a *rules.Arguments, run *rules.Run, c shell.Command) {
	if len(a.Rest) == 0 {
		return
	}
	for _, setting := range a.Values(run.Text) {
		if text, ok := strings.CutPrefix(setting, "alias."+a.Rest[0]+"="); ok {
			text, ok = strings.CutPrefix(text, "!")
			if !ok {
				text = shell.Quote(c.Args[0]) + " " + text
			}
			j.scripts(text + " " + shell.Quote(a.Rest[1:]...))
		}
	}
}
