package execnotify

import "golang.org/x/sys/unix"

// callExit rewinds a thread that is leaving a system call, so that it calls exit_group.
func callExit(r *unix.PtraceRegs, code uint64) {
	const svcLength = 4
	r.Pc -= svcLength
	r.Regs[8], r.Regs[0] = unix.SYS_EXIT_GROUP, code
}
