// Package contract tests what the core counts on in every backend. Its commands mean the same to a shell and to package fake.
package contract

import (
	"crypto/rand"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/config"
)

// patience only bounds a hang.
const patience = time.Minute

// Subject is one place with no workspace yet.
type Subject struct {
	// Open returns its backend, as one daemon after another does.
	Open   func() backend.Backend
	Config *config.Config
}

// Run tests a backend. prepare is called for each case.
func Run(t *testing.T, prepare func(*testing.T) Subject) {
	for name, test := range map[string]func(*trial){
		"a workspace lasts until it is deleted":    workspacesLast,
		"a command gives its output and exit code": commandsRun,
		"signals and kills end a process":          processesEnd,
		"a stop ends everything":                   stopEndsEverything,
		"the next daemon adopts what runs":         adoption,
		"an orphan can be discarded":               discarding,
		"a refused connection says so":             refusedDial,
		"checkpoints outlast the container":        checkpointsLast,
		"a restore brings a file back":             restoring,
		"a fork has files of its own":              forking,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := &trial{T: t, Subject: prepare(t)}
			tr.backend = tr.Open()
			t.Cleanup(func() { tr.backend.Close() })
			tr.must(tr.backend.Create(backend.Workspace{Name: "shop", Creator: "mia", Created: time.Now()}))
			test(tr)
		})
	}
}

type trial struct {
	*testing.T
	Subject
	backend backend.Backend
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) require(holds bool, format string, args ...any) {
	t.Helper()
	if !holds {
		t.Fatalf(format, args...)
	}
}

func (t *trial) await(what string, done <-chan struct{}) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(patience):
		t.Fatal("gave up waiting for", what)
	}
}

// restart leaves the containers to a new daemon.
func (t *trial) restart(running ...backend.Container) {
	for _, box := range running {
		box.Release()
	}
	t.backend.Close()
	t.backend = t.Open()
}

// own stops a container at the test's end, unless it has ended or been released.
func (t *trial) own(box backend.Container, err error) backend.Container {
	t.Helper()
	t.must(err)
	t.Cleanup(func() {
		select {
		case <-box.Done():
		default:
			t.must(box.Stop())
		}
	})
	return box
}

func (t *trial) start(workspace string) backend.Container {
	t.Helper()
	return t.own(t.backend.Start(t.Context(), workspace, t.Config))
}

func (t *trial) launch(box backend.Container, command backend.Command) backend.Process {
	t.Helper()
	p, err := box.Start(command)
	t.must(err)
	allowAll(p)
	return p
}

func allowAll(p backend.Process) {
	p.Guard(backend.Gate{Judge: backend.Exec.Allow, Brief: func() []byte { return nil }, Passed: func(backend.Passed) {}})
}

// run returns a command's output and exit code.
func (t *trial) run(box backend.Container, text string) (string, int) {
	t.Helper()
	p := t.launch(box, backend.Command{ID: newID(), Text: text})
	defer p.Close()
	output, err := io.ReadAll(p.Streams().Stdout)
	t.must(err)
	exit, err := p.Wait()
	t.must(err)
	return string(output), exit.Code
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

func (t *trial) has(names []string, wanted ...string) {
	t.Helper()
	t.require(slices.Equal(slices.Sorted(slices.Values(names)), wanted), "got %q, want %q", names, wanted)
}
