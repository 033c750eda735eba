package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const adminSocket = "admin.sock"

// socketPath reaches the socket through its directory's descriptor, since a socket's path holds only 107 bytes.
func socketPath(dir *os.File) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), adminSocket)
}

// ListenAdmin listens on admin.sock, which only the daemon's own account can reach. Close the listener before d.
func (d *Dir) ListenAdmin() (net.Listener, error) {
	if err := os.Remove(d.join(adminSocket)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		// The file takes the socket's mode at bind, so it is never open to others.
		var chmodErr error
		err := raw.Control(func(fd uintptr) { chmodErr = unix.Fchmod(int(fd), 0o600) })
		return errors.Join(err, chmodErr)
	}}
	listener, err := config.Listen(context.Background(), "unix", socketPath(d.lock))
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", d.join(adminSocket), err)
	}
	return listener, nil
}

// DialAdmin connects to the daemon of the state directory at path.
func DialAdmin(path string) (*net.UnixConn, error) {
	var conn *net.UnixConn
	dir, err := os.OpenFile(path, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err == nil {
		defer dir.Close()
		conn, err = net.DialUnix("unix", nil, &net.UnixAddr{Name: socketPath(dir)})
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("you may not use %s; run this command with sudo", filepath.Join(path, adminSocket))
	case err != nil && os.Geteuid() != 0:
		return nil, fmt.Errorf("no daemon is running on %s; if it runs as root, run this command with sudo", path)
	case err != nil:
		return nil, fmt.Errorf("no daemon is running on %s; start one with `berth serve`, or name its --state-dir", path)
	}
	return conn, nil
}
