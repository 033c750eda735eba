package container

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/execnotify"
)

// maxLineage bounds a walk up the tree of processes.
const maxLineage = 64

// Starter is a running program that had a part in an Exec.
type Starter struct {
	// ID is what Caller returns for its own execs.
	ID   string
	Args []string
	// Leader is set for a terminal's first process, and Marked for one that Mark was called for.
	Leader, Marked bool
	// File is where its program really is.
	File string
}

// Starters yields the program that makes the exec, then the one that started that, and
// so on. A fork, such as a subshell, counts as the program that it is a copy of.
func (e *Exec) Starters() iter.Seq[Starter] {
	return func(yield func(Starter) bool) {
		marks, _ := e.marks()
		leader := e.process.leader()
		process, err := e.call.Caller()
		for step := 0; step < maxLineage && err == nil; step++ {
			if !process.Forked {
				args := process.Args()
				marked := bearsOwn(marks, process.ID)
				if slices.Equal(args, guestArgs()) || !yield(Starter{opaqueID(process), args, process.ID == leader, marked, execnotify.File(process.ID)}) {
					return
				}
			}
			process, err = execnotify.ReadProcess(process.Parent)
		}
	}
}

// Caller returns an ID that is equal for the execs of one process, and only for those.
func (e *Exec) Caller() (string, error) {
	process, err := e.call.Caller()
	return opaqueID(process), err
}

func opaqueID(process execnotify.Process) string {
	sum := sha256.Sum256(fmt.Append(nil, process.ID, process.Started))
	return hex.EncodeToString(sum[:12])
}

// Marks returns the labels on the process, oldest first.
func (e *Exec) Marks() (labels []string, err error) {
	marks, err := e.marks()
	for _, mark := range marks {
		label, _ := hex.DecodeString(mark[strings.LastIndexByte(mark, '-')+1:])
		labels = append(labels, string(label))
	}
	return labels, err
}

func (e *Exec) marks() ([]string, error) {
	if !e.process.marked.Load() {
		return nil, nil
	}
	return e.process.group.Marks(e.call.Thread())
}

// Mark puts a label of up to 100 bytes on the process and on all that descend from it
// from now on, however they detach and under whichever daemon.
func (e *Exec) Mark(label string) error {
	e.process.marked.Store(true)
	marks, err := e.marks()
	caller, callerErr := e.call.Caller()
	if err = errors.Join(err, callerErr); err != nil {
		return err
	}
	if !e.call.Waiting() {
		return unix.ESRCH
	}
	// Under the lock, so that collect does not prune the new group before the process is in it.
	e.process.container.mu.Lock()
	defer e.process.container.mu.Unlock()
	return e.process.group.Mark(caller.ID, append(marks, markPrefix(caller.ID)+hex.EncodeToString([]byte(label))))
}

func markPrefix(process int) string { return fmt.Sprintf("mark-%d-", process) }

// bearsOwn reports whether one of a process's marks was put on itself, and not on an ancestor.
func bearsOwn(marks []string, process int) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(mark, markPrefix(process)) })
}
