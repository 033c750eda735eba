"""Uses what editors' servers need of a workspace, and fails at the first thing that is missing."""

import ctypes
import fcntl
import os
import pathlib
import socket
import subprocess

program = pathlib.Path.home() / "program"
program.write_bytes(pathlib.Path("/usr/bin/echo").read_bytes())
program.chmod(0o755)
assert subprocess.check_output([program, "ran"]) == b"ran\n", "an executable home"

os.link(program, "link")
assert program.stat().st_nlink == 2, "hard links"

with open(program) as holder, open("link") as rival:
    fcntl.flock(holder, fcntl.LOCK_EX)
    try:
        fcntl.flock(rival, fcntl.LOCK_EX | fcntl.LOCK_NB)
        raise AssertionError("flock")
    except BlockingIOError:
        pass

IN_CREATE = 0x100
libc = ctypes.CDLL(None)
watcher = libc.inotify_init()
assert libc.inotify_add_watch(watcher, b".", IN_CREATE) > 0, "inotify"
pathlib.Path("watched").touch()
assert b"watched" in os.read(watcher, 4096), "an inotify event"

_, terminal = os.openpty()
assert os.ttyname(terminal).startswith("/dev/pts/"), "devpts"
assert os.readlink("/proc/self/cwd") == os.getcwd(), "/proc"

# With no route out, the kernel fails a download at once, and the editor falls back to uploading.
assert [name for _, name in socket.if_nameindex()] == ["lo"], "only loopback"
assert pathlib.Path("/proc/net/route").read_text().splitlines()[1:] == [], "no IPv4 route"
RTF_REJECT = 0x200
routes = pathlib.Path("/proc/net/ipv6_route")
for route in routes.read_text().splitlines() if routes.exists() else []:
    destination, *_, flags, _ = route.split()
    assert int(destination, 16) == 1 or int(flags, 16) & RTF_REJECT, route
