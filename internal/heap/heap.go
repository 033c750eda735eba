// Package heap suits the garbage collector to a process that is idle for hours and then moves gigabytes.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// headroom is how much garbage may gather while collections follow each other closely. x/crypto
	// allocates each packet anew, so with Go's 4 MiB a transfer spends a quarter of its time collecting.
	headroom = 32 << 20
	closely  = 200 * time.Millisecond
	// quiet is how long after the last collection the memory goes back to the host.
	quiet = 5 * time.Second
)

type tender struct {
	mu        sync.Mutex
	last      time.Time
	timer     *time.Timer
	allocated uint64
}

// Tend runs for the rest of the process, and only when the collector does. It leaves a GOGC that the operator set alone.
func Tend() {
	if os.Getenv("GOGC") == "" {
		t := &tender{}
		t.timer = time.AfterFunc(quiet, t.release)
		t.await()
	}
}

func (t *tender) await() { runtime.AddCleanup(new(*int), (*tender).collected, t) }

func (t *tender) collected() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.last) < closely {
		debug.SetGCPercent(int(max(100, headroom*100/max(read("/gc/heap/live:bytes"), 4<<20))))
	}
	t.last = time.Now()
	t.timer.Reset(quiet)
	t.await()
}

func (t *tender) release() {
	const worthIt = 1 << 20 // and more than its own collection allocates
	t.mu.Lock()
	defer t.mu.Unlock()
	if allocated := read("/gc/heap/allocs:bytes"); allocated-t.allocated > worthIt {
		t.allocated = allocated
		runtime.GC() // pools keep their contents for one round
		debug.FreeOSMemory()
	}
	debug.SetGCPercent(100)
}

func read(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
