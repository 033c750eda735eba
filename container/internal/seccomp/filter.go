// Package seccomp builds and installs the allow list of system calls. It needs
// no libseccomp, so a plain `go build` has it.
package seccomp

import (
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data. Both supported architectures are
// little-endian, so an argument's low half comes first. The kernel reads no
// more than that half of the arguments tested here.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

const (
	allow        = unix.SECCOMP_RET_ALLOW
	notPermitted = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	// notImplemented makes a C library fall back to an older call.
	notImplemented = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	noSuchFamily   = unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT)

	// firstModern is pidfd_send_signal. From there on, programs expect that a call may be missing.
	firstModern = unix.SYS_PIDFD_SEND_SIGNAL

	newNamespaces = unix.CLONE_NEWNS | unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
)

// Install puts every thread of the process, and all its descendants, under the filter. It also allows the extra calls.
func Install(extra ...uint32) error { return install(program(extra...)) }

// InstallBelowGate is Install, except that a request for a user namespace is left to a later filter with a listener, so that
// its refusal can be explained. With no such filter it fails with ENOSYS. user.max_user_namespaces = 0 refuses it once more.
func InstallBelowGate() error { return install(programWith(unix.SECCOMP_RET_USER_NOTIF)) }

func install(program []bpf.Instruction) error {
	raw, err := bpf.Assemble(program)
	if err != nil {
		return err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		filter[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	fprog := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	thread, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&fprog)))
	if errno != 0 {
		return errno
	}
	if thread != 0 {
		return fmt.Errorf("thread %d could not take the filter", thread)
	}
	return nil
}

func program(extra ...uint32) []bpf.Instruction { return programWith(notPermitted, extra...) }

func programWith(userNamespace uint32, extra ...uint32) []bpf.Instruction {
	// Another architecture (i386 on amd64) numbers its calls differently.
	p := []bpf.Instruction{
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: nativeArch, SkipTrue: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_KILL_PROCESS},
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
	}

	// vsock reaches a hypervisor whatever the network namespace, and rare families are a common way into the kernel.
	families := []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	// Plain Linux, 32-bit uname, no address randomisation (debuggers), and the query.
	personalities := []uint32{0, 0x8, 0x40000, 0x40008, 0xffffffff}
	p = slices.Concat(p,
		// Both type into a terminal that someone else is reading (CVE-2017-5226, CVE-2023-28100).
		byArgument(unix.SYS_IOCTL, 1, []uint32{unix.TIOCSTI, unix.TIOCLINUX}, notPermitted, allow),
		byNamespaces(unix.SYS_CLONE, newNamespaces, userNamespace),
		byNamespaces(unix.SYS_UNSHARE, newNamespaces|unix.CLONE_NEWTIME, userNamespace),
		byArgument(unix.SYS_SOCKET, 0, families, allow, noSuchFamily),
		byArgument(unix.SYS_SOCKETPAIR, 0, families, allow, noSuchFamily),
		byArgument(unix.SYS_PERSONALITY, 0, personalities, allow, notPermitted),
	)

	numbers := slices.Concat(allowed[:], allowedOnArch[:], extra)
	slices.Sort(numbers)
	for len(numbers) > 0 {
		run := 1
		for run < len(numbers) && numbers[run] == numbers[run-1]+1 {
			run++
		}
		p = append(p,
			bpf.JumpIf{Cond: bpf.JumpLessThan, Val: numbers[0], SkipTrue: 2},
			bpf.JumpIf{Cond: bpf.JumpGreaterThan, Val: numbers[run-1], SkipTrue: 1},
			bpf.RetConstant{Val: allow},
		)
		numbers = numbers[run:]
	}
	return append(p,
		bpf.JumpIf{Cond: bpf.JumpLessThan, Val: firstModern, SkipTrue: 1},
		bpf.RetConstant{Val: notImplemented},
		bpf.RetConstant{Val: notPermitted},
	)
}

// byNamespaces refuses a call whose first argument has any of the flags.
func byNamespaces(number, flags, userNamespace uint32) []bpf.Instruction {
	return []bpf.Instruction{
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: number, SkipTrue: 6},
		bpf.LoadAbsolute{Off: argsOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: unix.CLONE_NEWUSER, SkipTrue: 3},
		bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: flags, SkipTrue: 1},
		bpf.RetConstant{Val: allow},
		bpf.RetConstant{Val: notPermitted},
		bpf.RetConstant{Val: userNamespace},
	}
}

// byArgument decides one call by whether an argument is one of the values.
func byArgument(number, argument uint32, values []uint32, match, otherwise uint32) []bpf.Instruction {
	p := []bpf.Instruction{
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: number, SkipTrue: uint8(len(values) + 3)},
		bpf.LoadAbsolute{Off: argsOffset + 8*argument, Size: 4},
	}
	for i, value := range values {
		p = append(p, bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipTrue: uint8(len(values) - i)})
	}
	return append(p, bpf.RetConstant{Val: otherwise}, bpf.RetConstant{Val: match})
}
