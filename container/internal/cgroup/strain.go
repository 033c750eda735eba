package cgroup

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"
)

// Strain counts the times that the sessions ran into their limits.
type Strain struct {
	OOMKills     uint64
	RefusedForks uint64
}

// Gauge reads a Tree's Strain. It keeps the files open, since every command reads them twice. It is for one goroutine at a time.
type Gauge struct {
	memory, pids counter
}

// Gauge returns one that the caller closes.
func (t Tree) Gauge() *Gauge { return (t + "/" + sessionsDir).WholeGauge() }

// WholeGauge is Gauge for a tree that has no group of sessions.
func (t Tree) WholeGauge() *Gauge {
	memoryEvents := "memory.oom_control"
	if cgroups.IsCgroup2UnifiedMode() {
		memoryEvents = "memory.events"
	}
	return &Gauge{
		counter{path: filepath.Join(t.dir("memory"), memoryEvents), key: "oom_kill "},
		counter{path: filepath.Join(t.dir("pids"), "pids.events"), key: "max "},
	}
}

// Read gives zero for a counter that cannot be read.
func (g *Gauge) Read() Strain { return Strain{g.memory.read(), g.pids.read()} }

// Close closes the files. A later Read gives zeros.
func (g *Gauge) Close() {
	g.memory.file.Close()
	g.pids.file.Close()
	*g = Gauge{}
}

type counter struct {
	path, key string
	file      *os.File
}

func (c *counter) read() (count uint64) {
	if c.file == nil {
		fd, err := unix.Open(c.path, unix.O_RDONLY|unix.O_CLOEXEC, 0) // os.Open would have it polled
		if err != nil {
			return 0
		}
		c.file = os.NewFile(uintptr(fd), c.path)
	}
	var text [256]byte
	n, _ := unix.Pread(int(c.file.Fd()), text[:], 0)
	for line := range strings.Lines(string(text[:max(n, 0)])) {
		if number, ok := strings.CutPrefix(line, c.key); ok {
			count, _ = strconv.ParseUint(strings.TrimSpace(number), 10, 64)
		}
	}
	return count
}
