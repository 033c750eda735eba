package session

import (
	"sync/atomic"
	"time"
)

// A flooded terminal keeps two cores busy: the program's, and that of a kernel worker which no
// cgroup accounts for. So while someone types in another terminal, its pump rests between bursts.
const (
	// A flood is floodBytes within floodBurst, which is far more than anyone reads.
	floodBytes = 4 << 10
	floodBurst = time.Millisecond
	// floodRest is divided by the number of cores, since a large machine has some to spare.
	floodRest = 12 * time.Millisecond
	// typingLasts is longer than the gaps between keys, so a flood's pace does not give those away.
	typingLasts = 2 * time.Second
)

type keystroke struct {
	session string
	at      time.Time
}

// lastKey is for the whole process, as the cores are.
var lastKey atomic.Pointer[keystroke]

// flood is what one terminal has printed in its present burst.
type flood struct {
	session string
	cores   int

	since time.Time
	bytes int
}

// rest counts n bytes of output, and returns how long to leave the terminal alone.
func (f *flood) rest(n int, now time.Time, key *keystroke) time.Duration {
	f.bytes += n
	took := now.Sub(f.since)
	if took < floodBurst {
		return 0
	}
	rest := floodRest / time.Duration(f.cores)
	if time.Duration(f.bytes)*floodBurst/floodBytes < took || rest < floodBurst ||
		key == nil || key.session == f.session || now.Sub(key.at) > typingLasts {
		rest = 0
	}
	f.since, f.bytes = now.Add(rest), 0
	return rest
}
