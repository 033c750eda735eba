package mountns

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// IDs maps owners on the disk to the host IDs that they appear as.
type IDs struct{ DiskUID, DiskGID, Host, Count int }

// Mapped mounts dir at a new directory, with its owners mapped.
func Mapped(dir *os.File, at string, ids IDs) error {
	users, err := userNamespace(ids)
	if err != nil {
		return fmt.Errorf("make a user namespace: %w", err)
	}
	defer users.Close()
	tree, err := clone(dir, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(users.Fd())})
	if err != nil {
		return fmt.Errorf("map the owners of %s, which its file system may not support: %w", dir.Name(), err)
	}
	defer tree.Close()
	return Attach(tree, at)
}

// userNamespace needs a process to make one. Being traced stops that before its first instruction.
func userNamespace(ids IDs) (*os.File, error) {
	process, err := os.StartProcess("/proc/self/exe", []string{"berth", "version"}, &os.ProcAttr{Env: []string{}, Sys: &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: ids.DiskUID, HostID: ids.Host, Size: ids.Count}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: ids.DiskGID, HostID: ids.Host, Size: ids.Count}},
		Ptrace:      true,
	}})
	if err != nil {
		return nil, err
	}
	defer func() {
		_ = process.Kill()
		_, _ = process.Wait()
	}()
	return os.Open(fmt.Sprintf("/proc/%d/ns/user", process.Pid))
}
