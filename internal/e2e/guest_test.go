package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// An import can move the guest behind the daemon's libraries, and every workspace would pay for their tables.
func TestTheGuestStartsBeforeTheLibraries(t *testing.T) {
	t.Parallel()
	version := prepare(t, "").command("version")
	version.Env = append(version.Env, "GODEBUG=inittrace=1")
	before, after, _ := strings.Cut(run(t, version).stderr, "/container/internal/guest @")
	for _, library := range []string{"init regexp @", "init net @", "init github.com/prometheus/procfs @"} {
		equal(t, library, strings.Contains(after, library) && !strings.Contains(before, library), true)
	}
}

func TestTheGuestSleepsThroughKeystrokes(t *testing.T) {
	t.Parallel()
	const keys = 300
	s := serve(t, "")
	echo := echoer(t, s.client("mia", "shop"))
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", s.processesOf(s.firstID("shop"))[0]))
	must(t, err)
	wakeUps := func() (n float64) {
		for _, thread := range threads {
			var id int
			_, _ = fmt.Sscan(filepath.Base(thread), &id)
			n += procNumber(id, "status", "voluntary_ctxt_switches:")
		}
		return n
	}
	// Go's own monitor takes a while to fall asleep.
	eventually(t, "a run of keys that wakes the guest seldom", func() bool {
		before := wakeUps()
		for range keys {
			echo()
		}
		return before > 0 && wakeUps()-before < keys/10
	})
}

func TestTheRouterDoesNotStay(t *testing.T) {
	t.Parallel()
	s := serve(t, "[defaults]\nnetwork = \"allowlist\"\n")
	contains(t, s.ssh("mia", "shop", "cat /proc/net/fib_trie").ok(), "127.0.0.53", "/0 universe UNICAST")
	eventually(t, "the guest to be the only root", func() bool { return len(s.processesOf(s.firstID("shop"))) == 1 })
}
