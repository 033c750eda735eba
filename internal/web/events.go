package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

// output streams a session's output as Server-Sent Events. The ID of each is the sequence
// number to go on from, which a client sends back as Last-Event-ID.
func (c *call) output() (none, error) {
	query := session.Query{Since: c.number("since"), Plain: c.flag("plain")}
	attach := c.flag("attach")
	if last := c.r.Header.Get("Last-Event-ID"); last != "" {
		query.Since = parameter(c, "Last-Event-ID", last, parseInt)
	}
	return on(c, func(h *workspace.Handle) (none, error) {
		// What is wrong with the request must come out while there is still a status to give.
		if _, err := h.Read(session.Query{Since: query.Since, Limit: 1}); err != nil {
			return none{}, err
		}
		if attach {
			leave, err := h.CountAttached()
			if err != nil {
				return none{}, err
			}
			defer leave()
		}
		c.status = 0
		c.w.Header().Set("Content-Type", "text/event-stream")
		c.w.Header().Set("X-Accel-Buffering", "no") // nginx
		if c.r.Method != http.MethodHead {
			(&events{w: c.w, ctx: c.ctx}).follow(h, query)
		}
		return none{}, nil
	})
}

// events is one stream.
type events struct {
	ctx context.Context
	mu  sync.Mutex
	w   http.ResponseWriter
}

func (e *events) follow(h *workspace.Handle, query session.Query) {
	if e.write("retry: 1000\n\n") != nil {
		return
	}
	ctx, stop := context.WithCancel(e.ctx)
	var helpers sync.WaitGroup
	helpers.Go(func() {
		<-ctx.Done()
		allowWrites(e.w, farewell) // frees a write to a client that has stopped reading
	})
	helpers.Go(func() {
		for sleep(ctx, heartbeat) {
			if e.write(":\n\n") != nil {
				stop()
			}
		}
	})
	err := h.Follow(ctx, query, func(r session.Reading) error { return e.send(fmt.Sprintf("id: %d", r.Next), r) })
	stop()
	helpers.Wait()
	if err != nil {
		_ = e.send("event: interrupted", describe(cause(e.ctx, err)))
	} else {
		_ = e.send("event: end", h.Status())
	}
}

func (e *events) send(field string, data any) error {
	line, err := json.Marshal(data)
	if err != nil {
		return err
	}
	return e.write(field + "\ndata: " + string(line) + "\n\n")
}

func (e *events) write(text string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	// Under HTTP/2 a deadline that passes ends the stream, write or no write, so it must reach beyond the next heartbeat.
	allowWrites(e.w, writePatience)
	if e.ctx.Err() != nil {
		allowWrites(e.w, farewell)
	}
	if _, err := e.w.Write([]byte(text)); err != nil {
		return err
	}
	return http.NewResponseController(e.w).Flush()
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
