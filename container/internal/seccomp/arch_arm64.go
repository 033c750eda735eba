package seccomp

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_AARCH64

var allowedOnArch = [...]uint32{}

var modeCallsOnArch = [...]modeCall{}
