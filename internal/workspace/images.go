package workspace

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/image"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/problem"
)

// PullImage fetches what a reference names now. Workspaces get it at their next start. con shows the progress, and may be nil.
func (c *Caller) PullImage(ctx context.Context, reference string, con *console.Console) (image.Image, error) {
	if err := c.MayManageImages(); err != nil {
		return image.Image{}, err
	}
	ref, err := image.ParseReference(reference, "/")
	if err != nil {
		return image.Image{}, err
	}
	if ref.Local() && !c.OnHost() {
		return image.Image{}, problem.Refused("pulling from a path works only on the server's own machine; run it there")
	}
	report, done := lifecycle.PullProgress(con, reference)
	defer done()
	pulled, err := c.core.backend.Images().Pull(ctx, ref, report)
	if err != nil {
		return pulled, fmt.Errorf("cannot pull %s: %w", reference, err)
	}
	c.core.log.Info("pulled an image", "image", pulled.Name, "id", pulled.ID, "by", c.Name())
	return pulled, nil
}

// Images lists the store.
func (c *Caller) Images() ([]image.Image, error) {
	if err := c.MayManageImages(); err != nil {
		return nil, err
	}
	return c.core.backend.Images().List(), nil
}

// RemoveImage removes an image that no workspace runs on, and returns it under each name that went.
func (c *Caller) RemoveImage(nameOrID string) ([]image.Image, error) {
	if err := c.MayManageImages(); err != nil {
		return nil, err
	}
	if ref, _ := image.ParseReference(nameOrID, "/"); ref.Local() && !c.OnHost() {
		return nil, problem.Refused("naming an image by a path works only on the server's own machine; give its ID from `berth image list`")
	}
	removed, err := c.core.backend.Images().Remove(nameOrID)
	if errors.Is(err, image.ErrAbsent) {
		err = fmt.Errorf("there is no image %.200q; see `berth image list`", nameOrID)
	}
	return removed, err
}

// PruneImages removes the images that no workspace runs on and the configuration does not name.
func (c *Caller) PruneImages() ([]image.Image, error) {
	if err := c.MayManageImages(); err != nil {
		return nil, err
	}
	var keep []string
	for _, configured := range c.core.Config().Images() {
		ref, err := image.ParseReference(configured, "/")
		if err != nil {
			return nil, err
		}
		keep = append(keep, ref.String())
	}
	return c.core.backend.Images().Prune(keep)
}
