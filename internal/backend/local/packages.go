package local

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/backend"
)

// A workspace's package note is empty while only the configured packages have been tried, their
// packageKey once they are all there, and mixedPackages if anything else may be.
const mixedPackages = "mixed"

// packageKey is equal for two starts if the second can use what the first installed.
func packageKey(imageID string, capped bool, packages []string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, imageID, capped, slices.Sorted(slices.Values(packages)))))
}

// reusePackages says whether a container that is about to start has its configured
// packages, and only those, from the last one. If not, it starts without any.
func (b *Backend) reusePackages(name, key string) (bool, error) {
	if b.dir.PackageNote(name) == key {
		return true, nil
	}
	return false, b.dir.SetPackageNote(name, "")
}

func (s *sandbox) packageKey(packages []string) string {
	_, uncapped := os.Stat(s.dir.Disk(s.name))
	return packageKey(s.Container.Image().ID, uncapped == nil, packages)
}

func (s *sandbox) CanInstall() error { return translate(s.Container.CanInstall()) }

func (s *sandbox) HasPackages(packages []string) bool {
	return s.dir.PackageNote(s.name) == s.packageKey(packages)
}

func (s *sandbox) Install(ctx context.Context, request backend.Installation, output io.Writer) error {
	select {
	case s.installing <- struct{}{}:
		defer func() { <-s.installing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	// A daemon that adopts a container can find another list in its configuration.
	note := s.dir.PackageNote(s.name)
	onlyConfigured := request.Configured && note == ""
	if !onlyConfigured && note != mixedPackages {
		if err := s.dir.SetPackageNote(s.name, mixedPackages); err != nil {
			return err
		}
	}
	if err := s.runInstaller(ctx, request, output); err != nil || !onlyConfigured {
		return translate(err)
	}
	return s.dir.SetPackageNote(s.name, s.packageKey(request.Packages))
}

func (s *sandbox) runInstaller(ctx context.Context, request backend.Installation, output io.Writer) error {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ours.Close()
	result := make(chan error, 1)
	go func() {
		defer theirs.Close()
		result <- s.Container.Install(ctx, container.Installation{Packages: request.Packages, Cached: request.Configured, Output: theirs})
	}()
	_, _ = io.Copy(output, ours)
	_, _ = io.Copy(io.Discard, ours)
	return <-result
}
