package approval

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	notifyTimeout = 30 * time.Second
	// maxNotifying bounds the programs that run at once. A request beyond that is only logged.
	maxNotifying = 64
)

// Notifier runs the operator's program for each new request. Nothing waits for it.
type Notifier struct {
	log     *slog.Logger
	ctx     context.Context
	cancel  context.CancelFunc
	places  chan struct{}
	running sync.WaitGroup
}

// NewNotifier returns one that logs its failures.
func NewNotifier(log *slog.Logger) *Notifier {
	n := &Notifier{log: log, places: make(chan struct{}, maxNotifying)}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	return n
}

// Notify starts program with the request on its standard input. Its output is dropped: it may quote the command.
func (n *Notifier) Notify(program []string, r Request) {
	if len(program) == 0 {
		return
	}
	select {
	case n.places <- struct{}{}:
	default:
		n.log.Warn("agents.notify was not run: too many earlier runs have not ended", "request", r.ID)
		return
	}
	n.running.Go(func() {
		defer func() { <-n.places }()
		ctx, cancel := context.WithTimeout(n.ctx, notifyTimeout)
		defer cancel()
		var input bytes.Buffer
		encoder := json.NewEncoder(&input)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(r) // strings and times, into memory
		cmd := exec.CommandContext(ctx, program[0], program[1:]...)
		cmd.Stdin, cmd.WaitDelay, cmd.SysProcAttr = &input, time.Second, &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		if err := cmd.Run(); err != nil && n.ctx.Err() == nil {
			n.log.Warn("agents.notify failed", "request", r.ID, "error", err, "timed_out", ctx.Err() != nil)
		}
	})
}

// Close kills the programs that still run.
func (n *Notifier) Close() {
	n.cancel()
	n.running.Wait()
}
