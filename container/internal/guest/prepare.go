package guest

import (
	"os"
	"path"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// enter gives the calling thread what sessions are to inherit from it.
func enter(request *wire.Enter, groups []int) error {
	for _, tasks := range groups {
		if _, err := unix.Write(tasks, []byte("0")); err != nil {
			return os.NewSyscallError("enter the sessions' cgroup", err)
		}
	}
	if len(request.Processors) > 0 {
		var set unix.CPUSet
		for _, processor := range request.Processors {
			set.Set(processor)
		}
		_ = unix.SchedSetaffinity(0, &set) // this only tells programs their share; the cgroup enforces it
	}
	return nil
}

var userRun sync.Once

// makeRunDirs does what it can: a program that misses its directory says so.
func makeRunDirs(names []string) {
	run, err := unix.Open(wire.Run, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(run)
	userRun.Do(func() { // before any session, which could put a link in the way
		_ = unix.Mkdir(path.Dir(wire.UserRun), 0o755)
		makeForUser(unix.AT_FDCWD, wire.UserRun, 0o700)
	})
	for _, name := range names {
		makeForUser(run, name, 0o755)
	}
}

func makeForUser(parent int, name string, mode uint32) {
	_ = unix.Mkdirat(parent, name, mode) // it is there already if a mount is below it
	_ = unix.Fchownat(parent, name, wire.UID, wire.GID, unix.AT_SYMLINK_NOFOLLOW)
}
