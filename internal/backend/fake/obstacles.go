package fake

import (
	"context"
	"sync"
)

// Step is a call that a test can count, stall or fail.
type Step string

// Check and Pull belong to the workspace "". Launch is the start of a process, and Look a look at the files that nobody asked for.
const (
	Check        Step = "check"
	Pull         Step = "pull"
	Create       Step = "create"
	Delete       Step = "delete"
	Purge        Step = "purge"
	Start        Step = "start"
	Stop         Step = "stop"
	Adopt        Step = "adopt"
	SetNetwork   Step = "set network"
	Install      Step = "install"
	Launch       Step = "launch"
	HandOver     Step = "hand over"
	UpdateNote   Step = "update note"
	ResumeOutput Step = "resume output"
	Kill         Step = "kill"
	Dial         Step = "dial"
	Look         Step = "look"
)

type target struct {
	step      Step
	workspace string
}

type obstacle func(context.Context) error

// Stall makes a step wait until resume is called, or until its context ends if it has one. resume is safe twice.
func (b *Backend) Stall(step Step, workspace string) (resume func()) {
	resumed := make(chan struct{})
	lift := b.obstruct(target{step, workspace}, func(ctx context.Context) error {
		select {
		case <-resumed:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return sync.OnceFunc(func() {
		lift()
		close(resumed)
	})
}

// Fail makes a step fail until mend is called.
func (b *Backend) Fail(step Step, workspace string, err error) (mend func()) {
	return b.obstruct(target{step, workspace}, func(context.Context) error { return err })
}

// Calls counts how often a step has begun.
func (b *Backend) Calls(step Step, workspace string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.calls[target{step, workspace}]
}

func (b *Backend) obstruct(at target, with obstacle) (lift func()) {
	b.locked(func() { b.obstacles[at] = with })
	return func() { b.locked(func() { delete(b.obstacles, at) }) }
}

// pass begins each step.
func (b *Backend) pass(ctx context.Context, step Step, workspace string) error {
	var met obstacle
	b.locked(func() {
		at := target{step, workspace}
		b.calls[at]++
		met = b.obstacles[at]
	})
	if met == nil {
		return nil
	}
	return met(ctx)
}
