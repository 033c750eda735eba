package workspace

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/console"
)

const (
	// shownOutput is how much of the end of a failed installation a login is shown.
	shownOutput = 1 << 10

	// A workspace's package note is empty while only the configured packages have been tried, their
	// packageKey once they are all there, and mixedPackages if anything else may be.
	mixedPackages = "mixed"
)

// packageKey is equal for two starts if the second can keep what the first installed.
func packageKey(image container.Image, settings config.Filesystem) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, image.ID, settings.Disk > 0, slices.Sorted(slices.Values(settings.Packages)))))
}

// packages is a workspace's part in installing them.
type packages struct {
	// waiting counts the requests that are under way.
	waiting atomic.Int32
	// mu guards the rest, and changes to the package note.
	mu sync.Mutex
	// run is the container that the rest is about.
	run *run
	// configured is nil if the container started with all that it should have.
	configured *attempt
	// explained is set once someone has been told how long packages last.
	explained bool
}

// attempt is the installation of the configured packages. problem is set when done is closed.
type attempt struct {
	done    chan struct{}
	problem string
}

func (a *attempt) over() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

// keepPackages says whether a container that is about to start has its configured packages, and only
// those, from the last one. If not, it starts without any. w's transition lock is held.
func (c *Core) keepPackages(w *workspace, image container.Image, settings config.Filesystem) (bool, error) {
	w.packages.mu.Lock()
	defer w.packages.mu.Unlock()
	w.packages.run = nil
	if c.dir.PackageNote(w.name) == packageKey(image, settings) {
		return true, nil
	}
	return false, c.dir.SetPackageNote(w.name, "")
}

// installPackages returns once a running workspace has its configured packages. w's transition lock is not held. con may be nil.
func (c *Core) installPackages(ctx context.Context, w *workspace, r *run, con *console.Console) {
	p := &w.packages
	// Under the transition lock, so that a caller whose container has stopped cannot speak for the next.
	w.transition.Lock()
	p.mu.Lock()
	if w.run == r && p.run != r {
		p.run, p.configured, p.explained = r, nil, false
		settings := c.Config().Workspace(w.name).Filesystem
		if key := packageKey(r.box.Image(), settings); len(settings.Packages) > 0 && c.dir.PackageNote(w.name) != key {
			next := &attempt{done: make(chan struct{})}
			p.configured = next
			c.watchers.Go(func() {
				defer close(next.done)
				next.problem = c.installConfigured(w, r, settings.Packages, key)
			})
		}
	}
	attempt := p.configured
	p.mu.Unlock()
	w.transition.Unlock()
	if attempt == nil {
		return
	}
	if con != nil && con.Terminal() != nil && !attempt.over() {
		con.Say("installing the packages of " + w.name)
	}
	select {
	case <-ctx.Done():
	case <-attempt.done:
		if con != nil {
			con.Say(attempt.problem)
		}
	}
}

// installConfigured returns what went wrong, for those who waited. They get their sessions all the same.
func (c *Core) installConfigured(w *workspace, r *run, list []string, key string) (problem string) {
	// A daemon that adopts a container can find another list in its configuration.
	err := c.notePackages(w, r, func(note string) string {
		if note != "" {
			return mixedPackages
		}
		return note
	})
	var output tail
	if err == nil {
		err = c.runInstaller(w, r, container.Installation{Packages: list, Cached: true}, &output)
	}
	if err == nil {
		err = c.notePackages(w, r, func(note string) string { return cmp.Or(note, key) })
	}
	if err == nil {
		return ""
	}
	c.log.Warn("a workspace lacks its configured packages", "workspace", w.name, "error", err)
	problem = "`packages` is not installed: " + err.Error()
	for line := range strings.Lines(string(output)) {
		problem += "\n  " + console.Printable(strings.TrimSpace(line))
	}
	return problem
}

// notePackages changes the package note, unless r has been followed by another container.
func (c *Core) notePackages(w *workspace, r *run, change func(string) string) error {
	w.packages.mu.Lock()
	defer w.packages.mu.Unlock()
	if w.packages.run != r {
		return stoppedMeanwhile(w.name)
	}
	old := c.dir.PackageNote(w.name)
	if note := change(old); note != old {
		if err := c.dir.SetPackageNote(w.name, note); err != nil {
			return c.fault("note the packages of "+w.name, w.name, err)
		}
	}
	return nil
}

// tail keeps the last whole lines that were written to it.
type tail []byte

func (t *tail) Write(text []byte) (int, error) {
	if *t = append(*t, text...); len(*t) > shownOutput {
		_, *t, _ = bytes.Cut((*t)[len(*t)-shownOutput:], []byte("\n"))
	}
	return len(text), nil
}
