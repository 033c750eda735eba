package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/trail"
)

// scan runs read on the trail's directory, for a caller who may see it.
func (c *call) scan(read func(dir string) error) error {
	dir, err := c.caller.AuditDir()
	if err = cmp.Or(err, c.bad); err != nil {
		return err
	}
	select {
	case c.scanning <- struct{}{}:
		defer func() { <-c.scanning }()
		return read(dir)
	case <-c.ctx.Done():
		return context.Cause(c.ctx)
	}
}

// trail returns the latest records that pass the filters, newest first.
func (c *call) trail() ([]audit.Record, error) {
	filter := trail.Filter{
		User: c.text("user"), Workspace: c.text("workspace"), Session: c.text("session"), Request: c.text("request"), Event: c.text("event"),
		Since: c.time("since"), Until: c.time("until"),
	}
	before, limit := c.number("before"), c.limit()
	var records []audit.Record
	err := c.scan(func(dir string) error {
		return audit.Read(c.ctx, dir, false, func(line []byte) error {
			var r audit.Record
			readable := json.Unmarshal(line, &r) == nil // or else verify names it
			if readable && (before <= 0 || r.Seq < uint64(before)) && filter.Matches(r) {
				records = append(records[max(0, len(records)-limit+1):], r)
			}
			return nil
		})
	})
	slices.Reverse(records)
	return list(records, err)
}

func (c *call) who() (rows []trail.Presence, err error) {
	at, name := c.time("at"), c.workspaceNamed(c.text("workspace"))
	if at.IsZero() && c.bad == nil {
		c.bad = invalid("say when, with ?at=")
	}
	err = c.scan(func(dir string) error {
		rows, err = trail.Who(c.ctx, dir, at, name)
		return err
	})
	return list(rows, err)
}

// trailState differs from an earlier one if the trail has changed in between.
type trailState struct {
	State string `json:"state"`
}

func (c *call) trailState() (s trailState, err error) {
	dir, err := c.caller.AuditDir()
	if err == nil {
		s.State, err = trail.State(dir)
	}
	return s, err
}

// verdict is what `berth audit verify --json` prints, with the time and the trail's state at which the check began.
type verdict struct {
	OK   bool      `json:"ok"`
	Time time.Time `json:"time"`
	trailState
	*audit.Report
	*audit.DamageError
}

func (c *call) verify() (v verdict, err error) {
	err = c.scan(func(dir string) error {
		v.Time = time.Now().UTC()
		v.State, _ = trail.State(dir) // Verify names the cause
		report, err := audit.Verify(c.ctx, dir, c.text("head"))
		v.OK = err == nil
		if v.OK {
			v.Report = &report
		} else if errors.As(err, &v.DamageError) {
			return nil
		}
		return err
	})
	return v, err
}
