package gate

import (
	"context"
	"io"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/problem"
)

// maxInside bounds the `berth` commands that one container has under way, and insideTimeout each of them.
const (
	maxInside     = 16
	insideTimeout = lifecycle.InstallTimeout + time.Minute
)

// serveInside answers the `berth` command of a workspace.
func (g *Gate) serveInside(run *lifecycle.Run, x backend.Exec) {
	program := x.Program()
	under := g.countInside(run, 1)
	defer g.countInside(run, -1)
	if under > maxInside {
		refuse(x, program.Path, problem.Failed("%d berth commands are under way here; wait for them", maxInside))
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), insideTimeout)
	defer cancel()
	x.Serve(ctx, func(stdout, stderr io.Writer) int {
		return g.Inside(ctx, run, program.Args[min(1, len(program.Args)):], stdout, stderr)
	})
}

func (g *Gate) countInside(run *lifecycle.Run, change int) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.inside == nil {
		g.inside = map[*lifecycle.Run]int{}
	}
	g.inside[run] += change
	if g.inside[run] == 0 {
		delete(g.inside, run)
	}
	return g.inside[run]
}
