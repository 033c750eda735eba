package checkpoint

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/snapshot"
)

// maxIndex bounds the index of git's that is read into memory. It has about 100 bytes for each file.
const maxIndex = 32 << 20

// sameIndex reports whether two versions of a file are an index of git's with the same things staged.
// Even `git status` rewrites the index, to note the files' times, and that must not stand in the way of an undo.
func (op *operation) sameIndex(path string, a, b snapshot.Entry) bool {
	if !strings.HasSuffix("/"+path, "/.git/index") || a.Mode != b.Mode || a.IsDir() || max(a.Size, b.Size) > maxIndex {
		return false
	}
	var staged [2][]byte
	for i, e := range []snapshot.Entry{a, b} {
		data, _ := op.trees.Bytes(op.ctx, e) // what cannot be read is not the same
		staged[i] = stagedIn(data)
	}
	return staged[0] != nil && bytes.Equal(staged[0], staged[1])
}

// stagedIn returns each entry's mode, hash, flags and name, or nil. It knows version 2 with SHA-1, which is git's default; see gitformat-index(5).
func stagedIn(index []byte) []byte {
	const header, modeAt, hashAt, nameAt = 12, 24, 40, 62
	if len(index) < header || string(index[:8]) != "DIRC\x00\x00\x00\x02" {
		return nil
	}
	staged, rest := []byte{}, index[header:]
	for range binary.BigEndian.Uint32(index[8:]) {
		length := bytes.IndexByte(rest[min(nameAt, len(rest)):], 0)
		padded := (nameAt + length + 8) &^ 7
		if length <= 0 || padded > len(rest) {
			return nil
		}
		staged = append(staged, rest[modeAt:modeAt+4]...)
		staged = append(staged, rest[hashAt:padded]...)
		rest = rest[padded:]
	}
	return staged
}
