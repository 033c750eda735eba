package intercept

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"strings"
)

// answer passes the host's response on, with every value masked.
func (c *connection) answer(w http.ResponseWriter, response *http.Response) error {
	body, err := unpack(response)
	if err != nil {
		return fail(http.StatusBadGateway, "%s answered in an encoding that berth cannot search for credentials; it reads gzip, deflate and zstd", c.authority)
	}
	defer body.Close()
	dropHopByHop(response.Header)
	delete(response.Header, "Alt-Svc") // which would send the client past the proxy
	h := w.Header()
	h["Content-Type"], h["Date"] = nil, nil // or Go would make them up
	c.copyHeaders(h, "", response.Header)
	w.WriteHeader(response.StatusCode)
	control := http.NewResponseController(w)
	if response.ContentLength < 0 { // the first event may be long in coming
		_ = control.Flush()
	}
	err = copyMasked(flushing{w, control}, body, c.broker.Mask)
	c.copyHeaders(h, http.TrailerPrefix, response.Trailer)
	return err
}

// unpack returns a response's body without compression, and makes its headers say so.
func unpack(response *http.Response) (io.ReadCloser, error) {
	h := response.Header
	if response.ContentLength == 0 || response.Request.Method == http.MethodHead {
		return io.NopCloser(response.Body), nil
	}
	encoding := h["Content-Encoding"]
	body, err := decode(response.Body, encoding)
	if errors.Is(err, io.EOF) { // no body after all
		body, err = http.NoBody, nil
	}
	if err != nil {
		return nil, err
	}
	changed := len(layers(encoding)) > 0
	delete(h, "Content-Encoding")
	for _, name := range messageEncodings {
		if len(layers(h[name])) > 0 {
			body, changed = &decoded{&messages{body: bufio.NewReader(body), encoding: h[name]}, []io.Closer{body}}, true
			delete(h, name)
		}
	}
	if changed {
		delete(h, "Content-Length")
	}
	return body, nil
}

// copyHeaders masks each value, and leaves out a header whose name has a value in it.
func (c *connection) copyHeaders(to http.Header, prefix string, from http.Header) {
	mask := c.broker.Mask()
	for name, values := range from {
		if lower := strings.ToLower(name); mask.String(lower) != lower {
			continue
		}
		for i, value := range values {
			values[i] = mask.String(value)
		}
		to[prefix+name] = values
	}
}

// flushing sends each write on at once.
type flushing struct {
	io.Writer
	control *http.ResponseController
}

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.Writer.Write(p)
	if err == nil {
		err = f.control.Flush()
	}
	return n, err
}
