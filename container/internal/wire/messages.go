// Package wire is the protocol between the daemon and a guest: length-prefixed
// JSON frames on a Unix stream socket, with descriptors attached.
package wire

import (
	"syscall"
	"time"
)

// Version is sent in Hello. Guests outlive daemons, so the two ends may come
// from different releases. Hello.Version and Request.Stop never change, so that
// any daemon can tell any guest's version and stop it.
const Version = 2

// The workspace's user, as seen from inside.
const (
	UID  = 1000
	GID  = 1000
	User = "user"
	Home = "/workspace"
	// Run is for sockets and the like, and UserRun is XDG_RUNTIME_DIR.
	Run     = "/run"
	UserRun = Run + "/user/1000"
)

// Request is a message from the daemon. Exactly one field is set.
type Request struct {
	Enter   *Enter   `json:"enter,omitempty"`
	Start   *Start   `json:"start,omitempty"`
	Signal  *Signal  `json:"signal,omitempty"`
	Keep    *Keep    `json:"keep,omitempty"`
	Network *Network `json:"network,omitempty"`
	// RunDirs names directories in Run, to be made for the user unless they are there.
	RunDirs []string `json:"run_dirs,omitempty"`
	// Forget names a session of which nothing need be kept.
	Forget string `json:"forget,omitempty"`
	// Say is a line to write to the first descriptor. The second is closed once that is done.
	Say []byte `json:"say,omitempty"`
	// Stop asks every process to end, and the guest to exit after the last one.
	Stop bool `json:"stop,omitempty"`
}

// Enter carries the "tasks" files of the cgroup v1 groups that sessions are to be born in.
type Enter struct {
	// Processors are the only ones that sessions are to run on, unless there are none.
	Processors []int `json:"processors,omitempty"`
}

// Start asks for a process: berth itself, as the user. It carries the session's cgroup
// directory, and then the process's descriptors from 0 on, or with Terminal from 3 on.
//
// Text travels as bytes because JSON strings cannot hold invalid UTF-8.
type Start struct {
	ID       string    `json:"id"`
	Args     [][]byte  `json:"args"`
	Env      [][]byte  `json:"env"`
	Terminal *Terminal `json:"terminal,omitempty"`
	// Tag comes in place of the cgroup, where there is none. It is the process's soft RLIMIT_LOCKS.
	Tag uint64 `json:"tag,omitempty"`
}

// Terminal describes a PTY. Modes are keyed by the opcodes of RFC 4254, section 8.
type Terminal struct {
	Rows   uint16           `json:"rows"`
	Cols   uint16           `json:"cols"`
	Width  uint16           `json:"width"`
	Height uint16           `json:"height"`
	Modes  map[uint8]uint32 `json:"modes,omitempty"`
}

// Signal is for the process group that Start made.
type Signal struct {
	ID     string         `json:"id"`
	Signal syscall.Signal `json:"signal"`
}

// Keep changes what the guest keeps of a session for the next daemon. It carries a descriptor for each name.
type Keep struct {
	ID    string   `json:"id"`
	Note  []byte   `json:"note,omitempty"`
	Names []string `json:"names,omitempty"`
	Drop  []string `json:"drop,omitempty"`
}

// Event is a message from the guest. Exactly one field is set.
type Event struct {
	Hello   *Hello   `json:"hello,omitempty"`
	Kept    *Kept    `json:"kept,omitempty"`
	Started *Started `json:"started,omitempty"`
	Exited  *Exited  `json:"exited,omitempty"`
}

// Hello opens each connection. Error is set when the guest could not secure itself.
type Hello struct {
	Version int    `json:"version"`
	Error   string `json:"error,omitempty"`
	// Sessions is how many Kept events follow.
	Sessions int `json:"sessions,omitempty"`
}

// Kept hands over a session that an earlier daemon started. It carries a descriptor for each name.
type Kept struct {
	ID string `json:"id"`
	// Status is set if the first process has ended.
	Status *syscall.WaitStatus `json:"status,omitempty"`
	Note   []byte              `json:"note,omitempty"`
	Names  []string            `json:"names,omitempty"`
}

// Started answers Start. For a terminal it carries the PTY master.
type Started struct {
	ID    string        `json:"id"`
	Errno syscall.Errno `json:"errno,omitempty"`
	// NoTerminal says that Errno came from opening the PTY.
	NoTerminal bool `json:"no_terminal,omitempty"`
}

// Exited reports the end of the process that Start made.
type Exited struct {
	ID     string             `json:"id"`
	Status syscall.WaitStatus `json:"status"`
	// CPU is its processor time, with that of the children that it has waited for.
	CPU time.Duration `json:"cpu,omitempty"`
}
