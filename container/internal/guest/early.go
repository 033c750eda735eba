package guest

import (
	"fmt"
	"os"
	"runtime"
)

// Argument starts berth as the guest.
const Argument = "guest"

// Environment keeps a guest small.
func Environment() []string { return []string{"GOMAXPROCS=1", "GODEBUG=memprofilerate=0", "HOME=/"} }

// init is the guest's main. Go initializes a package as soon as its imports are done, so the guest
// never gets to the daemon's libraries, whose tables would double its memory. For the same
// reason it must import no package, such as net or runtime/debug, that comes after regexp: most libraries follow that.
func init() {
	if len(os.Args) != 2 || os.Args[1] != Argument || os.Getpid() != 1 {
		return
	}
	// Children inherit per-thread state: the capability bounding set, the signal mask, and on cgroup v1
	// the groups. So run gets a thread of its own. It cannot be the leader, which init occupies, and
	// which must stay out of those groups because the OOM killer chooses among leaders.
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		result <- run()
	}()
	if err := <-result; err != nil {
		fmt.Fprintln(os.Stderr, "berth: guest:", err)
		os.Exit(1)
	}
	os.Exit(0)
}
