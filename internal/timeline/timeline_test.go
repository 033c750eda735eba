package timeline_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/backend/fake"
	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/workspace"
)

// shop has an agent and a person in one workspace. The fake backend's programs change only files of the test's own.
type shop struct {
	*coretest.Rig
	coder, mia *workspace.Caller
}

func inShop(t *testing.T, config string, test func(shop)) {
	t.Helper()
	coretest.Run(t, config, func(r *coretest.Rig) { test(shop{r, r.Login("coder", "shop").Caller, r.Login("mia", "shop").Caller}) })
}

func (s shop) run(c *workspace.Caller, text string) {
	s.Helper()
	s.Must(coretest.Err(s.Command(c, text)))
	s.Pass(time.Second)
}

func (s shop) undo(commands workspace.Commands) error {
	return coretest.Err(s.On("shop").Rewind(s.Context(), workspace.Rewind{Commands: commands}, nil))
}

// files returns such as "a=1 b=2".
func (s shop) files() string {
	entries, err := os.ReadDir(s.Dir.Home("shop"))
	s.Must(err)
	var files []string
	for _, entry := range entries {
		content, _ := os.ReadFile(s.Dir.Home("shop") + "/" + entry.Name())
		files = append(files, entry.Name()+"="+string(content))
	}
	return strings.Join(files, " ")
}

func (s shop) causes() string {
	rows, err := s.On("shop").Checkpoints(s.Context())
	s.Must(err)
	var causes []string
	for _, row := range rows {
		causes = append(causes, row.Cause)
	}
	return strings.Join(causes, " ")
}

func TestOnlyAgentsUnderAutoCauseLooks(t *testing.T) {
	inShop(t, "", func(s shop) {
		s.run(s.mia, "write a 1")
		s.Terminal(s.mia).Program.Write("b", "1")
		s.Pass(time.Minute)
		s.Reload(coretest.Team + "[defaults]\ncheckpoints = \"manual\"\n")
		s.run(s.coder, "write a 2")
		s.Equal("looks", s.Backend.Calls(fake.Look, "shop"), 0)
		s.Must(coretest.Err(s.coder.AddCheckpoint(s.Context(), "", nil)))
		s.Equal("checkpoints", s.causes(), "manual")
	})
}

func TestASlowLookHoldsUpOnlyAgents(t *testing.T) {
	inShop(t, "", func(s shop) {
		resume := s.Backend.Stall(fake.Look, "shop")
		agent := s.GoCommand(s.coder, "write a 1")
		s.Within(3*time.Second, func() { s.Must(coretest.Err(s.Command(s.mia, "echo here"))) })
		s.Equal("the agent waits", agent.Waiting(), true)
		s.Equal("the files meanwhile", s.files(), "")
		resume()
		s.Must(agent.Err())
		s.Equal("checkpoints", s.causes(), "before-command command")
	})
}

func TestAFailedLookLiftsNoQuestionAndLosesNoAuthor(t *testing.T) {
	inShop(t, "", func(s shop) {
		s.run(s.coder, "write kept 1")
		mend := s.Backend.Fail(fake.Look, "shop", errors.New("broken"))
		s.Fails(coretest.Err(s.Command(s.coder, "rm -rf kept")), "no checkpoint covers it", "no answer yet")
		result, err := s.Command(s.coder, "write late 1")
		s.Must(err)
		s.Contains(result.Notes[0].Text, "may not be undoable")
		mend()
		s.Must(s.undo(workspace.Commands{}))
		s.Equal("the files", s.files(), "kept=1")
		s.run(s.coder, "rm -rf kept")
		s.Equal("lifted", len(s.Records("policy.lifted")), 1)
	})
}

func TestAChangeIsLaidToWhoeverWasAtWork(t *testing.T) {
	inShop(t, "", func(s shop) {
		editor, server := s.Terminal(s.mia).Program, s.Task(s.coder, "serve").Program
		s.run(s.coder, "echo so that both have been seen")
		editor.Write("mine", "1")
		server.Compute(time.Second)
		s.run(s.coder, "write theirs 1")
		s.Must(s.undo(workspace.Commands{Since: "1h"}))
		s.Equal("beside an idle terminal and a server", s.files(), "mine=1")

		command := s.GoCommand(s.coder, "write a 1; wait")
		editor.Write("b", "1")
		s.Latest("shop").Exit(0)
		s.Must(command.Err())
		s.Fails(s.undo(workspace.Commands{}), "overlapped with mia", "a, b")
	})
}

func TestATasksChangesAreItsOwnAfterARestartAndAStop(t *testing.T) {
	inShop(t, "", func(s shop) {
		task := s.Task(s.coder, "write a 1; wait")
		s.Restart()
		task.Program.Write("b", "1")
		s.Must(s.On("shop").StopWorkspace("shop"))
		rows, err := s.On("shop").Report(s.Context(), "", "", "")
		s.Must(err)
		s.Equal("commands, files and time", []any{rows[0].Commands, rows[0].Files, rows[0].CPUSeconds}, []any{1, 2, 2})
		s.Must(s.undo(workspace.Commands{Session: task.ID}))
		s.Equal("the files", s.files(), "")
	})
}

func TestCheckpointsExpireInAStoppedWorkspace(t *testing.T) {
	inShop(t, "[defaults]\ncheckpoint_keep = \"2d\"\n", func(s shop) {
		s.run(s.coder, "write a 1")
		s.Must(coretest.Err(s.mia.AddCheckpoint(s.Context(), "mine", nil)))
		s.Must(coretest.Err(s.coder.AddCheckpoint(s.Context(), "theirs", nil)))
		s.Must(s.mia.StopWorkspace("shop"))
		s.Restart()
		s.Pass(47 * time.Hour)
		s.Equal("before their time", s.causes(), "before-command command manual manual")
		s.Pass(3 * time.Hour)
		s.Equal("after it", s.causes(), "manual")
		rows, err := s.On("shop").Report(s.Context(), "", "", "")
		s.Must(err)
		s.Equal("the last day's report", len(rows), 0)
	})
}
