package execnotify

import "golang.org/x/sys/unix"

// callExit rewinds a thread that is leaving a system call, so that it calls exit_group.
func callExit(r *unix.PtraceRegs, code uint64) {
	const syscallLength = 2
	r.Rip -= syscallLength
	r.Rax, r.Rdi = unix.SYS_EXIT_GROUP, code
	r.Orig_rax = ^uint64(0) // nothing to restart
}
