package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"
)

// working reports whether the daemon uses much of a CPU just now.
func (s *server) working() bool {
	ticks := func() int {
		_, stat, _ := strings.Cut(readFile(s.t, fmt.Sprintf("/proc/%d/stat", s.daemon.cmd.Process.Pid)), ") ")
		var user, system int
		_, err := fmt.Sscan(strings.Join(strings.Fields(stat)[11:13], " "), &user, &system)
		must(s.t, err)
		return user + system
	}
	before := ticks()
	time.Sleep(500 * time.Millisecond)
	return ticks()-before > 3
}

func TestACostlyExpressionEndsWithItsWait(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	id := s.ssh("mia", "shop", "berth run --background -- printf %0200000d 0").ok()
	s.berth("wait", id).ok()
	// One search for this outlasts the tests' patience.
	costly := "(?:" + strings.Repeat(".?", 200) + "){1000}x"
	idle := func() bool { return !s.working() }

	s.berth("wait", id, "--for", costly, "--timeout", "1s").fails(124, "timed out")
	eventually(t, "the search to stop at its timeout", idle)

	onHost, overSSH := s.command("wait", id, "--for", costly), s.client("mia", "shop", "berth wait "+id+" --for '"+costly+"'")
	clients := []*process{launch(t, onHost), launch(t, overSSH)}
	eventually(t, "the searches to begin", s.working)
	for _, client := range clients {
		equal(t, "the client waits", client.running(), true)
		client.signal(syscall.SIGKILL)
	}
	eventually(t, "the searches to stop with their clients", idle)
}
