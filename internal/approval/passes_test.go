package approval

import (
	"iter"
	"slices"
	"testing"

	"github.com/berth-ssh/berth/internal/backend"
)

func startedBy(ids ...string) iter.Seq[backend.Starter] {
	var all []backend.Starter
	for _, id := range ids {
		all = append(all, backend.Starter{ID: id})
	}
	return slices.Values(all)
}

func TestAPassCountsOnceAndOnlyWithinItsHolder(t *testing.T) {
	var passes Passes
	push := []string{"git", "push", "-f"}
	passes.Add("holder", push)
	elsewhere, within := startedBy("shell"), startedBy("env", "holder", "shell")
	got := []bool{passes.Use(push, elsewhere), passes.Use(append(push, "x"), within), passes.Use(push, within), passes.Use(push, within)}
	if !slices.Equal(got, []bool{false, false, true, false}) {
		t.Error(got)
	}
}

func TestAScriptBehindItsInterpreterIsTheSameAttempt(t *testing.T) {
	var attempts Attempts
	attempts.Add("a", []string{"npm", "publish"})
	if !attempts.Has("a", []string{"node", "/usr/bin/npm", "publish"}) || attempts.Has("b", []string{"npm", "publish"}) || attempts.Has("a", []string{"npm", "unpublish"}) {
		t.Error("the attempts are told apart wrongly")
	}
}
