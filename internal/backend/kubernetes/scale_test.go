package kubernetes

import (
	"cmp"
	"fmt"
	"log/slog"
	"runtime"

	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	core "github.com/berth-ssh/berth/internal/workspace"
)

// crowd is the whole core, on simulated pods.
type crowd struct {
	*simulation
	core *core.Core
	size int
}

func gather(t testing.TB) *crowd {
	c := &crowd{simulation: simulate(t, "[limits]\nsessions = 100000\n")}
	c.core = must(core.Open(core.Options{
		Dir: c.dir, Backend: c.open(), Config: c.config.Load(), Listener: "127.0.0.1:2222", Log: slog.New(slog.DiscardHandler),
	}))
	t.Cleanup(func() {
		c.core.Close(true)
		must(0, c.core.Finish())
	})
	return c
}

func (c *crowd) login(name string) {
	if result, err := c.core.Host().At(name).Execute(c.t.Context(), core.Request{Mode: core.Captured, Command: "exit 0"}, nil, core.Wait{Whole: true}); err != nil {
		c.t.Error(result, err)
	}
}

// grow starts workspaces until so many run. Two logins race for each.
func (c *crowd) grow(size int) {
	const together = 50
	for c.size < size {
		var logins sync.WaitGroup
		for limit := min(c.size+together, size); c.size < limit; c.size++ {
			name := fmt.Sprint("w", c.size)
			for range 2 {
				logins.Go(func() { c.login(name) })
			}
		}
		logins.Wait()
	}
}

func TestEachWorkspaceTakesFourCallsAndAnIdleOneNone(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		c := gather(t)
		synctest.Wait()
		before := c.calls.Load()
		for _, size := range []int{5, 40} {
			c.grow(size)
			time.Sleep(4 * time.Minute)
			c.login("w0")
			calls, pods, claims := c.calls.Load()-before, c.count("pods", "Pod"), c.count("persistentvolumeclaims", "PersistentVolumeClaim")
			if calls != int64(4*size) || pods != size || claims != size {
				t.Fatalf("%d workspaces took %d calls, %d pods and %d claims", size, calls, pods, claims)
			}
		}
	})
}

// The memory is that of the server, of the simulated pods and of the fake API together.
func BenchmarkRunningWorkspaces(b *testing.B) {
	c := gather(b)
	inUse := func() float64 {
		c.api.ClearActions()
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&m)
		return float64(m.HeapInuse+m.StackInuse) / 1024
	}
	empty := inUse()
	var least float64
	for _, size := range []int{500, 1000, 5000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			c.grow(size)
			b.ReportMetric(0, "ns/op")
			each := (inUse() - empty) / float64(size)
			least = cmp.Or(least, each)
			if each > 1.2*least || c.calls.Load() > int64(5*size) {
				b.Errorf("each takes %.0f KiB, where it took %.0f, and there were %d calls", each, least, c.calls.Load())
			}
			b.ReportMetric(each, "KiB/workspace")
			b.ReportMetric(float64(c.calls.Load())/float64(size), "calls/workspace")
		})
	}
}
