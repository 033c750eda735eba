package seccomp

import (
	"encoding/binary"
	"slices"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// interpreted runs a program in x/net's interpreter, so no call is really made.
func interpreted(t *testing.T, program []bpf.Instruction) func(arch, number, argument uint32) uint32 {
	vm, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	return func(arch, number, argument uint32) uint32 {
		data := make([]byte, 64) // the interpreter reads network order
		binary.BigEndian.PutUint32(data[numberOffset:], number)
		binary.BigEndian.PutUint32(data[archOffset:], arch)
		binary.BigEndian.PutUint32(data[argsOffset:], argument)
		result, err := vm.Run(data)
		if err != nil {
			t.Fatal(err)
		}
		return uint32(result)
	}
}

func TestBelowTheGateOnlyARequestForAUserNamespaceIsPassedOn(t *testing.T) {
	alone, below := interpreted(t, program()), interpreted(t, programWith(unix.SECCOMP_RET_USER_NOTIF))
	for number := range uint32(1024) {
		for bit := range 32 {
			want := alone(nativeArch, number, 1<<bit)
			if (number == unix.SYS_CLONE || number == unix.SYS_UNSHARE) && 1<<bit == unix.CLONE_NEWUSER {
				want = unix.SECCOMP_RET_USER_NOTIF
			}
			if got := below(nativeArch, number, 1<<bit); got != want {
				t.Errorf("call %d with bit %d gets %#x, want %#x", number, bit, got, want)
			}
		}
	}
}

func TestFilter(t *testing.T) {
	verdict := interpreted(t, program())
	listed := slices.Concat(allowed[:], allowedOnArch[:], []uint32{unix.SYS_IOCTL, unix.SYS_CLONE, unix.SYS_UNSHARE, unix.SYS_PERSONALITY})
	for number := range uint32(1024) {
		if got := verdict(nativeArch, number, 0); (got == allow) != slices.Contains(listed, number) {
			t.Errorf("call %d gets %#x", number, got)
		}
		const x32 = 0x40000000
		if verdict(nativeArch, number|x32, 0) == allow || verdict(unix.AUDIT_ARCH_I386, number, 0) != unix.SECCOMP_RET_KILL_PROCESS {
			t.Errorf("call %d passes under another ABI", number)
		}
	}
	for _, c := range []struct{ number, argument, want uint32 }{
		{unix.SYS_CLONE, unix.CLONE_VM | unix.CLONE_THREAD, allow},
		{unix.SYS_CLONE, unix.CLONE_VM | unix.CLONE_NEWUSER, notPermitted},
		{unix.SYS_SOCKET, unix.AF_UNIX, allow},
		{unix.SYS_SOCKET, unix.AF_NETLINK, allow},
		{unix.SYS_SOCKET, unix.AF_ALG, noSuchFamily},
		{unix.SYS_REBOOT, 0, notPermitted},
		{unix.SYS_INIT_MODULE, 0, notPermitted},
		{unix.SYS_OPEN_BY_HANDLE_AT, 0, notPermitted},
		{unix.SYS_FSMOUNT, 0, notImplemented},
	} {
		if got := verdict(nativeArch, c.number, c.argument); got != c.want {
			t.Errorf("call %d with %#x gets %#x, want %#x", c.number, c.argument, got, c.want)
		}
	}
}
