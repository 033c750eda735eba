package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/disk"
	"github.com/berth-ssh/berth/internal/link"
)

// partialImage is the directory of one that is arriving.
const partialImage = "partial"

func (v *visit) volumeHandlers() []link.Handler {
	return []link.Handler{receiveHome.Handle(v.receiveHome), sendHome.Handle(v.sendHome), receiveImage.Handle(v.receiveImage)}
}

func (h *Host) made() bool {
	_, err := os.Stat(h.Dir.Files(h.Name))
	return err == nil
}

// measure walks the files, since no later figure will be asked for. If they are too many, it gives the last one.
func (h *Host) measure(ctx context.Context, _ none) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, patience/2)
	defer cancel()
	if size := disk.Measure(ctx, h.Dir.Files(h.Name)); ctx.Err() == nil {
		return size, nil
	}
	return h.Backend.DiskUsage(h.Name), nil
}

// clearUp removes the copies that an earlier pod made for a fork.
func (h *Host) clearUp() (err error) {
	for _, name := range h.Backend.Names() {
		if name != h.Name && strings.HasPrefix(name, copyPrefix) {
			err = errors.Join(err, h.delete(name))
		}
	}
	return err
}

func (h *Host) delete(name string) error {
	purge, err := h.Backend.Delete(name)
	if err != nil {
		return err
	}
	return purge(h.life)
}

func (v *visit) receiveHome(ctx context.Context, a arrival) (none, error) {
	if v.made() {
		return none{}, errors.New("the volume has a workspace already")
	}
	a.Workspace.Name = v.Name
	if err := v.Backend.Create(a.Workspace); err != nil || a.Stream == 0 {
		return none{}, err
	}
	return none{}, v.receive(ctx, a.Stream, v.Dir.Home(v.Name))
}

func (v *visit) receive(ctx context.Context, id uint32, dir string) error {
	stream, err := v.server.Take(id)
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := unpackTree(ctx, dir, stream); err != nil {
		return err
	}
	return syncAll(dir)
}

// syncAll has a tree on the disk before the server counts on it.
func syncAll(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Syncfs(int(file.Fd()))
}

// copyPrefix begins the name of a workspace that holds a fork's files until they have been sent.
const copyPrefix = "fork-"

// sendHome forks on the volume first. That code knows how to read files that a workspace may be changing.
func (v *visit) sendHome(ctx context.Context, d departure) (none, error) {
	stream, err := v.server.Take(d.Stream)
	if err != nil {
		return none{}, err
	}
	defer stream.Close()
	copied := backend.Workspace{Name: copyPrefix + strings.ToLower(rand.Text()), Created: time.Now()}
	if d.Checkpoint != "" {
		err = v.Backend.Fork(ctx, copied, v.Name, d.Checkpoint)
	} else {
		err = v.withFiles(d.Files, func(files backend.Files) error { return files.Fork(ctx, copied) })
	}
	if errors.Is(err, unix.ENOSPC) {
		return none{}, &backend.UnmetError{Reason: "its volume has no room for a passing copy of the files; delete some, or have an operator raise `disk`"}
	}
	if err != nil {
		return none{}, err
	}
	return none{}, errors.Join(packTree(ctx, v.Dir.Home(copied.Name), stream, true), v.delete(copied.Name))
}

func (h *Host) imagesDir() string { return filepath.Join(h.Dir.Path, "roots") }

// imageDir has no colon, which an overlay's options could not hold.
func (h *Host) imageDir(id string) string { return filepath.Join(h.imagesDir(), url.QueryEscape(id)) }

// presentImage returns the ID of the image on the volume, or "".
func (h *Host) presentImage() string {
	entries, _ := os.ReadDir(h.imagesDir())
	for _, entry := range entries {
		if id, _ := url.QueryUnescape(entry.Name()); id != partialImage {
			return id
		}
	}
	return ""
}

func (h *Host) keepOnlyImage(id string) error {
	present := h.presentImage()
	if present == "" || present == id {
		return nil
	}
	partial := h.imageDir(partialImage)
	// Half an image must never have an image's name.
	return errors.Join(disk.RemoveTree(partial), disk.Rename(h.imageDir(present), partial), disk.RemoveTree(partial))
}

func (v *visit) receiveImage(ctx context.Context, a arrival) (none, error) {
	partial := v.imageDir(partialImage)
	if err := errors.Join(v.keepOnlyImage(""), disk.RemoveTree(partial), os.MkdirAll(partial, 0o755)); err != nil {
		return none{}, err
	}
	if err := v.receive(ctx, a.Stream, partial); err != nil {
		return none{}, err
	}
	return none{}, disk.Rename(partial, v.imageDir(a.Image))
}
