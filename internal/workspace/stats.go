package workspace

import (
	"errors"

	"github.com/berth-ssh/berth/internal/session"
)

// Stats are counts for monitoring. They name nobody.
type Stats struct {
	Running, Stopped, Connections, Requests int
	// Sessions are by kind, and Events by event and reason. Events and Execs count from the daemon's start.
	Sessions map[string]int
	Events   map[[2]string]uint64
	Execs    uint64
}

// Stats needs no caller.
func (c *Core) Stats() Stats {
	requests, _ := c.inbox.Waiting()
	s := Stats{
		Requests: len(requests), Events: c.trail.Written(), Execs: c.execs.Load(),
		Sessions: map[string]int{session.Terminal: 0, session.Command: 0, session.Task: 0, session.SFTP: 0},
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	s.Connections = len(c.logins)
	for _, w := range c.workspaces {
		if w.run == nil {
			s.Stopped++
			continue
		}
		s.Running++
		for kind := range s.Sessions {
			s.Sessions[kind] += w.run.kinds[kind]
		}
	}
	return s
}

// Health says why an agent could not start a session now, as far as that is the daemon's fault.
func (c *Core) Health() error {
	if c.isClosing() {
		return errors.New("the server is stopping")
	}
	if c.trail.Ready() != nil {
		return errors.New("the audit trail cannot be written; run `berth doctor`")
	}
	return nil
}
