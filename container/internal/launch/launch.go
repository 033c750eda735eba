// Package launch is the first step of every session: berth itself, started as
// the workspace's user, enters the session's directory, installs the gate's
// seccomp filter and becomes the shell.
//
// That step is C that runs before the Go runtime, which would take five times
// as long to start. The guest cannot take it between fork and exec, since Go
// runs no code of ours there.
package launch

// #include "launch.h"
import "C"

import (
	"encoding/binary"
	"syscall"
)

// The kinds of launch, besides the name of a builtin.
const (
	Login   = C.LAUNCH_LOGIN
	Command = C.LAUNCH_COMMAND
)

// Plan says what to launch.
type Plan struct {
	Kind  string
	Gated bool
	// Each that is not empty must resolve within the one before. Root is made if it is missing.
	Root, Subroot, Dir string
	Text               string
	// Programs are tried in order.
	Programs []string
}

// Args are the arguments with which to start berth. It reports on descriptor 3.
func (p Plan) Args() []string {
	gated := ""
	if p.Gated {
		gated = "gated"
	}
	return append([]string{C.LAUNCH_NAME, p.Kind, gated, p.Root, p.Subroot, p.Dir, p.Text}, p.Programs...)
}

// UnderWay reports whether a process with these arguments is a launch that has not become its program yet.
func UnderWay(args []string) bool { return len(args) > 0 && args[0] == C.LAUNCH_NAME }

// The steps at which a launch reports.
const (
	// Ready comes with the gate's listener, if one was asked for.
	Ready   = C.STEP_READY
	Root    = C.STEP_ROOT
	Subroot = C.STEP_SUBROOT
	Dir     = C.STEP_DIR
	Gate    = C.STEP_GATE
)

// ReportSize is the length of the one message that a launch sends.
const ReportSize = C.sizeof_struct_report

// ParseReport returns the step that was reached, and why it failed: 0 for a directory that leads out of the one before.
func ParseReport(report [ReportSize]byte) (step int, cause syscall.Errno) {
	return int(binary.NativeEndian.Uint32(report[:])), syscall.Errno(binary.NativeEndian.Uint32(report[4:]))
}

// Restarts reports whether the kernel tries an exec again that a signal interrupts on its way to the gate.
func Restarts() bool { return C.launch_restarts() != 0 }
