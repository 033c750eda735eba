package control

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/approval"
)

// settleTime is how long keys are ignored after a request has left the screen
// unanswered: a key that was meant for it must not answer the next.
const settleTime = 500 * time.Millisecond

// watcher follows the inbox. It shows one request at a time to someone who can answer, and all of them to others.
type watcher struct {
	*invocation
	keys  <-chan []byte // nil if none can come
	shown map[string]bool
	// current is the request that a key answers, from the time ready on.
	current *approval.Request
	ready   time.Time
}

func (in *invocation) watchInbox(ctx context.Context, workspace string) error {
	w := &watcher{invocation: in, shown: map[string]bool{}}
	if !in.json {
		in.console.Say("watching the inbox; Ctrl-C ends that")
		if in.console.Terminal() != nil && in.caller.MayAnswer() == nil {
			w.keys = in.console.Keys()
		}
	}
	for {
		requests, changed, err := in.caller.Inbox().List(workspace)
		if err == nil {
			err = w.show(requests)
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case keys := <-w.keys:
			if keys == nil {
				w.keys, w.current = nil, nil
			} else if bytes.Equal(keys, []byte("q")) {
				return nil
			} else if err := w.press(ctx, keys); err != nil && ctx.Err() == nil {
				in.complain(err)
			}
		}
	}
}

func (w *watcher) show(requests []approval.Request) error {
	open := func(id string) bool {
		return slices.ContainsFunc(requests, func(r approval.Request) bool { return r.ID == id })
	}
	maps.DeleteFunc(w.shown, func(id string, _ bool) bool { return !open(id) })
	if w.current != nil && !open(w.current.ID) {
		fmt.Fprintf(w.stdout, "%s no longer waits: %v\n\n", w.current.ID, w.caller.Inbox().WhyNotOpen(w.current.ID))
		w.current, w.ready = nil, time.Now().Add(settleTime)
	}
	for _, r := range requests {
		if w.shown[r.ID] || w.current != nil {
			continue
		}
		w.shown[r.ID] = true
		if err := w.printRequest(r); err != nil {
			return err
		}
		if w.keys != nil {
			w.current = &r
			w.offer()
		}
	}
	return nil
}

func (w *watcher) offer() {
	switch {
	case w.current.Kind == approval.Input:
		fmt.Fprintln(w.stdout, "[a] answer  [n] reject  [w] reject and say why  [s] skip  [q] quit")
	case len(w.current.Shapes) > 0:
		fmt.Fprintln(w.stdout, "[y] approve  [r] approve and remember  [n] deny  [w] deny and say why  [s] skip  [q] quit")
	default:
		fmt.Fprintln(w.stdout, "[y] approve  [n] deny  [w] deny and say why  [s] skip  [q] quit")
	}
}

// press takes one key, with or without Enter. Pasted text and the sequences of other keys answer nothing.
func (w *watcher) press(ctx context.Context, keys []byte) (err error) {
	r := w.current
	if r == nil || time.Now().Before(w.ready) {
		return nil
	}
	switch key := string(bytes.ToLower(bytes.TrimSpace(keys))); {
	case key == "s":
	case key == "n" || key == "d":
		err = w.deny(r.ID, "")
	case key == "w":
		err = w.denyWithReason(ctx, r.ID)
	case r.Kind == approval.Input && key == "a":
		err = w.askAndAnswer(ctx, *r)
	case r.Kind != approval.Input && (key == "y" || key == "a" || key == "r"):
		err = w.approve(r.ID, key == "r")
	default:
		return nil
	}
	if err == nil {
		w.current = nil
		fmt.Fprintln(w.stdout)
	}
	return err
}

func (w *watcher) deny(id, reason string) error {
	err := w.caller.Inbox().Deny(id, reason)
	if err == nil {
		fmt.Fprintln(w.stdout, "denied", id)
	}
	return err
}

func (w *watcher) denyWithReason(ctx context.Context, id string) error {
	fmt.Fprint(w.stderr, "reason: ")
	reason, err := w.console.ReadLine(ctx, true)
	if err != nil {
		return err
	}
	return w.deny(id, reason)
}

// askAndAnswer reads the answer from the client's terminal.
func (in *invocation) askAndAnswer(ctx context.Context, r approval.Request) error {
	fmt.Fprintf(in.stderr, "%s asks: %s\nanswer: ", r.User, printable(r.Prompt))
	line, err := in.console.ReadLine(ctx, !r.Hidden)
	if err != nil {
		return err
	}
	return in.caller.Answer(ctx, r.ID, line)
}
