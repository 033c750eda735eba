package container

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/runc/libcontainer/configs"
)

// rootless reports whether containers have only the daemon's own uid to run as.
func rootless() bool { return os.Geteuid() != 0 }

// hostID is the host's number for a uid or gid of the container, as chown takes it.
func (c *Container) hostID(id int) int {
	if rootless() {
		return -1 // what the daemon makes is the user's already
	}
	return c.record.FirstID + id
}

// userRunRoot stands in for runRoot. It does not depend on the environment, so that the next daemon finds it.
func userRunRoot() (string, error) {
	dir := fmt.Sprintf("/tmp/berth-%d", os.Geteuid())
	if session := fmt.Sprint("/run/user/", os.Geteuid()); isPrivate(session) {
		dir = session + "/berth"
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !os.IsExist(err) {
		return "", err
	}
	if !isPrivate(dir) {
		return "", fmt.Errorf("%s is not a directory that only you can use; have it removed", dir)
	}
	return dir, nil
}

func isPrivate(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir() && info.Mode().Perm() == 0o700 && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// withoutRoot fits a sandbox to one host uid. runc needs that to be the container's root,
// so the guest then moves to a user namespace within, where it is the user; see guest/nest.c.
func (r *Runtime) withoutRoot(config *configs.Config) {
	config.RootlessEUID = true
	config.UIDMappings = []configs.IDMap{{HostID: int64(os.Geteuid()), Size: 1}}
	config.GIDMappings = []configs.IDMap{{HostID: int64(os.Getegid()), Size: 1}}
	mayNest := []string{"CAP_SETFCAP"}
	config.Capabilities = &configs.Capabilities{Bounding: mayNest, Effective: mayNest, Permitted: mayNest}
	config.Sysctl["user.max_user_namespaces"] = "1"
	config.ReadonlyPaths = slices.DeleteFunc(config.ReadonlyPaths, func(path string) bool { return path == "/proc/sys" })
	for _, m := range config.Mounts {
		if m.Device == "devpts" {
			m.Data = strings.Replace(m.Data, "mode=0620,gid=5", "mode=0600", 1)
		}
	}
	// Only root can filter devices. No node can be made, and the few in /dev are the host's own.
	config.Cgroups.Devices, config.Cgroups.Rootless = nil, true
	if r.noCgroups {
		// runc goes on without a group that it cannot make only if that has no Path and no limits.
		config.RootlessCgroups = true
		config.Cgroups = &cgroups.Cgroup{Parent: "/", Name: config.Cgroups.Path, Rootless: true, Resources: &cgroups.Resources{}}
		config.Mounts = slices.DeleteFunc(config.Mounts, func(m *configs.Mount) bool { return m.Device == "cgroup" })
	}
}
