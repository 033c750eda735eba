package workspace

import (
	"context"
	"errors"
	"time"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/backend"
)

// ErrStopped is for a preview whose workspace does not run. A visitor, who may have no other right there, does not start it.
var ErrStopped = errors.New("the workspace is stopped")

// OfferPreview makes a link to a port of the caller's workspace.
func (c *Caller) OfferPreview(ctx context.Context, port int, with []string, lifetime time.Duration) (access.Preview, error) {
	if err := c.MayAddPreviews(); err != nil {
		return access.Preview{}, err
	}
	if err := c.ensureMade(ctx); err != nil {
		return access.Preview{}, err
	}
	return c.AddPreview(port, with, lifetime)
}

// PreviewPass trades a code for the cookie of a preview's origin.
func (c *Core) PreviewPass(id, code, remote string) (string, error) {
	return c.access.PreviewPass(id, code, remote)
}

// AuthenticatePass admits the holder of that cookie.
func (c *Core) AuthenticatePass(id, pass, remote string) (*access.Bearer, error) {
	return c.access.AuthenticatePass(id, pass, remote)
}

// DialPreview connects to the port that a visit is for. The workspace is not idle until the visit ends.
func (c *Core) DialPreview(visit *access.Visit) (backend.Conn, error) {
	w := c.lifecycle.Find(visit.Workspace)
	if w == nil {
		return nil, ErrStopped
	}
	run := c.lifecycle.Running(w)
	if run == nil {
		return nil, ErrStopped
	}
	conn, err := run.Container.Dial("tcp", visit.Address())
	if err == nil {
		release := c.lifecycle.KeepAwake(w.Name)
		context.AfterFunc(visit.Context(), func() { release(true) })
	}
	return conn, err
}
