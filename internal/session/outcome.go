package session

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/backend"
)

// berth's own exit codes.
const (
	ExitTimeout = 124
	ExitFailed  = 125 // berth could not run it, or had to end it
	ExitRefused = 126
	// ExitInterrupted is what a shell gives for Ctrl-C.
	ExitInterrupted = 130
)

// Why a session, connection or workspace ended. The same word is audited and listed.
const (
	Exited           = "exited"
	Closed           = "closed"
	Disconnected     = "disconnected"
	Timeout          = "timeout"
	Idle             = "idle"
	Lifetime         = "lifetime"
	WorkspaceStopped = "workspace-stopped"
	OutOfMemory      = "out-of-memory"
	ProcessLimit     = "process-limit"
	Revoked          = "revoked"
	Lost             = "lost"
	StartFailed      = "start-failed"
	// Refused is for what never started, because a policy or a person said no.
	Refused = "refused"
)

// Cause is a reason to end something, with the sentence that its user gets.
type Cause struct {
	Reason string `json:"reason"`
	// By is who ordered it.
	By      string `json:"by,omitempty"`
	Message string `json:"message,omitempty"`
}

func (c *Cause) Error() string { return c.Message }

// ContainerLost is the cause when a workspace's container ends unasked. loss is what the backend knows of why, if anything.
func ContainerLost(workspace string, loss error) *Cause {
	if limit, ok := errors.AsType[*backend.LimitError](loss); ok {
		return &Cause{Reason: OutOfMemory, Message: fmt.Sprintf(
			"killed: %s ran out of memory at %v, and all of it was stopped; its files are kept, so connect again, and %s", workspace, limit, Remedy(limit))}
	}
	if lost, ok := errors.AsType[*backend.LostError](loss); ok {
		return &Cause{Reason: Lost, Message: fmt.Sprintf("%s has stopped, because %v; its files are kept, so connect again to go on", workspace, lost)}
	}
	return &Cause{Reason: Lost, Message: fmt.Sprintf("the container of %s ended unexpectedly; connect again to restart it", workspace)}
}

// Outcome is how a session ended. At most one of Exit and Signal is set, and neither when berth ended it.
type Outcome struct {
	Cause
	Exit *int `json:"exit,omitempty"`
	// Signal is a name without SIG.
	Signal     string `json:"signal,omitempty"`
	CoreDumped bool   `json:"-"`
}

// Exiting is the outcome of a request that berth answered itself.
func Exiting(code int, message string) Outcome {
	return Outcome{Cause: Cause{Message: message}, Exit: &code}
}

// Code is the exit code that stands for the outcome, as a shell would give it.
func (o Outcome) Code() int {
	switch {
	case o.Exit != nil:
		return *o.Exit
	case o.Signal != "":
		signal, err := SignalNumber(o.Signal)
		if err != nil { // a real-time signal, which has only its number
			_, _ = fmt.Sscan(o.Signal, &signal)
		}
		return 128 + int(signal)
	case o.Reason == Timeout:
		return ExitTimeout
	}
	return ExitFailed
}

// Summary is the reason with the exit code or signal.
func (o Outcome) Summary() string {
	switch {
	case o.Exit != nil:
		return fmt.Sprintf("%s with %d", o.Reason, *o.Exit)
	case o.Signal != "":
		return fmt.Sprintf("%s on SIG%s", o.Reason, o.Signal)
	}
	return o.Reason
}

// SignalNumber takes a name with or without SIG, in any letter case, or a number.
func SignalNumber(name string) (syscall.Signal, error) {
	if n, err := strconv.Atoi(name); err == nil && unix.SignalName(syscall.Signal(n)) != "" {
		return syscall.Signal(n), nil
	}
	if signal := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(name), "SIG")); signal != 0 {
		return signal, nil
	}
	return 0, fmt.Errorf("%.20q is not a signal; use one such as INT, TERM or KILL", name)
}

// OutcomeOf words the end of a process.
func OutcomeOf(exit backend.Exit, workspace string) Outcome {
	o := Outcome{Cause: Cause{Reason: Exited}, Exit: &exit.Code}
	if exit.Signal != 0 {
		o.Exit, o.Signal, o.CoreDumped = nil, signalName(exit.Signal), exit.CoreDumped
	}
	switch {
	case exit.Limit == nil:
	case !exit.KilledByLimit:
		o.Message = fmt.Sprintf("%s reached %v while this ran; %s", workspace, exit.Limit, Remedy(exit.Limit))
	case exit.Limit.Name == "memory":
		o.Reason = OutOfMemory
		o.Message = fmt.Sprintf("killed: %s ran out of memory at %v; %s", workspace, exit.Limit, Remedy(exit.Limit))
	default:
		return Outcome{Cause: Cause{Reason: ProcessLimit, Message: fmt.Sprintf(
			"killed: this session's processes used up %v in %s; %s", exit.Limit, workspace, Remedy(exit.Limit))}}
	}
	return o
}

// Remedy says what to do about a limit.
func Remedy(limit *backend.LimitError) string {
	switch limit.Name {
	case "memory":
		return "use less (files in /tmp count), or have an operator raise `memory`"
	case "pids":
		return "run fewer processes and threads, or have an operator raise `pids`"
	}
	return "close some with `berth close ID`"
}

func signalName(signal syscall.Signal) string {
	if name := unix.SignalName(signal); name != "" {
		return strings.TrimPrefix(name, "SIG")
	}
	return fmt.Sprint(int(signal))
}
