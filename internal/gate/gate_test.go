package gate

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth-ssh/berth/internal/backend"
)

// starters reads "a < b" as a started by b. A leading ! marks an agent's process, and a leading ^ a terminal's first.
func starters(text string) (all []backend.Starter) {
	for part := range strings.SplitSeq(text, " < ") {
		all = append(all, backend.Starter{ID: part, Args: strings.Fields(strings.TrimLeft(part, "!^")), Marked: part[0] == '!', Leader: part[0] == '^'})
	}
	return all
}

func TestOrigin(t *testing.T) {
	for text, want := range map[string]Origin{
		"^-bash":                               Terminal,
		"zsh -i < ^-bash":                      Terminal,
		"bash --rcfile x < ^bash -c bash":      Terminal,
		"^bash -c make":                        Other,
		"-bash":                                Other,
		"^make":                                Other,
		"sh -c x < make < ^-bash":              Other,
		"/bin/sh -e ./build < ^-bash":          Other,
		"bash -euo pipefail build.sh < ^-bash": Other,
		"!node cli.js < ^-bash":                Agent,
		"node /opt/bin/claude < !claude":       Agent,
		"/bin/bash -l < !claude":               AgentShell,
		"/bin/bash -c -l x < !claude":          AgentText,
		"sh -c x < bash -lc y < !claude":       AgentText,
		"npm test < bash -c x < !claude":       Other,
		"sh build.sh < !claude":                Other,
	} {
		if got := OriginOf(slices.Values(starters(text)), []string{"claude"}); got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
	}
}
