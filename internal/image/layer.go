package image

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	algorithm = "sha256:"
	magicSize = 4
	readAhead = 256 << 10
)

// layer is one tar stream of an image.
type layer struct {
	// open may keep what it yields in downloads, a directory that a later pull can be given too.
	open func(downloads string) (io.ReadCloser, error)
	// blob is the digest of what open yields, and content that of the tar stream in it. Either is "" if the source states none.
	blob, content string
}

func digestOf(data []byte) string { return fmt.Sprintf("%s%x", algorithm, sha256.Sum256(data)) }

func verify(what, got, want string) error {
	if want != "" && got != want {
		return fmt.Errorf("%s has the digest %s, not %s; the source is damaged or was altered", what, got, want)
	}
	return nil
}

// unpack applies the layer and returns its content's digest. The digests are known only at the end, so after an error the tree must go.
func (l layer) unpack(ctx context.Context, u *unpacker, downloads string, fetched func(n int)) (_ string, err error) {
	stream, err := l.open(downloads)
	if err != nil {
		return "", err
	}
	defer func() {
		if cause := stream.Close(); err != nil && cause != nil { // what the unpacking made of it only distracts
			err = cause
		}
	}()
	blobSum, contentSum := sha256.New(), sha256.New()
	blob := u.bounded(ctx, io.TeeReader(stream, blobSum), fetched)
	plain, err := decompress(blob)
	if err != nil {
		return "", err
	}
	defer plain.Close()
	content := u.bounded(ctx, io.TeeReader(plain, contentSum), func(int) {})
	if err := u.apply(content); err != nil {
		return "", err
	}
	for _, rest := range []io.Reader{content, blob} {
		if _, err := io.Copy(io.Discard, rest); err != nil {
			return "", err
		}
	}
	digest := fmt.Sprintf("%s%x", algorithm, contentSum.Sum(nil))
	if err := verify("the blob", fmt.Sprintf("%s%x", algorithm, blobSum.Sum(nil)), l.blob); err != nil {
		return "", err
	}
	return digest, verify("the content", digest, l.content)
}

func isGzip(start []byte) bool { return bytes.HasPrefix(start, []byte{0x1f, 0x8b}) }
func isZstd(start []byte) bool { return bytes.HasPrefix(start, []byte{0x28, 0xb5, 0x2f, 0xfd}) }

// decompress goes by the first bytes, since media types are often wrong.
func decompress(r io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(r, readAhead)
	switch start, _ := buffered.Peek(magicSize); {
	case isGzip(start):
		return gzip.NewReader(buffered)
	case isZstd(start):
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}
