package container

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/rootfs"
	"github.com/berth-ssh/berth/internal/disk"
)

// trustDir, in a container's directory, is seen inside as rootfs.Trust. It has the files that Commands need for their Authority and Author.
const trustDir = "trust"

// trust is the state of that directory.
type trust struct {
	// mu is held while it is filled, for which only this container's commands wait.
	mu        sync.Mutex
	authority *x509.Certificate
}

// CanTrust reports whether a Command can have an Authority. It cannot in a container that an earlier release started.
func (c *Container) CanTrust() bool { return c.record.HasTrust }

func (c *Container) layTrust(l *layout) error {
	dir := c.path(trustDir)
	c.record.HasTrust = true
	l.mounts = append(l.mounts, readOnlyBind(dir, rootfs.Trust))
	return errors.Join(os.Mkdir(dir, 0o700), os.Chmod(dir, 0o755))
}

// fillTrust writes the files that rootfs.TrustVariables name.
func (c *Container) fillTrust(authority *x509.Certificate) error {
	c.trust.mu.Lock()
	defer c.trust.mu.Unlock()
	if c.trust.authority.Equal(authority) {
		return nil
	}
	root, err := c.runtime.openGuest(c.name, "root", unix.O_PATH)
	if err != nil {
		return err
	}
	defer root.Close()
	files, err := rootfs.Root{File: root}.TrustFiles(authority)
	for name, data := range files {
		err = errors.Join(err, disk.WriteFile(filepath.Join(c.path(trustDir), name), data, 0o644))
	}
	if err != nil {
		return fmt.Errorf("write the certificates for credentials: %w", err)
	}
	c.trust.authority = authority
	return nil
}
