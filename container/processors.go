package container

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// onlineFile is where the C library counts the processors. Other programs ask which ones they may run on.
	onlineFile = "/sys/devices/system/cpu/online"
	// processorsFile, in a container's directory, is seen inside as onlineFile.
	processorsFile = "processors"
	// A container that uses this much of a processor is busy, and weighs as much as this many that are not.
	busyShare  = 0.1
	busyWeight = 1000
)

// seating says which processors each container with a CPU limit runs on. It has as many as its limit comes to, so that builds start that many jobs.
type seating struct {
	mu    sync.Mutex
	seats map[string]*seat
}

type seat struct {
	processors []int
	// busy is how it was until looked, when it had used cpu.
	busy   bool
	cpu    time.Duration
	looked time.Time
}

// choose returns the processors with the least to do, or nil if that would be all. Among equals
// it takes them in the order given. s.mu is held.
func (s *seating) choose(name string, order []int, count int) []int {
	if count == 0 || count >= len(order) {
		return nil
	}
	load := map[int]int{}
	for other, seat := range s.seats {
		weight := 1
		if seat.busy && time.Since(seat.looked) < 2*quietInterval { // nobody looks at one without sessions
			weight = busyWeight
		}
		for _, processor := range seat.processors {
			if other != name {
				load[processor] += weight
			}
		}
	}
	if s.seats[name] != nil { // it moves only to get away from a busy one
		for processor := range load {
			load[processor] /= busyWeight
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(load[a], load[b]) })
	return slices.Sorted(slices.Values(order[:count]))
}

// take seats a container that starts. Where it begins among equals depends on the seed, so that two daemons seldom choose alike.
func (s *seating) take(name, seed string, count int) []int {
	all := hostProcessors()
	first := crc32.ChecksumIEEE([]byte(seed)) % uint32(max(1, len(all)))
	s.mu.Lock()
	defer s.mu.Unlock()
	processors := s.choose(name, slices.Concat(all[first:], all[:first]), count)
	if processors != nil {
		s.seats[name] = &seat{processors: processors, looked: time.Now()}
	}
	return processors
}

// review notes how much a container has used, and returns where it has been and where it is to go. Both are nil if it has no seat.
func (s *seating) review(name string, used func() time.Duration) (from, to []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seat := s.seats[name]
	if seat == nil {
		return nil, nil
	}
	cpu, from := used(), seat.processors
	seat.busy, seat.cpu, seat.looked = float64(cpu-seat.cpu) > busyShare*float64(time.Since(seat.looked)), cpu, time.Now()
	if seat.busy {
		others := slices.DeleteFunc(hostProcessors(), func(processor int) bool { return slices.Contains(from, processor) })
		if to := s.choose(name, slices.Concat(from, others), len(from)); to != nil {
			seat.processors = to
		}
	}
	return from, seat.processors
}

// put is for a container that an earlier daemon started, and with nil for one that has gone.
func (s *seating) put(name string, processors []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.seats, name)
	if processors != nil {
		s.seats[name] = &seat{processors: processors, looked: time.Now()}
	}
}

func hostProcessors() (all []int) {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(os.Getpid(), &set) // fails beyond 1,024 processors, and then no container is confined
	for processor := 0; len(all) < set.Count(); processor++ {
		if set.IsSet(processor) {
			all = append(all, processor)
		}
	}
	return all
}

func (c *Container) layProcessors(spec Spec, l *layout) error {
	l.processors = c.runtime.seating.take(c.name, c.runtime.owner+c.name, int(math.Ceil(spec.CPUs)))
	if l.processors == nil {
		return nil
	}
	if _, err := os.Stat(onlineFile); err == nil {
		l.mounts = append(l.mounts, readOnlyBind(c.path(processorsFile), onlineFile))
	}
	return c.writeProcessors(l.processors)
}

// writeProcessors writes in place, and never leaves the file empty.
func (c *Container) writeProcessors(processors []int) error {
	file, err := os.OpenFile(c.path(processorsFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(processors), "[]"), " ", ",")
	n, err := fmt.Fprintln(file, list)
	return errors.Join(err, file.Truncate(int64(n)), file.Chmod(0o644), file.Close())
}

// readProcessors returns nil for a container that runs on all.
func (c *Container) readProcessors() (processors []int) {
	list, _ := os.ReadFile(c.path(processorsFile))
	for word := range strings.SplitSeq(strings.TrimSpace(string(list)), ",") {
		if processor, err := strconv.Atoi(word); err == nil {
			processors = append(processors, processor)
		}
	}
	return processors
}

// balance moves a busy container away from another, which the kernel cannot. A thread that has chosen its own processors stays.
func (c *Container) balance() {
	from, to := c.runtime.seating.review(c.name, func() time.Duration { _, cpu := c.tree.Usage(); return cpu })
	if slices.Equal(from, to) || c.writeProcessors(to) != nil {
		return
	}
	var old, next unix.CPUSet
	for i := range from {
		old.Set(from[i])
		next.Set(to[i])
	}
	for range 2 { // the second time for what was born meanwhile
		for _, thread := range c.tree.Threads() {
			var has unix.CPUSet
			if unix.SchedGetaffinity(thread, &has) == nil && has == old {
				_ = unix.SchedSetaffinity(thread, &next) // it has ended
			}
		}
	}
}
