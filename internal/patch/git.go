package patch

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/checkpoint"
)

// splitAtGit returns the .git that a path lies in, or "", and the path within that.
func splitAtGit(path string) (repository, rest string) {
	parts := strings.Split(path, "/")
	i := slices.IndexFunc(parts, func(part string) bool { return strings.EqualFold(part, ".git") })
	if i < 0 {
		return "", ""
	}
	return strings.Join(parts[:i+1], "/"), strings.Join(parts[i+1:], "/")
}

func namesGit(paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		repository, _ := splitAtGit(path)
		return repository != ""
	})
}

// isGitRecord reports whether a path within .git is one that ordinary work changes. Hooks and the configuration can run programs, and are not.
func isGitRecord(path string) bool {
	top, _, _ := strings.Cut(path, "/")
	return strings.HasSuffix(top, "HEAD") || strings.HasSuffix(path, ".sample") ||
		slices.Contains([]string{"objects", "refs", "logs", "index", "packed-refs", "COMMIT_EDITMSG", "description", "branches"}, top)
}

// writeEncoded writes the new content as git's binary patch, which is printable: deflated, and then in base 85.
func writeEncoded(to *bytes.Buffer, c checkpoint.Change) {
	const (
		lineBytes = 52
		lengths   = " ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		digits    = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	)
	var deflated bytes.Buffer
	deflater := zlib.NewWriter(&deflated)
	_, _ = deflater.Write(c.To.Content) // into memory
	_ = deflater.Close()
	fmt.Fprintf(to, "index %x..%x\nGIT binary patch\nliteral %d\n", blobID(c.From), blobID(c.To), len(c.To.Content))
	for line := range slices.Chunk(deflated.Bytes(), lineBytes) {
		to.WriteByte(lengths[len(line)])
		for group := range slices.Chunk(line, 4) {
			value := binary.BigEndian.Uint32(append(group, 0, 0, 0))
			for weight := uint32(85 * 85 * 85 * 85); weight > 0; weight /= 85 {
				to.WriteByte(digits[value/weight%85])
			}
		}
		to.WriteByte('\n')
	}
	to.WriteByte('\n')
}

func blobID(f checkpoint.File) (id [sha1.Size]byte) {
	if f.Mode == 0 {
		return id
	}
	return sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(f.Content), f.Content))
}
