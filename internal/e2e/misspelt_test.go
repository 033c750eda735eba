package e2e

import (
	"strings"
	"testing"
)

func TestAMisspeltCommandIsNamedBeforeItsFlags(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for line, want := range map[string]string{
		"lst --since 1h":         "unknown command \"lst\"; the nearest is `berth list`",
		"--json lst -a":          "unknown command \"lst\"; the nearest is `berth list`",
		"--since 1h histry":      "unknown command \"histry\"; the nearest is `berth history`",
		"user lst --all":         "unknown command \"lst\"; the nearest is `berth user list`",
		"frobnicate --workspace": `unknown command "frobnicate"`,
		"--since 1h":             "unknown flag: --since",
		"user --all":             "unknown flag: --all",
		"read some-id --bogus":   "unknown flag: --bogus",
	} {
		s.berth(strings.Fields(line)...).fails(2, want)
		s.ssh("ada", "shop", "berth "+line).fails(2, want)
	}
}
