package intercept

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/net/http/httpguts"
)

// Compression would hide a value from the mask. So the host is offered only gzip, and the client gets everything unpacked.

const (
	maxLayers = 2
	// maxZstdWindow is what RFC 9659 allows in HTTP.
	maxZstdWindow = 8 << 20
	// maxMessage bounds a compressed gRPC message, which must be unpacked whole since its length comes first. It is gRPC's own default.
	maxMessage = 4 << 20
)

var errEncoding = errors.New("an encoding that berth cannot read")

// The headers with which gRPC and Connect name the compression of their messages, and offer one.
var (
	messageEncodings = []string{"Grpc-Encoding", "Connect-Content-Encoding"}
	messageOffers    = []string{"Grpc-Accept-Encoding", "Connect-Accept-Encoding"}
)

func limitEncodings(h http.Header) {
	offer := "identity"
	if httpguts.HeaderValuesContainsToken(h["Accept-Encoding"], "gzip") && h["Range"] == nil { // a part cannot be unpacked
		offer = "gzip"
	}
	h.Set("Accept-Encoding", offer)
	for _, name := range messageOffers {
		delete(h, name)
	}
}

// layers lists a Content-Encoding's names, the last applied first.
func layers(header []string) (names []string) {
	for name := range strings.SplitSeq(strings.ToLower(strings.Join(header, ",")), ",") {
		if name = strings.TrimSpace(name); name != "" && name != "identity" {
			names = append(names, name)
		}
	}
	slices.Reverse(names)
	return names
}

// decoded closes its decoders, but not what they read.
type decoded struct {
	io.Reader
	closers []io.Closer
}

func (d *decoded) Close() error {
	for _, closer := range d.closers {
		closer.Close()
	}
	return nil
}

func decode(body io.Reader, header []string) (io.ReadCloser, error) {
	d, names := &decoded{Reader: body}, layers(header)
	if len(names) > maxLayers {
		return nil, errEncoding
	}
	for _, name := range names {
		next, err := decoder(d.Reader, name)
		if err != nil {
			d.Close()
			return nil, err
		}
		d.Reader, d.closers = next, append(d.closers, next)
	}
	return d, nil
}

func decoder(r io.Reader, name string) (io.ReadCloser, error) {
	switch name {
	case "gzip", "x-gzip":
		return gzip.NewReader(r)
	case "deflate":
		return zlib.NewReader(r)
	case "zstd":
		d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	}
	return nil, errEncoding
}

// messages reads a gRPC body, with each compressed message unpacked. A message is a byte of flags, four of length, and its content.
type messages struct {
	body     *bufio.Reader
	encoding []string
	current  io.Reader
}

func (m *messages) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil {
		if m.current == nil {
			m.current, err = m.next()
		} else if n, err = m.current.Read(p); errors.Is(err, io.EOF) {
			m.current, err = nil, nil
		}
	}
	return n, err
}

func (m *messages) next() (io.Reader, error) {
	const compressed = 1
	head := make([]byte, 5)
	if _, err := io.ReadFull(m.body, head); err != nil {
		return nil, err
	}
	content := io.LimitReader(m.body, int64(binary.BigEndian.Uint32(head[1:])))
	if head[0]&compressed == 0 {
		return io.MultiReader(bytes.NewReader(head), content), nil
	}
	plain, err := decode(content, m.encoding)
	if err != nil {
		return nil, errEncoding
	}
	defer plain.Close()
	message, err := io.ReadAll(io.LimitReader(plain, maxMessage+1))
	if rest, _ := io.Copy(io.Discard, content); err != nil || len(message) > maxMessage || rest > 0 {
		return nil, errEncoding
	}
	head[0] &^= compressed
	binary.BigEndian.PutUint32(head[1:], uint32(len(message)))
	return io.MultiReader(bytes.NewReader(head), bytes.NewReader(message)), nil
}
