package container

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/execnotify"
	"github.com/berth-ssh/berth/container/internal/wire"
)

// ErrDead is returned by Adopt for a container that no daemon will ever be able to take over.
var ErrDead = errors.New("the container is dead")

// Adopt takes over a container that an earlier daemon left, provided that it
// still runs with home as its /workspace. See also Foreign and Adopted.
//
// If the error is ErrDead, Adopt has removed what was left of the container. Any other error, such as
// from a slow guest or a shortage of descriptors, leaves it as it was: call Adopt again, or Remove.
func (r *Runtime) Adopt(name, home string) (*Container, error) {
	return r.AdoptContext(context.Background(), name, home)
}

// AdoptContext is Adopt, which gives up when ctx ends.
func (r *Runtime) AdoptContext(ctx context.Context, name, home string) (*Container, error) {
	c := r.newContainer(name, record{})
	err := c.adopt(ctx, home)
	if err == nil {
		go c.listen()
		return c, nil
	}
	c.leaving.Store(true) // so that closing the streams does not tell the guest to drop its own
	c.disconnect()
	for _, a := range c.Adopted() {
		a.Close()
		for _, file := range a.Files {
			file.Close()
		}
	}
	if errors.Is(err, ErrDead) {
		err = errors.Join(err, c.destroy())
	}
	return nil, err
}

// Kill ends every process of one Command in a container that has not been adopted. It needs no help from the guest.
func (r *Runtime) Kill(name, id string) error {
	record, err := readRecord(r.dir(name))
	if errors.Is(err, fs.ErrNotExist) || !validID(id) {
		return nil
	}
	if err != nil {
		return err
	}
	return r.newContainer(name, record).group(id).Kill()
}

func (c *Container) adopt(ctx context.Context, home string) error {
	if err := c.checkRecord(home); err != nil {
		return err
	}
	if err := c.connect(ctx); err != nil {
		return err
	}
	c.runtime.seating.put(c.name, c.readProcessors())
	if c.record.Etc != nil && !c.foreign {
		c.etc = c.runtime.mirror(*c.record.Etc)
	}
	if c.runtime.noCgroups != (c.record.PIDNamespace != 0) {
		return errors.New("only one of the two daemons has cgroups; start this one as the last was started")
	}
	if c.runtime.noCgroups {
		return nil
	}
	ids, err := c.tree.SessionIDs()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range ids {
		if c.processes[id] == nil { // a start that never reached the guest, or a foreign guest's
			p := c.newProcess(id)
			p.exited = true
			c.track(p)
		}
	}
	return err
}

// checkRecord reads the container's record, and compares its home directory.
func (c *Container) checkRecord(home string) (err error) {
	c.record, err = readRecord(c.path(""))
	if _, unfinished := errors.AsType[*json.SyntaxError](err); unfinished || errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: it was starting or stopping", ErrDead)
	}
	if err != nil {
		return err
	}
	id, err := identify(home)
	if errors.Is(err, fs.ErrNotExist) || err == nil && id != c.record.Home {
		return fmt.Errorf("%w: its directory was removed or replaced", ErrDead)
	}
	return err
}

// connect dials the guest, checks its greeting, and takes over what it has kept.
func (c *Container) connect(ctx context.Context) error {
	socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: c.path(socketFile)})
	if errors.Is(err, unix.ECONNREFUSED) { // a guest listens for as long as it lives
		return fmt.Errorf("%w: its guest has ended", ErrDead)
	}
	if err != nil {
		return fmt.Errorf("reach the guest: %w", err)
	}
	c.guest = wire.New(socket)
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	_ = socket.SetReadDeadline(time.Now().Add(guestTimeout))
	if err := c.receiveGreeting(); err != nil {
		return err
	}
	return socket.SetReadDeadline(time.Time{})
}

func (c *Container) receiveGreeting() error {
	var event wire.Event
	fds, err := c.guest.Receive(&event)
	wire.CloseAll(fds)
	switch {
	case err != nil:
		return fmt.Errorf("the guest did not greet: %w", err)
	case event.Hello == nil:
		return errors.New("the guest did not greet")
	case event.Hello.Version != wire.Version:
		c.foreign = true
		return nil
	case event.Hello.Error != "":
		return fmt.Errorf("the guest failed: %.200q", event.Hello.Error)
	}
	c.ledger, err = execnotify.OpenLedger(c.path(ledgerFile))
	if err != nil {
		return err
	}
	for range event.Hello.Sessions {
		if err := c.receiveKept(); err != nil {
			return err
		}
	}
	return nil
}
