package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// takeInotify asks for so many instances and watches, says how many it got, and keeps them.
const takeInotify = `/usr/bin/python3 -c '
import ctypes, itertools, os, resource, time
instances, watches, libc = %d, %d, ctypes.CDLL(None)
resource.setrlimit(resource.RLIMIT_NOFILE, (instances + 64,) * 2)
fds = [fd for fd in (libc.inotify_init() for _ in range(instances)) if fd >= 0]
paths = [b"/tmp/watched%%d" %% i for i in range(watches // len(fds) + 1)]
for path in paths: os.makedirs(path, exist_ok=True)
pairs = itertools.islice(itertools.product(fds, paths), watches)
print("got", len(fds), sum(libc.inotify_add_watch(fd, path, 2) >= 0 for fd, path in pairs), flush=True)
time.sleep(300)'`

// The workspace asks for only a few more than its share, so the host keeps most of its own even if nothing stops it.
func TestAWorkspaceHasAShareOfInotify(t *testing.T) {
	t.Parallel()
	share := func(name string) int {
		limit, err := strconv.Atoi(strings.TrimSpace(readFile(t, "/proc/sys/fs/inotify/max_user_"+name)))
		must(t, err)
		return limit / 4
	}
	instances, watches := share("instances"), share("watches")
	if instances > 4096 || watches > 1<<18 {
		t.Skip("this host's limits are too high to reach harmlessly")
	}
	s := serve(t, "")
	take := func(workspace string, instances, watches int) string {
		p := launch(t, s.client("mia", workspace, fmt.Sprintf(takeInotify, instances, watches)))
		p.expect("\n")
		return p.stdout.String()
	}
	equal(t, "past the share", take("shop", instances+2, watches+2), fmt.Sprintln("got", instances, watches))
	equal(t, "another workspace", take("scratch-1", 1, 1), "got 1 1\n")

	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	must(t, err)
	defer unix.Close(fd)
	_, err = unix.InotifyAddWatch(fd, s.dir, unix.IN_MODIFY)
	must(t, err)
}

func TestInotifyWithoutRoot(t *testing.T) { asOrdinaryUser(t, false, "AWorkspaceHasAShareOfInotify") }
