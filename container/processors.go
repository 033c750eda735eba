package container

import (
	"cmp"
	"hash/crc32"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// onlineFile is where the C library counts the processors. Other programs ask which ones they may run on.
const onlineFile = "/sys/devices/system/cpu/online"

// layProcessors shows a container with a CPU limit only as many processors as that comes to, so that
// builds start that many jobs. It does nothing if that is all of them.
func (c *Container) layProcessors(spec Spec, l *layout) error {
	c.record.Processors = c.runtime.claimProcessors(c.name, hostProcessors(), int(math.Ceil(spec.CPUs)))
	if _, err := os.Stat(onlineFile); err != nil || c.record.Processors == nil {
		return nil //nolint:nilerr // a host without the file has nothing to cover
	}
	var list []string
	for _, processor := range c.record.Processors {
		list = append(list, strconv.Itoa(processor))
	}
	online := c.path("processors")
	l.mounts = append(l.mounts, readOnlyBind(online, onlineFile))
	if err := os.WriteFile(online, []byte(strings.Join(list, ",")+"\n"), 0o600); err != nil {
		return err
	}
	return os.Chmod(online, 0o444)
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

// claimProcessors chooses those that the fewest other containers have. Among equals, the
// choice starts at a place that depends on the container, so that two daemons seldom choose alike.
func (r *Runtime) claimProcessors(name string, all []int, count int) []int {
	if count == 0 || count >= len(all) {
		return nil
	}
	first := crc32.ChecksumIEEE([]byte(r.owner+name)) % uint32(len(all))
	all = slices.Concat(all[first:], all[:first])
	r.mu.Lock()
	defer r.mu.Unlock()
	users := map[int]int{}
	for _, theirs := range r.processors {
		for _, processor := range theirs {
			users[processor]++
		}
	}
	slices.SortStableFunc(all, func(a, b int) int { return cmp.Compare(users[a], users[b]) })
	r.processors[name] = slices.Sorted(slices.Values(all[:count]))
	return r.processors[name]
}

// noteProcessors is for a container that an earlier daemon started.
func (r *Runtime) noteProcessors(name string, processors []int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.processors[name] = processors
}
