package cgroup

import (
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/fscommon"
)

// Usage reads the container's working set and its processor time. What cannot be read is zero.
func (t Tree) Usage() (memory int64, cpu time.Duration) {
	current, idle := "memory.usage_in_bytes", "total_inactive_file"
	if cgroups.IsCgroup2UnifiedMode() {
		current, idle = "memory.current", "inactive_file"
	}
	total, _ := fscommon.GetCgroupParamUint(t.dir("memory"), current)
	cached, _ := fscommon.GetValueByKey(t.dir("memory"), "memory.stat", idle)
	microseconds, _ := fscommon.GetValueByKey(t.dir(""), "cpu.stat", "usage_usec")
	if microseconds == 0 { // a pod on a hybrid host sees no v2 tree
		nanoseconds, _ := fscommon.GetCgroupParamUint(t.dir("cpuacct"), "cpuacct.usage")
		microseconds = nanoseconds / 1000
	}
	return int64(total - min(total, cached)), time.Duration(microseconds) * time.Microsecond
}

// CPU reads the session's processor time. It is zero if the group has gone.
func (s Session) CPU() time.Duration {
	microseconds, _ := fscommon.GetValueByKey(string(s), "cpu.stat", "usage_usec")
	return time.Duration(microseconds) * time.Microsecond
}

// Members lists the session's processes.
func (s Session) Members() (ids []int) {
	ids, _ = cgroups.GetAllPids(string(s)) // the group has gone
	return ids
}

// Written adds up the bytes of files that the session's present processes, and the children that they have waited for, have dirtied.
func (s Session) Written() (bytes int64) {
	for _, id := range s.Members() {
		bytes += Dirtied(strconv.Itoa(id))
	}
	return bytes
}

// WrittenUnmarked is Written for the present threads that have no mark, without their children.
func (s Session) WrittenUnmarked() (bytes int64) {
	list, _ := cgroups.ReadFile(string(s), "cgroup.threads")
	for thread := range strings.FieldsSeq(list) {
		bytes += Dirtied(thread + "/task/" + thread)
	}
	return bytes
}

// Dirtied counts the bytes of files that a process has written to. process is its directory below /proc.
func Dirtied(process string) int64 {
	counters, _ := os.ReadFile("/proc/" + process + "/io") // it has ended
	_, rest, _ := strings.Cut(string(counters), "\nwrite_bytes: ")
	number, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.ParseInt(number, 10, 64)
	return n
}

// Threads lists those of the whole container.
func (t Tree) Threads() (ids []int) {
	processes, _ := cgroups.GetAllPids(t.dir("")) // it has stopped
	for _, process := range processes {
		threads, _ := os.ReadDir("/proc/" + strconv.Itoa(process) + "/task")
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			ids = append(ids, id)
		}
	}
	return ids
}
