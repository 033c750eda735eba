// Package wire is the protocol between the daemon and a guest: length-prefixed
// JSON frames on a Unix stream socket, with descriptors attached.
package wire

import "syscall"

// Version is sent in Hello. Guests outlive daemons, so the two ends may come
// from different releases.
const Version = 1

// The workspace's user, as seen from inside.
const (
	UID  = 1000
	GID  = 1000
	User = "user"
	Home = "/workspace"
)

// Request is a message from the daemon. Exactly one field is set.
type Request struct {
	Enter  *Enter  `json:"enter,omitempty"`
	Start  *Start  `json:"start,omitempty"`
	Signal *Signal `json:"signal,omitempty"`
	// Stop asks every process to end, and the guest to exit after the last one.
	Stop bool `json:"stop,omitempty"`
}

// Enter carries the "tasks" files of the cgroup v1 groups that sessions are to be born in.
type Enter struct{}

// Start asks for a process. It carries the session's cgroup directory and,
// unless Terminal is set, standard input, output and error.
//
// Text travels as bytes because JSON strings cannot hold invalid UTF-8.
type Start struct {
	ID string `json:"id"`
	// Builtin is started in place of a shell.
	Builtin string `json:"builtin,omitempty"`
	// Shells are tried in order.
	Shells   []string  `json:"shells"`
	Login    bool      `json:"login,omitempty"`
	Text     []byte    `json:"text,omitempty"`
	Env      [][]byte  `json:"env"`
	Terminal *Terminal `json:"terminal,omitempty"`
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

// Event is a message from the guest. Exactly one field is set.
type Event struct {
	Hello   *Hello   `json:"hello,omitempty"`
	Started *Started `json:"started,omitempty"`
	Exited  *Exited  `json:"exited,omitempty"`
}

// Hello opens each connection. Error is set when the guest could not secure itself.
type Hello struct {
	Version int    `json:"version"`
	Error   string `json:"error,omitempty"`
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
}
