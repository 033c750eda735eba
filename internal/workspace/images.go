package workspace

import (
	"context"

	"github.com/berth-ssh/berth/internal/console"
)

// images is the core's part in the image store.
type images struct{}

func (c *Core) openImages() error { return nil }

// fetchImage returns once the image of a workspace that is not running is in the store. No lock is held. con may be nil.
func (c *Core) fetchImage(context.Context, string, *console.Console) error { return nil }

// rootImage is an image as a container needs it. The zero value is the host's own.
type rootImage struct {
	// Name is the reference as configured, ID names its content, and Root is the unpacked tree on the host.
	Name, ID, Root string
	Env            []string
}

// useImage returns the configured image of a workspace that is about to start. It
// counts as in use for as long as the workspace runs. w's transition lock is held.
func (c *Core) useImage(*workspace) (rootImage, error) { return rootImage{}, nil }
