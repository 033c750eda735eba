package snapshot

import (
	"bytes"
	"context"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/object"
)

// A file is cut into chunks, so that a change to a large one stores little and takes little memory. A span
// lists the chunks, or the smaller spans, of a part of the file. A part that is all zeros is an empty object.
const (
	ChunkSize = 256 << 10
	spanParts = 32
)

// Source is a file that is being stored.
type Source interface {
	// Chunk returns the bytes from offset on, up to ChunkSize. They are valid until the next call.
	Chunk(offset int64) ([]byte, error)
	// HasData reports false if a part of the file is certainly a hole.
	HasData(offset, length int64) bool
}

// spanOf is the length of the span that covers a whole file.
func spanOf(size int64) uint64 {
	span := uint64(ChunkSize)
	for span < uint64(size) {
		span *= spanParts
	}
	return span
}

// IsZero reports whether data has only zero bytes.
func IsZero(data []byte) bool {
	return len(data) == 0 || data[0] == 0 && bytes.Count(data, []byte{0}) == len(data)
}

// PutBytes stores content of up to ChunkSize bytes.
func (s Store) PutBytes(data []byte) (object.ID, error) {
	if IsZero(data) {
		return object.ID{}, nil
	}
	return s.Put(chunkKind, data)
}

// PutFile stores the first size bytes of a file.
func (s Store) PutFile(file Source, size int64) (object.ID, error) {
	return s.putSpan(file, 0, spanOf(size), uint64(size))
}

func (s Store) putSpan(file Source, offset, span, size uint64) (_ object.ID, err error) {
	if span == ChunkSize {
		data, err := file.Chunk(int64(offset))
		if err != nil {
			return object.ID{}, err
		}
		return s.PutBytes(data[:min(uint64(len(data)), size-offset)])
	}
	parts, step := make([]object.ID, spanParts), span/spanParts
	for i := range parts {
		if start := offset + uint64(i)*step; start < size && file.HasData(int64(start), int64(step)) {
			parts[i], err = s.putSpan(file, start, step, size)
			if err != nil {
				return object.ID{}, err
			}
		}
	}
	return s.putIDs(spanKind, nil, parts)
}

// Chunks visits an entry's content in order, but for the parts that are all zeros.
func (s Store) Chunks(ctx context.Context, e Entry, visit func(offset int64, data []byte) error) error {
	return s.chunks(ctx, e.Content, 0, spanOf(e.Size), visit)
}

func (s Store) chunks(ctx context.Context, id object.ID, offset, span uint64, visit func(offset int64, data []byte) error) error {
	if id.IsZero() || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if span == ChunkSize {
		data, err := s.Get(chunkKind, id)
		if err != nil {
			return err
		}
		return visit(int64(offset), data)
	}
	data, err := s.Get(spanKind, id)
	if err != nil {
		return err
	}
	for i, part := range parseIDs(data) {
		if err := s.chunks(ctx, part, offset+uint64(i)*(span/spanParts), span/spanParts, visit); err != nil {
			return err
		}
	}
	return nil
}

// Bytes returns all of an entry's content. The caller has looked at its Size.
func (s Store) Bytes(ctx context.Context, e Entry) ([]byte, error) {
	whole := make([]byte, e.Size)
	return whole, s.Chunks(ctx, e, func(offset int64, data []byte) error {
		copy(whole[offset:], data)
		return nil
	})
}
