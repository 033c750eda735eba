package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/image"
)

// images is the core's part in the image store.
type images struct{ *image.Store }

func (c *Core) openImages() (err error) {
	c.images.Store, err = image.Open(c.dir.Images())
	return err
}

// fetchImage returns once the image of a workspace that is not running is in the store. No lock is held. con may be nil.
func (c *Core) fetchImage(ctx context.Context, name string, con *console.Console) error {
	configured := c.Config().Workspace(name).Image
	if configured == "" || c.isRunning(name) {
		return nil
	}
	ref, err := image.ParseReference(configured, "/")
	if err != nil || c.images.Has(ref) {
		return err
	}
	shown := "the image " + configured
	if ref.Local() { // whose path is the host's business
		shown = "the image of " + name
	}
	if con != nil {
		var stop func()
		ctx, stop = con.Interruptible(ctx)
		defer stop()
	}
	report, done := progressOn(con, shown)
	err = c.images.Ensure(ctx, ref, report)
	done()
	switch {
	case err == nil:
		return nil
	case errors.Is(err, container.ErrInterrupted):
		return &Error{Code: exitInterrupted, Message: "the pull goes on; connect again to wait for it"}
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case c.isClosing():
		return errClosing()
	case ref.Local() || errors.As(err, new(*fs.PathError)):
		return c.fault("pull "+shown, name, fmt.Errorf("%s: %w", ref, err))
	}
	c.log.Error("cannot pull an image", "workspace", name, "image", configured, "error", err)
	return failed("cannot pull %s: %.600s", shown, console.Printable(err.Error()))
}

// progressOn draws a pull's progress if the client has a terminal. con may be nil.
func progressOn(con *console.Console, what string) (report func(image.Progress), done func()) {
	if con == nil || con.Terminal() == nil {
		return func(image.Progress) {}, func() {}
	}
	bar := &image.Bar{Terminal: con.Err, Label: "berth: pulling " + console.Printable(what)}
	return func(p image.Progress) {
		bar.Columns = int(con.Terminal().Size.Cols)
		bar.Draw(p)
	}, bar.Clear
}

func (c *Core) isRunning(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.workspaces[name]
	return w != nil && w.run != nil
}

// rootImage is an image as a container needs it. The zero value is the host's own.
type rootImage struct {
	// Name is the reference as configured, ID names its content, and Root is the unpacked tree on the host.
	Name, ID, Root string
	Env            []string
}

// useImage returns the configured image of a workspace that is about to start. It
// counts as in use for as long as the workspace runs. w's transition lock is held.
func (c *Core) useImage(w *workspace) (rootImage, error) {
	configured := c.Config().Workspace(w.name).Image
	if configured == "" {
		c.images.Release(w.name)
		return rootImage{}, nil
	}
	ref, err := image.ParseReference(configured, "/")
	if err != nil {
		return rootImage{}, err
	}
	used, err := c.images.Use(w.name, ref)
	switch {
	case errors.Is(err, image.ErrAbsent):
		return rootImage{}, failed("the image of %s was changed or removed just now; connect again to pull it", w.name)
	case err != nil:
		return rootImage{}, c.fault("note the image of "+w.name, w.name, err)
	}
	return rootImage{Name: configured, ID: used.ID, Root: used.Root, Env: used.Env}, nil
}

// releaseImages tells the store which of its users have stopped. The transition
// lock keeps a workspace that has its image and is still starting from counting as one.
func (c *Core) releaseImages() {
	for _, name := range c.images.Users() {
		c.mu.Lock()
		w := c.workspaces[name]
		if w == nil { // under the mutex, so that none of that name is made meanwhile
			c.images.Release(name)
		}
		c.mu.Unlock()
		if w != nil {
			if w.transition.Lock(); w.run == nil && !w.deleted {
				c.images.Release(name)
			}
			w.transition.Unlock()
		}
	}
}

// MayManageImages returns the refusal for a caller who may not use the image store.
func (c *Caller) MayManageImages() error {
	_, err := c.require(identity.Operator, "manage images")
	return err
}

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
		return image.Image{}, refused("pulling from a path works only on the server's own machine; run it there")
	}
	report, done := progressOn(con, reference)
	defer done()
	c.core.releaseImages()
	pulled, err := c.core.images.Pull(ctx, ref, report)
	if err != nil {
		return pulled, fmt.Errorf("cannot pull %s: %w", reference, err)
	}
	c.core.log.Info("pulled an image", "image", pulled.Name, "id", pulled.ID, "by", c.name)
	return pulled, nil
}

// Images lists the store.
func (c *Caller) Images() ([]image.Image, error) {
	if err := c.MayManageImages(); err != nil {
		return nil, err
	}
	c.core.releaseImages()
	return c.core.images.List(), nil
}

// RemoveImage removes an image that no workspace runs on, and returns it under each name that went.
func (c *Caller) RemoveImage(nameOrID string) ([]image.Image, error) {
	if err := c.MayManageImages(); err != nil {
		return nil, err
	}
	if ref, _ := image.ParseReference(nameOrID, "/"); ref.Local() && !c.OnHost() {
		return nil, refused("naming an image by a path works only on the server's own machine; give its ID from `berth image list`")
	}
	c.core.releaseImages()
	removed, err := c.core.images.Remove(nameOrID)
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
	c.core.releaseImages()
	return c.core.images.Prune(keep)
}
