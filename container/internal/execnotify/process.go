package execnotify

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Process is what /proc says of one, by the host's IDs.
type Process struct {
	ID, Parent int
	// Started tells it from an earlier process of the same ID.
	Started uint64
	// Forked says that it still runs its parent's program.
	Forked bool
	// CPU is its processor time, with ChildrensCPU, that of the children that it has waited for.
	CPU, ChildrensCPU time.Duration
	// Ended is how it ended, if it is a zombie.
	Ended *unix.WaitStatus
}

// ReadProcess describes a process.
func ReadProcess(id int) (Process, error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
	if err != nil {
		return Process{}, err
	}
	// Counted from after the name, which may hold anything; see proc_pid_stat(5).
	const state, parent, flags, started, exitCode, forkedWithoutExec = 0, 1, 6, 19, 49, 0x40
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) <= exitCode {
		return Process{}, errors.New("a process's stat file is cut short")
	}
	number := func(field int) uint64 {
		n, _ := strconv.ParseUint(fields[field], 10, 64)
		return n
	}
	p := Process{ID: id, Parent: int(number(parent)), Started: number(started), Forked: number(flags)&forkedWithoutExec != 0}
	const ownTimes, childrensTimes, tick = 11, 13, 10 * time.Millisecond
	p.ChildrensCPU = time.Duration(number(childrensTimes)+number(childrensTimes+1)) * tick
	p.CPU = time.Duration(number(ownTimes)+number(ownTimes+1))*tick + p.ChildrensCPU
	if fields[state] == "Z" {
		p.Ended = new(unix.WaitStatus(number(exitCode)))
	}
	return p, nil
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

// ReadsTerminal reports whether a terminal is the process's standard input, or it has opened its own. One that hides this counts too.
func (p Process) ReadsTerminal() bool {
	dir := fmt.Sprintf("/proc/%d/fd/", p.ID)
	descriptors, err := os.ReadDir(dir)
	return err != nil || slices.ContainsFunc(descriptors, func(fd os.DirEntry) bool {
		name, _ := os.Readlink(dir + fd.Name())
		return name == "/dev/tty" || fd.Name() == "0" && strings.HasPrefix(name, "/dev/pts/")
	})
}

// WaitsOnTerminal reports whether a thread of the process is blocked in a read of a terminal. One that polls is not seen.
func (p Process) WaitsOnTerminal() bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/syscall", p.ID))
	return slices.ContainsFunc(threads, func(path string) bool {
		var number, fd int
		call, _ := os.ReadFile(path)
		if _, err := fmt.Sscan(string(call), &number, &fd); err != nil || number != unix.SYS_READ {
			return false
		}
		name, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", p.ID, fd))
		return name == "/dev/tty" || strings.HasPrefix(name, "/dev/pts/")
	})
}

// Dir returns the working directory of a process or thread, as its container names it.
func Dir(id int) string {
	dir, _ := os.Readlink("/proc/" + strconv.Itoa(id) + "/cwd")
	return dir
}

// File returns the program of a process or thread, as its container names it.
func File(id int) string {
	file, _ := os.Readlink("/proc/" + strconv.Itoa(id) + "/exe")
	return file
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
