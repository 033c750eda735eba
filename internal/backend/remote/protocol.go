// Package remote carries the backend's interfaces over a link. A Host runs in a workspace's pod, around a backend
// of its own. A Pod is the server's end. Neither knows anything of Kubernetes.
//
// A pod outlives the release that started it, so a method's name and fields keep their meaning. Fields and methods can be added.
package remote

import (
	"net/netip"
	"syscall"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/image"
	"github.com/berth-ssh/berth/internal/intercept"
	"github.com/berth-ssh/berth/internal/link"
	"github.com/berth-ssh/berth/internal/terminal"
)

// version changes only if a server can no longer work with earlier pods. It can then still stop them.
const version = 1

type none = link.None

// The workspace and its container.
const (
	describe     link.Method[none, description]       = "describe"
	receiveHome  link.Method[arrival, none]           = "home.receive"
	sendHome     link.Method[departure, none]         = "home.send"
	receiveImage link.Method[arrival, none]           = "image.receive"
	start        link.Method[order, running]          = "start"
	awaitEnd     link.Method[none, none]              = "await"
	stop         link.Method[none, none]              = "stop"
	usage        link.Method[none, backend.Usage]     = "usage"
	diskUsage    link.Method[none, int64]             = "usage.disk"
	activity     link.Method[none, backend.Activity]  = "activity"
	setNetwork   link.Method[network, none]           = "network.set"
	setHosts     link.Method[[]credential.Host, none] = "network.hosts"
	denied       link.Method[none, []backend.Denial]  = "network.denied"
	dial         link.Method[socket, none]            = "socket.dial"
	listen       link.Method[socket, none]            = "socket.listen"
	listening    link.Method[int, none]               = "socket.listening"
	accepted     link.Method[origin, uint32]          = "socket.accepted"
)

type description struct {
	Version int
	// Made says that the volume has the workspace. Image is the ID of the one that it has.
	Made  bool
	Image string
	// Running is nil unless the container runs.
	Running   *running
	Processes []survivor
}

type running struct {
	Started time.Time
	Image   string
	Usage   backend.Usage
}

// survivor is a process of an earlier server's.
type survivor struct {
	ID   string
	Note []byte
	// Lasting says that its output was kept meanwhile.
	Lasting bool
}

// arrival is a tree of files on a stream. Without a Stream, the workspace begins empty.
type arrival struct {
	Stream    uint32
	Workspace backend.Workspace
	Image     string
}

// departure asks for the files of a Checkpoint, or else for those of Files as they are.
type departure struct {
	Stream     uint32
	Checkpoint string
	Files      uint64
}

type order struct {
	Memory int64
	Image  image.Image
}

type network struct {
	config.Network
	Egress egress
}

// egress is config.Egress without its Roots, which its CAFile gives.
type egress struct {
	Connections   int
	Resolver      netip.AddrPort
	Proxy         string
	ProxyResolves bool
	HostAddresses []netip.Addr
	CAFile        []byte
}

type socket struct {
	Network, Address string
	Stream           uint32
}

// origin is where a connection to a listener has come from. It is empty for a Unix socket.
type origin struct{ Address netip.AddrPort }

// Processes. Each question begins with the session's ID.
const (
	launch     link.Method[command, none]              = "process.launch"
	follow     link.Method[string, none]               = "process.follow"
	exited     link.Method[finish, none]               = "process.exited"
	keepNote   link.Method[of[note], none]             = "process.note"
	guard      link.Method[of[[]byte], none]           = "process.guard"
	signal     link.Method[of[signalling], none]       = "process.signal"
	kill       link.Method[string, none]               = "process.kill"
	typeKeys   link.Method[of[[]byte], int]            = "process.type"
	resize     link.Method[of[backend.Size], none]     = "process.resize"
	modes      link.Method[string, inputModes]         = "process.modes"
	foreground link.Method[string, backend.Foreground] = "process.foreground"
	reader     link.Method[string, string]             = "process.reader"
	effort     link.Method[string, backend.Effort]     = "process.effort"
	shut       link.Method[of[shutting], none]         = "process.shut"
	readOutput link.Method[of[int64], piece]           = "output.read"
	copyOutput link.Method[of[uint32], none]           = "output.copy"
)

type of[T any] struct {
	ID    string
	Value T
}

type command struct {
	Session   session
	Authority []byte
	Output    *kept
	// Streams are those of a command that has no Output: one for input and output, and one for errors.
	Streams [2]uint32
}

// session is backend.Command, without the Authority and the Output, which gob cannot carry.
type session struct {
	ID, Shell, Text, Author, Root, Subroot, Dir string
	Login, SFTP, ReadOnly, FileTool             bool
	Env                                         map[string]string
	Terminal                                    *backend.Terminal
}

type kept struct {
	Capacity int64
	Screen   terminal.Size
	Secrets  map[string]string
	OnDisk   bool
}

type finish struct {
	Exit   backend.Exit
	Effort backend.Effort
}

type note struct {
	Note    []byte
	Lasting bool
}

type signalling struct {
	Signal     syscall.Signal
	Foreground bool
}

type inputModes struct{ Echo, Canonical bool }

