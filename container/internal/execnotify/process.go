package execnotify

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Process is what /proc says of one, by the host's IDs.
type Process struct {
	ID, Parent int
	// Started tells it from an earlier process of the same ID.
	Started uint64
	// Forked says that it still runs its parent's program.
	Forked bool
}

// ReadProcess describes a process.
func ReadProcess(id int) (Process, error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
	if err != nil {
		return Process{}, err
	}
	// Counted from after the name, which may hold anything; see proc_pid_stat(5).
	const parent, flags, started, forkedWithoutExec = 1, 6, 19, 0x40
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) <= started {
		return Process{}, errors.New("a process's stat file is cut short")
	}
	number := func(field int) uint64 {
		n, _ := strconv.ParseUint(fields[field], 10, 64)
		return n
	}
	return Process{ID: id, Parent: int(number(parent)), Started: number(started), Forked: number(flags)&forkedWithoutExec != 0}, nil
}

// Args returns the start of a process's arguments.
func (p Process) Args() []string {
	file, err := os.Open(fmt.Sprintf("/proc/%d/cmdline", p.ID))
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, blockSize))
	return strings.Split(strings.TrimRight(string(data), "\x00"), "\x00")
}

// Dir returns the working directory of a process or thread, as its container names it.
func Dir(id int) string {
	dir, _ := os.Readlink("/proc/" + strconv.Itoa(id) + "/cwd")
	return dir
}

// Caller describes the process that made the call.
func (c *Call) Caller() (Process, error) {
	status, err := readStatus(c.Thread())
	if err != nil {
		return Process{}, err
	}
	return ReadProcess(status.process)
}

// Signalled returns a signal that was meant to end the caller, and that it cannot act on while it waits; or 0.
func (c *Call) Signalled() unix.Signal {
	status, _ := readStatus(c.Thread())
	for _, signal := range []unix.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGHUP, unix.SIGTERM} {
		if status.pending&(1<<(signal-1)) != 0 {
			return signal
		}
	}
	return 0
}

// OnTerminal reports whether the caller's standard input or error is a terminal.
func (c *Call) OnTerminal() bool {
	for _, fd := range []int{unix.Stdin, unix.Stderr} {
		if name, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", c.thread, fd)); strings.HasPrefix(name, "/dev/pts/") {
			return true
		}
	}
	return false
}

// List returns the names in a directory of the caller's container. It follows
// no link and opens nothing but a directory, so the workspace cannot redirect it.
func (c *Call) List(dir string, most int) []string {
	root, err := unix.Open(fmt.Sprintf("/proc/%d/root", c.thread), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(root)
	fd, err := unix.Openat2(root, dir, &unix.OpenHow{
		Flags: unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS,
	})
	if err != nil {
		return nil
	}
	file := os.NewFile(uintptr(fd), dir)
	defer file.Close()
	names, _ := file.Readdirnames(most)
	return names
}

type status struct {
	process int
	pending uint64
}

func readStatus(thread int) (s status, err error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	for line := range strings.Lines(string(data)) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ":\t"); key {
		case "Tgid":
			s.process, _ = strconv.Atoi(value)
		case "SigPnd", "ShdPnd":
			signals, _ := strconv.ParseUint(value, 16, 64)
			s.pending |= signals
		}
	}
	return s, err
}
