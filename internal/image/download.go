package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

// errBroken marks a failure of the link to a registry. What has arrived is then kept for the next pull.
var errBroken = errors.New("the download broke off")

// download reads one blob of a registry: first what an earlier pull has kept of it, and then
// the rest, which it keeps too. If the link breaks, it asks again for what it lacks.
type download struct {
	ctx    context.Context
	limits limits
	client *http.Client
	url    string
	size   int64
	kept   *os.File

	// at counts the bytes that were read. body is nil unless a request is under way, which end ends.
	at      int64
	body    io.ReadCloser
	end     context.CancelCauseFunc
	failure error
}

func (d *download) Read(p []byte) (n int, err error) {
	if d.failure != nil || d.at == d.size {
		return 0, cmp.Or(d.failure, io.EOF)
	}
	p = p[:min(int64(len(p)), d.size-d.at)]
	if d.body == nil {
		n, _ = d.kept.Read(p) // at its end, or damaged: the registry has the rest
	}
	if n == 0 {
		n, d.failure = d.receive(p)
	}
	d.at += int64(n)
	return n, d.failure
}

// receive tries until some bytes have come.
func (d *download) receive(p []byte) (int, error) {
	for try, pause := 1, d.limits.pause; ; try, pause = try+1, 2*pause {
		n, err := d.tryOnce(p)
		if n > 0 {
			return d.kept.Write(p[:n])
		}
		d.hangUp()
		if _, final := errors.AsType[refusal](err); final {
			return 0, err
		}
		if try == maxTries {
			return 0, fmt.Errorf("%w (%w); the next pull goes on from there", errBroken, err)
		}
		select {
		case <-time.After(pause):
		case <-d.ctx.Done():
			return 0, context.Cause(d.ctx)
		}
	}
}

// tryOnce gives up on silence, since a link that has gone often says nothing.
func (d *download) tryOnce(p []byte) (int, error) {
	if d.body == nil {
		var ctx context.Context
		ctx, d.end = context.WithCancelCause(d.ctx)
		silent := d.endOnSilence()
		err := d.request(ctx, silent)
		silent.Stop()
		if err != nil {
			return 0, err
		}
	}
	defer d.endOnSilence().Stop()
	return io.ReadAtLeast(d.body, p, 1)
}

func (d *download) endOnSilence() *time.Timer {
	end := d.end
	return time.AfterFunc(d.limits.silence, func() { end(fmt.Errorf("nothing arrived for %v", d.limits.silence)) })
}

// refusal is an answer that asking again will not change.
type refusal string

func (r refusal) Error() string { return string(r) }

// request leaves body at the first byte that is lacking.
func (d *download) request(ctx context.Context, silent *time.Timer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept-Encoding", "identity")
	if d.at > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", d.at))
	}
	response, err := d.client.Do(request) //nolint:bodyclose // hangUp closes it
	if err != nil {
		return errors.Unwrap(err) // without the URL, which after a redirect holds a signature
	}
	d.body = response.Body
	switch code := response.StatusCode; {
	case code == http.StatusPartialContent && strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", d.at)):
		return nil
	case code == http.StatusOK: // a registry need not know ranges
		_, err = io.CopyN(io.Discard, readerFunc(func(p []byte) (int, error) {
			silent.Reset(d.limits.silence)
			return d.body.Read(p)
		}), d.at)
		return err
	case code >= http.StatusInternalServerError, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return fmt.Errorf("the registry answered %d %s", code, http.StatusText(code))
	default:
		return refusal(fmt.Sprintf("the registry answered %d %s", code, http.StatusText(code)))
	}
}

func (d *download) hangUp() {
	if d.end != nil {
		d.end(nil)
	}
	if d.body != nil {
		d.body.Close()
	}
	d.body, d.end = nil, nil
}

// Close returns the failure that ended the reading, if one did.
func (d *download) Close() error {
	d.hangUp()
	return cmp.Or(d.failure, d.kept.Close())
}
