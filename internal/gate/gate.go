// Package gate judges each program that a process in a workspace is about to start. It works out whose
// policies hold in the process, and whether an approval covers the program. It also answers the workspace's `berth` command.
package gate

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/timeline"
)

// maxRefusals is how many of a session's refusals are recorded each minute. A loop could cause thousands.
const maxRefusals = 60

// Gate is safe for concurrent use, once its exported fields are set.
type Gate struct {
	Access   *access.Access
	Judge    *judge.Judge
	Timeline *timeline.Timeline
	Log      *slog.Logger
	// Inside answers `berth ARGS` for a process in a container, and returns the exit code.
	Inside func(ctx context.Context, run *lifecycle.Run, args []string, stdout, stderr io.Writer) int

	execs atomic.Uint64

	mu sync.Mutex
	// inside counts the `berth` commands that each container has under way.
	inside map[*lifecycle.Run]int
}

// Execs counts those that have come since the daemon's start.
func (g *Gate) Execs() uint64 { return g.execs.Load() }

// Guard returns what answers a session's execs.
func (g *Gate) Guard(e *registry.Entry) backend.Gate {
	s := &guarded{gate: g, entry: e}
	return backend.Gate{Judge: s.judge, Brief: s.brief, Passed: s.passed}
}

func (s *guarded) judge(x backend.Exec) {
	s.gate.execs.Add(1)
	if x.Program().Berth {
		go s.gate.serveInside(s.entry.Run, x) // it ends with the run
	} else {
		s.check(x)
	}
}

// guarded is the gate's part of one session.
type guarded struct {
	gate  *Gate
	entry *registry.Entry
	// approved are the execs that used an approval, and begun those that began a command of an agent's program.
	approved, begun approval.Attempts
	// excused are the shells whose programs need no rule of their own.
	excused shells

	mu            sync.Mutex
	refusals      int
	refusalsSince time.Time
}

func (s *guarded) mayRecordRefusal() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.refusalsSince) > time.Minute {
		s.refusals, s.refusalsSince = 0, time.Now()
	}
	s.refusals++
	return s.refusals <= maxRefusals
}
