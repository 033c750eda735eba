// Package coretest runs the whole core on a fake backend, for the tests of its parts.
// Each test has a testing/synctest bubble, so a day passes at once and a goroutine that is left over fails the test.
package coretest

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/backend/fake"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/state"
	"github.com/berth-ssh/berth/internal/workspace"
)

// Team is the users that every configuration begins with. In any configuration, {NAME} stands for Key(NAME).
const Team = `
[users.ada]
role = "operator"
keys = ["{ada}"]

[users.mia]
role = "member"
keys = ["{mia}"]
workspaces = ["shop", "scratch-*"]

[users.coder]
role = "agent"
owner = "mia"
keys = ["{coder}"]
workspaces = ["shop"]
`

// Rig is one machine, on which one daemon after another runs.
type Rig struct {
	*testing.T
	Backend *fake.Backend
	Dir     *state.Dir
	// Core is nil between Stop and Start.
	Core *workspace.Core
	// Inside answers the `berth` command of a process. The test sets it.
	Inside func(ctx context.Context, caller *workspace.Caller, args []string, stdout, stderr io.Writer) int

	config *config.Config
}

// Run calls test with a running core, whose configuration is Team and then text.
func Run(t *testing.T, text string, test func(*Rig)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &Rig{T: t}
		var err error
		r.Dir, err = state.Open(t.TempDir())
		r.Must(err)
		defer r.Dir.Close()
		r.Backend, r.config = fake.New(r.Dir), r.Load(Team+text)
		r.Start()
		defer func() {
			if r.Core != nil {
				r.Stop(true)
			}
			time.Sleep(time.Minute) // for goroutines that only wait out a timer
		}()
		test(r)
	})
}

// Key is the public key of a name, and the same each time.
func Key(name string) ssh.PublicKey {
	seed := sha256.Sum256([]byte(name))
	key, _ := ssh.NewPublicKey(ed25519.NewKeyFromSeed(seed[:]).Public()) // it takes any key of this type
	return key
}

// KeyLine is Key as a line of authorized_keys.
func KeyLine(name string) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(Key(name))))
}

// Load reads a whole configuration.
func (r *Rig) Load(text string) *config.Config {
	r.Helper()
	text = keyName.ReplaceAllStringFunc(text, func(name string) string { return KeyLine(strings.Trim(name, "{}")) })
	file := filepath.Join(r.TempDir(), "berth.toml")
	r.Must(os.WriteFile(file, fmt.Appendf(nil, "state_dir = %q\n%s", r.Dir.Path, text), 0o600))
	cfg, err := config.Load(config.Source{File: file})
	r.Must(err)
	return cfg
}

var keyName = regexp.MustCompile(`\{[a-z]+\}`)

// Start starts a daemon.
func (r *Rig) Start() {
	r.Helper()
	var err error
	r.Core, err = workspace.Open(workspace.Options{
		Dir: r.Dir, Backend: r.Backend, Config: r.config, Listener: listener, Log: slog.New(slog.NewTextHandler(r.Output(), nil)),
		Inside: func(ctx context.Context, caller *workspace.Caller, args []string, stdout, stderr io.Writer) int {
			return r.Inside(ctx, caller, args, stdout, stderr)
		},
	})
	r.Must(err)
}

// Stop ends the daemon, as SIGINT does or with false as SIGTERM does.
func (r *Rig) Stop(stopWorkspaces bool) {
	r.Helper()
	r.Core.Close(stopWorkspaces)
	r.Must(r.Core.Finish())
	r.Core = nil
	synctest.Wait()
}

// Restart hands the containers over to a new daemon.
func (r *Rig) Restart() {
	r.Helper()
	r.Stop(false)
	r.Start()
}

// Reload switches to a whole new configuration. As in the daemon, what is slow goes on in the background.
func (r *Rig) Reload(text string) {
	r.Helper()
	r.config = r.Load(text)
	apply, err := r.Core.Reload(r.config, "")
	r.Must(err)
	go apply()
	synctest.Wait()
}

// Pass lets time pass, and returns when all that was due is done.
func (*Rig) Pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}
