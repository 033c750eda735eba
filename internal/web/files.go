package web

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/berth-ssh/berth/internal/filetool"
	"github.com/berth-ssh/berth/internal/workspace"
)

var fileStatus = map[string]int{
	filetool.NotFound: http.StatusNotFound, filetool.Refused: http.StatusForbidden, filetool.Invalid: http.StatusBadRequest,
}

func (c *call) file(op string, request workspace.FileRequest) (filetool.Answer, error) {
	request.Op, request.Path = op, c.text("path")
	if request.Path == "" {
		return filetool.Answer{}, invalid("say which file, with ?path=")
	}
	caller, err := c.inWorkspace()
	if err != nil {
		return filetool.Answer{}, err
	}
	answer, err := caller.File(c.ctx, request)
	return answer, cause(c.ctx, err)
}

// getFile sends no length, since redaction may change it.
func (c *call) getFile() (none, error) {
	_, err := c.file(filetool.Get, workspace.FileRequest{Take: func(content io.Reader) error {
		c.status = 0
		c.w.Header().Set("Content-Type", "application/octet-stream")
		c.w.Header().Set("Content-Disposition", "attachment")
		_, err := io.Copy(transfer{c}, content)
		return err
	}})
	if err != nil && c.status == 0 {
		panic(http.ErrAbortHandler) // the only way to keep the client from taking a part for the whole
	}
	return none{}, err
}

type stored struct {
	Size    int64 `json:"size"`
	Created bool  `json:"created"`
}

func (c *call) putFile() (stored, error) {
	if c.r.Header.Get("Content-Range") != "" { // RFC 9110, section 14.5
		return stored{}, invalid("a PUT replaces the whole file; leave out Content-Range")
	}
	answer, err := c.file(filetool.Put, workspace.FileRequest{Content: transfer{c}})
	return stored{answer.Size, answer.Created}, err
}

// transfer is the bodies of a request and its answer, with a deadline for each piece and none for the whole.
type transfer struct{ *call }

func (t transfer) Write(p []byte) (int, error) {
	allowWrites(t.w, writePatience)
	return t.w.Write(p)
}

func (t transfer) Read(p []byte) (int, error) {
	control := http.NewResponseController(t.w)
	_ = control.SetReadDeadline(time.Now().Add(readPatience)) // fails only once the connection has gone
	n, err := t.r.Body.Read(p)
	switch {
	case errors.Is(err, io.EOF):
		_ = control.SetReadDeadline(time.Time{})
	case err != nil:
		err = invalid("the body did not arrive whole, so the file is as it was; send it again")
	}
	return n, err
}
