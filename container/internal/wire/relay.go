package wire

import "syscall"

// The builtins: berth itself, started under this name as the workspace's user.
const (
	SFTP = "berth-sftp"
	// ReadOnlySFTP refuses every request that would change a file.
	ReadOnlySFTP = "berth-sftp-read-only"
	Relay        = "berth-relay"
	FileTool     = "berth-file-tool"
)

// Operations of the relay.
const (
	Dial   = "dial"
	Listen = "listen"
	// Unlink removes the socket file that Listen made, unless another has taken its place.
	Unlink = "unlink"
)

// Call asks the relay for a socket. Network is "tcp" or "unix".
type Call struct {
	ID      uint64 `json:"id"`
	Op      string `json:"op"`
	Network string `json:"network"`
	Address []byte `json:"address"`
	Inode   uint64 `json:"inode,omitempty"`
}

// Reply answers a Call. It carries one connection, or a listener for each address family.
type Reply struct {
	ID          uint64        `json:"id"`
	Errno       syscall.Errno `json:"errno,omitempty"`
	UnknownHost bool          `json:"unknown_host,omitempty"`
	Inode       uint64        `json:"inode,omitempty"`
}
