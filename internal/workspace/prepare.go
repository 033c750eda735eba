package workspace

import (
	"context"

	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
)

// prepare returns a workspace that is ready for a session, with its transition lock held. con hears of any wait, and may be nil.
func (c *Core) prepare(ctx context.Context, name string, user identity.User, con *console.Console) (*workspace, error) {
	if err := c.fetchImage(ctx, name, con); err != nil {
		return nil, err
	}
	for ready := (*run)(nil); ; {
		w, err := c.enter(name, user)
		if err != nil {
			return nil, err
		}
		if err := c.ensureRunning(w, user); err != nil {
			w.transition.Unlock()
			return nil, err
		}
		if w.run == ready {
			return w, nil
		}
		ready = w.run
		w.transition.Unlock()
		c.installPackages(ctx, w, ready, con)
	}
}
