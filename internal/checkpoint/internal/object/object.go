// Package object keeps small blobs under the hash of their content, many to a file.
package object

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// ErrDamaged is for an object that is missing, or does not match its ID.
var ErrDamaged = errors.New("a stored object is damaged")

// ID is the first half of an object's SHA-256. The zero ID stands for one that is empty, and is never stored.
type ID [16]byte

// Kind is hashed with an object, so that no file's content can pass for a directory.
type Kind byte

func idOf(kind Kind, data []byte) (id ID) {
	hash := sha256.New()
	hash.Write([]byte{byte(kind)})
	hash.Write(data)
	copy(id[:], hash.Sum(nil))
	return id
}

// IsZero reports whether it stands for an empty object.
func (id ID) IsZero() bool { return id == ID{} }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(id)) {
		return ErrDamaged
	}
	_, err := hex.Decode(id[:], text)
	return err
}

const (
	// leastCompressed is the size below which compression gains nothing.
	leastCompressed = 128
	// maxObject bounds what a damaged object can unpack to.
	maxObject = 16 << 20
)

// These fail only for a wrong option.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithWindowSize(256<<10),
			zstd.WithAllLitEntropyCompression(true)) // or else a small file with few repeats stays as large as it is
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxObject))
		return d
	})
)
