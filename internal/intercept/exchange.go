package intercept

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"
)

// failure is berth's own answer to a request.
type failure struct {
	status  int
	message string
}

func (f *failure) Error() string { return f.message }

func fail(status int, format string, args ...any) error {
	return &failure{status, fmt.Sprintf(format, args...)}
}

// exchange answers one request.
func (c *connection) exchange(w http.ResponseWriter, r *http.Request) {
	ctx, cut := context.WithCancel(r.Context())
	defer cut()
	out, finish := c.outbound(ctx, w, r)
	defer finish()
	err := c.forward(w, out, cut)
	if f, ok := errors.AsType[*failure](err); ok {
		clear(w.Header())
		http.Error(w, "berth: "+f.message, f.status)
	} else if err != nil {
		panic(http.ErrAbortHandler) // so that a part of an answer does not look whole
	}
}

// forward returns a *failure only if it has written nothing.
func (c *connection) forward(w http.ResponseWriter, out *http.Request, cut func()) error {
	defer c.requests.Add(-1)
	if c.requests.Add(1) > maxRequests {
		return fail(http.StatusTooManyRequests, "this workspace already has %d requests under way to the hosts of its credentials; send fewer at once", maxRequests)
	}
	end, err := c.authorize(out, cut)
	defer end()
	if err != nil {
		return err
	}
	c.broker.Expect(out.Context(), c.Host, c.Port)
	response, err := c.upstream.RoundTrip(out)
	if cause, ok := errors.AsType[unreachable](err); ok {
		return fail(http.StatusBadGateway, "no connection to %s: %v", c.authority, cause)
	}
	if err != nil { // whose text can quote the host's answer
		return fail(http.StatusBadGateway, "%s closed the connection, or its answer was not HTTP; try again", c.authority)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusSwitchingProtocols {
		return c.upgrade(w, out, response)
	}
	return c.answer(w, response)
}

// isFor reports whether a request's Host is the one that the client connected to.
func (c *connection) isFor(r *http.Request) bool {
	host, port, err := net.SplitHostPort(r.Host)
	if err != nil {
		return c.isHost(strings.Trim(r.Host, "[]"))
	}
	return c.isHost(host) && port == strconv.Itoa(int(c.Port))
}

// rerouting are the headers with which a client could have the request served by another host or path than was judged.
var rerouting = []string{
	"Forwarded", "X-Forwarded-Host", "X-Forwarded-Prefix", "X-Forwarded-Uri", "X-Host", "X-Original-Host", "X-Original-Url", "X-Original-Uri", "X-Rewrite-Url",
}

// outbound returns the request for the host, still with its placeholders. Call finish before the handler returns.
func (c *connection) outbound(ctx context.Context, w http.ResponseWriter, r *http.Request) (out *http.Request, finish func()) {
	out = r.WithContext(ctx)
	out.RequestURI, out.Close, out.Header = "", false, r.Header.Clone()
	out.URL = &url.URL{Scheme: "https", Host: c.authority, Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: r.URL.RawQuery, ForceQuery: r.URL.ForceQuery}
	h := out.Header
	dropHopByHop(h)
	for _, name := range append(rerouting, "Expect", "Sec-Websocket-Extensions") {
		h.Del(name)
	}
	if httpguts.HeaderValuesContainsToken(r.Header["Te"], "trailers") {
		h.Set("Te", "trailers")
	}
	// Any other upgrade would take the requests after it past the rules.
	if r.ProtoMajor == 1 && httpguts.HeaderValuesContainsToken(r.Header["Upgrade"], "websocket") {
		h.Set("Connection", "Upgrade")
		h.Set("Upgrade", "websocket")
	}
	if h.Get("User-Agent") == "" {
		h.Set("User-Agent", "") // or Go would send its own
	}
	limitEncodings(h)
	if r.ContentLength == 0 {
		out.Body = nil
		return out, func() {}
	}
	body, control := &upload{reader: r.Body}, http.NewResponseController(w)
	out.Body = body
	if r.ProtoMajor > 1 {
		return out, func() {}
	}
	_ = control.EnableFullDuplex()
	return out, func() {
		if !body.whole.Load() { // the client may be waiting for the answer before it sends more
			_ = control.Flush()
			_ = control.SetReadDeadline(time.Now().Add(time.Second))
			r.Body.Close()
		}
	}
}

// upload is a request's body. The server closes it, so that the transport's Close does not wait for the client.
type upload struct {
	reader io.Reader
	whole  atomic.Bool
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.reader.Read(p)
	u.whole.Store(errors.Is(err, io.EOF))
	return n, err
}

func (u *upload) Close() error { return nil }

// dropHopByHop removes what is about one connection only (RFC 9110, section 7.6.1).
func dropHopByHop(h http.Header) {
	for _, list := range h["Connection"] {
		for name := range strings.SplitSeq(list, ",") {
			h.Del(strings.TrimSpace(name))
		}
	}
	for _, name := range []string{"Connection", "Keep-Alive", "Proxy-Authorization", "Proxy-Connection", "Te", "Transfer-Encoding", "Upgrade", "Http2-Settings"} {
		delete(h, name)
	}
}
