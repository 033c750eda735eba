package cgroup

import (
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
	return int64(total - min(total, cached)), time.Duration(microseconds) * time.Microsecond
}
