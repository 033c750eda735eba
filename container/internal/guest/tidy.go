package guest

import (
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// tidyAfter is the pause in its work after which a guest gives memory back.
	tidyAfter = 5 * time.Second
	// worthTidying is above what a guest allocates at its start. The first collection costs about as much memory.
	worthTidying = 1 << 20
)

// tidy drops garbage, of which Go would keep 4 MiB: more than all else that a guest needs. last is what was allocated at the previous time.
func tidy(last *uint64) {
	var stats runtime.MemStats
	if runtime.ReadMemStats(&stats); stats.TotalAlloc-*last > worthTidying {
		*last = stats.TotalAlloc
		debug.FreeOSMemory()
	}
}
