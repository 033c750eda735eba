package workspace

import (
	"errors"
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
	s := Stats{Connections: c.access.Connections(), Requests: c.judge.Waiting(), Events: c.auditor.Written(), Execs: c.gate.Execs()}
	s.Running, s.Stopped, s.Sessions = c.lifecycle.Counts()
	return s
}

// Health says why an agent could not start a session now, as far as that is the daemon's fault.
func (c *Core) Health() error {
	if c.lifecycle.Closing() {
		return errors.New("the server is stopping")
	}
	if c.auditor.Ready() != nil {
		return errors.New("the audit trail cannot be written; run `berth doctor`")
	}
	return nil
}