// shutting names the method of backend.Process that is meant.
type shutting int

const (
	drain shutting = iota + 1
	closeInput
	closeOutput
)

// piece is output from a sequence number on. That is beyond the one asked for if bytes have been dropped.
type piece struct {
	From  int64
	Bytes []byte
	Last  bool
}

// The gate. The pod calls judge, and the server's callbacks are the methods of backend.Exec.
const (
	passed    link.Method[of[backend.Passed], none]     = "gate.passed"
	judge     link.Method[of[backend.Program], verdict] = "gate.judge"
	caller    link.Method[none, string]                 = "exec.caller"
	starters  link.Method[none, []backend.Starter]      = "exec.starters"
	list      link.Method[string, []string]             = "exec.list"
	resolve   link.Method[string, string]               = "exec.resolve"
	marks     link.Method[none, []string]               = "exec.marks"
	mark      link.Method[string, none]                 = "exec.mark"
	afterExit link.Method[uint64, none]                 = "exec.after"
	execEnded link.Method[ending, none]                 = "exec.ended"
	say       link.Method[string, bool]                 = "exec.say"
	hold      link.Method[none, none]                   = "exec.hold"
	holding   link.Method[none, none]                   = "exec.holding"
	serve     link.Method[time.Duration, none]          = "exec.serve"
	runInside link.Method[none, int]                    = "exec.run"
	printed   link.Method[printing, none]               = "exec.print"
)

// verdict refuses unless it says otherwise.
type verdict struct {
	Allowed bool
	Code    int
}

type ending struct {
	Token uint64
	Exit  *backend.Exit
}

type printing struct {
	Stderr bool
	Bytes  []byte
}

// Checkpoints, and the files of a container.
const (
	listCheckpoints link.Method[none, []checkpoint.Checkpoint]    = "checkpoints.list"
	touched         link.Method[time.Time, []checkpoint.Touch]    = "checkpoints.touched"
	sealed          link.Method[none, bool]                       = "checkpoints.sealed"
	diff            link.Method[checkpoint.Diff, none]            = "checkpoints.diff"
	overlap         link.Method[[]checkpoint.Author, none]        = "checkpoints.overlap"
	changed         link.Method[[]checkpoint.Change, none]        = "checkpoints.changed"
	remove          link.Method[removal, []checkpoint.Checkpoint] = "checkpoints.remove"
	expire          link.Method[checkpoint.Settings, expiry]      = "checkpoints.expire"
	inUse           link.Method[none, bool]                       = "checkpoints.in-use"
	openFiles       link.Method[none, uint64]                     = "files.open"
	closeFiles      link.Method[uint64, none]                     = "files.close"
	take            link.Method[looking, none]                    = "files.take"
	add             link.Method[looking, checkpoint.Checkpoint]   = "files.add"
	rewind          link.Method[looking, checkpoint.Rewound]      = "files.rewind"
	seal            link.Method[looking, none]                    = "files.seal"
	untouched       link.Method[looking, bool]                    = "files.untouched"
	uncovered       link.Method[looking, string]                  = "files.uncovered"
	progress        link.Method[counts, none]                     = "look.progress"
	authors         link.Method[bool, authorship]                 = "look.authors"
	record          link.Method[recording, none]                  = "look.record"
	begin           link.Method[checkpoint.Checkpoint, none]      = "look.begin"
)

type removal struct {
	Settings checkpoint.Settings
	Names    []string
}

type expiry struct {
	Removed int
	Next    time.Time
}

// looking is the question of every method of Files, each of which uses a part. Gob leaves out the functions in it.
type looking struct {
	Files      uint64
	Look       checkpoint.Look
	HasAuthors bool
	Add        checkpoint.Add
	Rewind     checkpoint.Rewind
	Paths      []string
}

type counts struct {
	Files int
	Bytes int64
}

type authorship struct {
	Authors     []checkpoint.Author
	AgentAtWork bool
}

type recording struct {
	Added   []checkpoint.Checkpoint
	Removed int
}

// Credentials. The pod calls these, for the methods of intercept.Broker.
const (
	authority link.Method[none, []byte]        = "broker.authority"
	find      link.Method[string, terms]       = "broker.find"
	ask       link.Method[asking, none]        = "broker.ask"
	refused   link.Method[asking, none]        = "broker.refused"
	tell      link.Method[of[string], none]    = "broker.tell"
	expect    link.Method[hostPort, []string]  = "broker.expect"
	use       link.Method[intercept.Use, none] = "broker.use"
	granted   link.Method[grant, none]         = "broker.granted"
	amended   link.Method[terms, none]         = "broker.amended"
)

// terms are a credential without its source. The zero value is one that has gone.
type terms struct {
	Credential *credential.Credential
	// AllowsNothing is for an Allow that is empty, which gob would turn into one that allows everything.
	AllowsNothing bool
}

type asking struct {
	Use      intercept.Use
	Question intercept.Question
	Reason   string
}

type hostPort struct {
	Host string
	Port uint16
}

type grant struct {
	Terms terms
	Value string
	// Masked are all the values that answers must not show.
	Masked []string
}
