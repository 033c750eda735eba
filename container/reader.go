package container

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/execnotify"
	"github.com/berth-ssh/berth/container/internal/launch"
)

// launchPatience bounds the wait for a terminal's first process to become its shell.
const launchPatience = 2 * time.Second

// Reader returns an ID that stays the same for as long as the same programs would get what is typed into the terminal.
//
// The job alone would not do: a script's programs all share its process group. Where some are seen to wait in a
// read of the terminal, only they count, so that the others may come and go.
func (p *Process) Reader() string {
	leader := p.leader()
	for began := time.Now(); launch.UnderWay(execnotify.Process{ID: leader}.Args()) && time.Since(began) < launchPatience; {
		time.Sleep(5 * time.Millisecond)
	}
	job, sum := p.terminalID(unix.TIOCGPGRP), sha256.New()
	if job == leader { // a shell's `read` mostly differs from its line editor in this
		_, canonical, _ := p.Modes()
		fmt.Fprintln(sum, canonical)
	}
	var able, waiting []string
	for _, id := range slices.Sorted(slices.Values(p.group.Members())) {
		if group, _ := unix.Getpgid(id); group != job {
			continue
		}
		if process, err := execnotify.ReadProcess(id); err == nil && process.Ended == nil && process.ReadsTerminal() {
			name := fmt.Sprint(id, process.Started, execnotify.File(id))
			able = append(able, name)
			if process.WaitsOnTerminal() {
				waiting = append(waiting, name)
			}
		}
	}
	if waiting == nil {
		waiting = able
	}
	for _, name := range waiting {
		fmt.Fprintln(sum, name)
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}
