package workspace_test

import (
	"strings"
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/workspace"
)

func TestHistoryHasWhatRanWhatRunsAndWhatWasRefused(t *testing.T) {
	coretest.Run(t, "[workspaces.shop]\njournal = true", func(r *coretest.Rig) {
		mia := r.Login("mia", "shop").Caller
		history := func(user, since string) string {
			from, err := workspace.ParseSince(since)
			r.Must(err)
			entries, _, err := mia.History(journal.Query{User: user, Since: from, Limit: 10})
			r.Must(err)
			var rows []string
			for _, entry := range entries {
				rows = append(rows, entry.User+" "+entry.Reason)
			}
			return strings.Join(rows, ", ")
		}
		r.Fails(coretest.Err(r.Command(coder(r), forbidden)))
		r.Pass(time.Hour)
		r.Use(mia)
		r.Pass(time.Second)
		r.Task(coder(r), "make")

		r.Equal("all", history("", ""), "coder refused, mia exited, coder running")
		r.Equal("one user's", history("Coder", ""), "coder refused, coder running")
		r.Equal("the latest", history("", "30m"), "mia exited, coder running")
		r.Fails(coretest.Err(workspace.ParseSince("yesterday")), "is no time")
		r.Fails(coretest.Err(r.On("other").Digest()), "journal = true")

		for _, news := range []bool{true, false} {
			digest, err := coder(r).Digest()
			r.Must(err)
			r.Equal("the digest has news", strings.Contains(digest, "exit 0"), news)
		}
	})
}

func TestDenialsComeWithTheLinesThatAllowThem(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Use(r.On("shop"))
		r.Use(r.On("vault"))
		denials, err := coder(r).Denied()
		r.Must(err)
		r.Equal("workspaces", len(denials), 1)

		r.Reload(coretest.Team + denials[0].Fix)
		r.Equal("allowed", r.Backend.Container("shop").Network().AllowHosts, "[example.com]")
	})
}

func TestPruningKeepsTheImagesThatAreConfigured(t *testing.T) {
	coretest.Run(t, "[workspaces.shop]\nimage = \"registry.test/kept:1\"", func(r *coretest.Rig) {
		ada := r.Login("ada", "shop")
		for _, name := range []string{"kept", "pruned", "removed"} {
			r.Must(coretest.Err(ada.PullImage(r.Context(), "registry.test/"+name+":1", nil)))
		}
		r.Fails(coretest.Err(ada.PullImage(r.Context(), "oci:/srv/layout", nil)), "only on the server's own machine")
		r.Must(coretest.Err(ada.RemoveImage("registry.test/removed:1")))
		r.Fails(coretest.Err(ada.RemoveImage("registry.test/removed:1")), "there is no image")
		r.Must(coretest.Err(ada.PruneImages()))
		left, err := ada.Images()
		r.Must(err)
		r.Equal("left", []any{len(left), left[0].Name}, "[1 registry.test/kept:1]")
	})
}

func TestStatsAndHealth(t *testing.T) {
	coretest.Run(t, "", func(r *coretest.Rig) {
		r.Terminal(coder(r))
		r.Use(r.On("other"))
		r.Must(r.Core.Host().StopWorkspace("other"))
		s := r.Core.Stats()
		r.Equal("counts", []int{s.Running, s.Stopped, s.Connections, s.Sessions["terminal"]}, "[1 1 1 1]")
		core := r.Core
		r.Must(core.Health())
		r.Stop(true)
		r.Fails(core.Health(), "stopping")
	})
}

func TestARecordingIsForThoseWhoReachItsWorkspace(t *testing.T) {
	coretest.Run(t, "[defaults]\njournal = true", func(r *coretest.Rig) {
		terminal := r.Begin(r.On("scratch-1"), workspace.Request{Mode: workspace.Opened, Shell: true, Record: true})
		terminal.Program.Print("on the record\r\n")
		terminal.Program.Exit(0)
		r.Pass(time.Second)

		var recording strings.Builder
		r.Must(r.Login("mia", "shop").Recording(terminal.ID, &recording))
		r.Contains(recording.String(), "on the record")
		r.Fails(coder(r).Recording(terminal.ID, &recording), "there is no recording")
	})
}
