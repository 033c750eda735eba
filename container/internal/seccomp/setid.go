package seccomp

import (
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// modeCall is a system call that gives a file a mode, with the place of that argument.
// For one that opens, flags is the place of those: the mode counts only if the call creates.
type modeCall struct{ number, mode, flags uint32 }

// ForbidSetID adds a filter under which no file gets a setuid or setgid bit. In a
// directory of the host, such a file would carry the rights of that directory's owner.
func ForbidSetID() error {
	const creates = unix.O_CREAT | unix.O_TMPFILE&^unix.O_DIRECTORY
	// The first filter has already refused other architectures.
	p := []bpf.Instruction{
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: unix.SYS_OPENAT2, SkipTrue: 1}, // its mode is out of a filter's sight
		bpf.RetConstant{Val: notImplemented},
	}
	for _, call := range append([]modeCall{
		{unix.SYS_FCHMOD, 1, 0}, {unix.SYS_FCHMODAT, 2, 0}, {unix.SYS_FCHMODAT2, 2, 0}, {unix.SYS_MKNODAT, 2, 0}, {unix.SYS_OPENAT, 3, 2},
	}, modeCallsOnArch[:]...) {
		var test []bpf.Instruction
		if call.flags != 0 {
			test = append(test,
				bpf.LoadAbsolute{Off: argsOffset + 8*call.flags, Size: 4},
				bpf.JumpIf{Cond: bpf.JumpBitsNotSet, Val: creates, SkipTrue: 3})
		}
		test = append(test,
			bpf.LoadAbsolute{Off: argsOffset + 8*call.mode, Size: 4},
			bpf.JumpIf{Cond: bpf.JumpBitsNotSet, Val: unix.S_ISUID | unix.S_ISGID, SkipTrue: 1},
			bpf.RetConstant{Val: notPermitted},
			bpf.RetConstant{Val: allow})
		p = append(append(p, bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: call.number, SkipTrue: uint8(len(test))}), test...)
	}
	return install(append(p, bpf.RetConstant{Val: allow}))
}
