package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/audit"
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
	filter := func(name string) string { return strings.ToLower(strings.TrimSpace(c.text(name))) }
	user, workspace, session, event := filter("user"), filter("workspace"), filter("session"), filter("event")
	before, limit := c.number("before"), c.limit()
	var records []audit.Record
	err := c.scan(func(dir string) error {
		return audit.Read(c.ctx, dir, false, func(line []byte) error {
			var r audit.Record
			switch {
			case json.Unmarshal(line, &r) != nil: // verify names it
			case before > 0 && r.Seq >= uint64(before), !strings.HasPrefix(r.Event, event):
			case user != "" && user != r.User && user != r.By && user != r.Approver:
			case r.Workspace == cmp.Or(workspace, r.Workspace) && r.Session == cmp.Or(session, r.Session):
				records = append(records[max(0, len(records)-limit+1):], r)
			}
			return nil
		})
	})
	slices.Reverse(records)
	return list(records, err)
}

// verdict is what `berth audit verify --json` prints.
type verdict struct {
	OK bool `json:"ok"`
	*audit.Report
	*audit.DamageError
}

func (c *call) verify() (v verdict, err error) {
	err = c.scan(func(dir string) error {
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
