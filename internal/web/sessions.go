package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

func (c *call) sessions() ([]registry.Status, error) {
	name, all := c.workspaceNamed(c.text("workspace")), c.flag("all")
	if c.bad != nil {
		return nil, c.bad
	}
	return list(c.caller.Sessions(name, all))
}

// on does something with the session that the path names.
func on[Result any](c *call, do func(*workspace.Handle) (Result, error)) (result Result, err error) {
	h, err := c.session()
	if err != nil {
		return result, err
	}
	return do(h)
}

func (c *call) sessionStatus() (registry.Status, error) {
	return on(c, func(h *workspace.Handle) (registry.Status, error) { return h.Status(), nil })
}

func (c *call) closeSession(none) (none, error) {
	return on(c, func(h *workspace.Handle) (none, error) { return none{}, h.Close() })
}

func (c *call) read() (session.Reading, error) {
	query := session.Query{Since: c.number("since"), Limit: int(c.number("limit")), Plain: c.flag("plain")}
	return on(c, func(h *workspace.Handle) (session.Reading, error) { return h.Read(query) })
}

// wholeLog sends all the output that is kept by now, as a file of plain text.
func (c *call) wholeLog() (none, error) {
	return on(c, func(h *workspace.Handle) (none, error) {
		end := h.Status().Printed
		r, err := h.Read(session.Query{Plain: true})
		if err != nil {
			return none{}, err
		}
		c.status = 0
		c.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		c.w.Header().Set("Content-Disposition", `attachment; filename="`+h.ID+`.log"`)
		for err == nil {
			if r.Skipped > 0 {
				r.Text = fmt.Sprintf("berth: %d bytes of output are no longer kept\n", r.Skipped) + r.Text
			}
			if _, gone := io.WriteString(transfer{c}, r.Text); gone != nil || !r.More || r.Next >= end {
				return none{}, nil
			}
			r, err = h.Read(session.Query{Since: r.Next, Plain: true})
		}
		panic(http.ErrAbortHandler) // the only way to keep the client from taking a part for the whole
	})
}

func (c *call) screen() (session.Reading, error) { return on(c, (*workspace.Handle).Screen) }

// wait answers at its timeout too, with a session that is still running and no text.
func (c *call) wait() (workspace.Result, error) {
	wait := workspace.Wait{Since: c.number("since"), Deadline: workspace.After(c.duration("timeout", c.text("timeout")))}
	if c.r.URL.Query().Has("for") {
		wait.For = new(c.text("for"))
	}
	return on(c, func(h *workspace.Handle) (workspace.Result, error) { return h.Await(c.ctx, wait) })
}

type keys struct {
	Text string `json:"text"`
	// Data is for bytes that are not UTF-8.
	Data []byte `json:"data"`
}

func (c *call) write(body keys) (none, error) {
	if (body.Text == "") == (len(body.Data) == 0) {
		return none{}, invalid("give either text, or data in base64")
	}
	return on(c, func(h *workspace.Handle) (none, error) {
		return none{}, h.Write(c.ctx, append(body.Data, body.Text...))
	})
}

type size struct {
	Rows uint16 `json:"rows"`
	Cols uint16 `json:"cols"`
}

func (s size) forTerminal() backend.Size { return backend.Size{Rows: s.Rows, Cols: s.Cols} }

func (c *call) resize(body size) (none, error) {
	if body.Rows == 0 || body.Cols == 0 {
		return none{}, invalid("give rows and cols, each from 1 to 65535")
	}
	return on(c, func(h *workspace.Handle) (none, error) { return none{}, h.Resize(body.forTerminal()) })
}

type signal struct {
	Signal string `json:"signal"`
}

func (c *call) signal(body signal) (none, error) {
	if _, err := session.SignalNumber(body.Signal); err != nil {
		return none{}, invalid("%v", err)
	}
	return on(c, func(h *workspace.Handle) (none, error) { return none{}, h.Signal(body.Signal) })
}

// cause prefers the reason why ctx ended, which is what the client needs to hear.
func cause(ctx context.Context, err error) error {
	if why, ok := errors.AsType[*session.Cause](context.Cause(ctx)); ok && err != nil {
		return why
	}
	return err
}
