package rlimitgroup

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/berth-ssh/berth/container/internal/cgroup"
	"github.com/berth-ssh/berth/container/internal/execnotify"
)

// Meter follows what a session's processes do, from one look at them to the next. It misses a process that
// begins and ends between two looks, unless its parent waits for it. The zero value is ready.
type Meter struct {
	mu sync.Mutex
	// present is the time of the processes that the last look found.
	present, total time.Duration
}

// Read returns the processor time so far, which grows whenever any process has run. The bytes are those of cgroup.Session's Written and WrittenUnmarked.
func (m *Meter) Read(s Session) (cpu time.Duration, written, unmarked int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var present time.Duration
	for id, marks := range s.members() {
		process, _ := execnotify.ReadProcess(id) // it has ended
		present, written = present+process.ChildrensCPU, written+cgroup.Dirtied(strconv.Itoa(id))
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", id))
		for _, thread := range threads {
			dir := fmt.Sprintf("%d/task/%s", id, thread.Name())
			present += timeOnCPU(dir)
			if marks == 0 {
				unmarked += cgroup.Dirtied(dir)
			}
		}
	}
	if present != m.present {
		m.total += max(present-m.present, 1)
	}
	m.present = present
	return m.total, written, unmarked
}

// AtLeast corrects the time with that of the first process, when that has ended.
func (m *Meter) AtLeast(cpu time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.total = max(m.total, cpu)
}

// timeOnCPU is in nanoseconds. The ticks of a process's stat file would miss a short run.
func timeOnCPU(thread string) (cpu time.Duration) {
	line, _ := os.ReadFile("/proc/" + thread + "/schedstat")
	_, _ = fmt.Sscan(string(line), &cpu) // it has ended
	return cpu
}

// Measurable reports whether the kernel keeps what a Meter reads.
var Measurable = sync.OnceValue(func() bool { return timeOnCPU("self") > 0 })
