package guest

import (
	"runtime/metrics"
	_ "unsafe" // for linkname
)

const (
	// firstTidy is how much a guest allocates before a collection is worth it: the collector's own tables take about as much.
	firstTidy = 1400 << 10
	laterTidy = 256 << 10
)

// tidy drops garbage, of which Go would keep 4 MiB: more than all else that a guest needs.
// It does so once due bytes have been allocated, and returns when it is due next.
func tidy(due uint64) (next uint64) {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	if sample[0].Value.Uint64() < due {
		return due
	}
	freeOSMemory()
	return sample[0].Value.Uint64() + laterTidy
}

// freeOSMemory is debug.FreeOSMemory, whose package the guest may not import; see init.
//
//go:linkname freeOSMemory runtime/debug.freeOSMemory
func freeOSMemory()
