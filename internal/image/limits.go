package image

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"
)

const (
	// maxLayers is well above the 127 that Docker allows.
	maxLayers = 512
	maxConfig = 8 << 20
	// maxTries is how many requests in a row may bring nothing of a blob. Their pauses add up to half a minute.
	maxTries = 8
	// maxWindow is the memory that a zstd stream may ask for, as in zstd's own tool.
	maxWindow = 128 << 20
	// maxNames bounds the paths of one layer together, which are held in memory to apply its whiteouts.
	maxNames = 256 << 20
	// blockSize is about what an entry takes besides its content. The disk is looked at after each checkEvery.
	blockSize  = 4 << 10
	checkEvery = 16 << 20
)

// limits bound one pull.
type limits struct {
	bytes, entries int64
	// reserve is left free on the disk, for the audit trail and the workspaces.
	reserve int64
	// stall is how long the source may send nothing.
	stall time.Duration
	// silence is how long one request for a blob may bring nothing. pause comes before the next, and doubles.
	silence, pause time.Duration
}

// defaultLimits leave room for the largest images in common use, those with GPU toolkits.
func defaultLimits() limits {
	return limits{
		bytes: 64 << 30, entries: 2_000_000, reserve: 256 << 20, stall: 2 * time.Minute,
		silence: 20 * time.Second, pause: 250 * time.Millisecond,
	}
}

// charge accounts for an entry before it is written.
func (u *unpacker) charge(size int64) error {
	if size > u.limits.bytes-u.bytes {
		return u.tooLarge()
	}
	u.bytes += size
	u.entries++
	if u.entries > u.limits.entries {
		return fmt.Errorf("the image has more than %d files", u.limits.entries)
	}
	u.unchecked += size + blockSize
	if u.unchecked < checkEvery {
		return nil
	}
	u.unchecked = 0
	var disk unix.Statfs_t
	if err := unix.Statfs(u.root, &disk); err != nil {
		return err
	}
	if int64(disk.Bavail)*disk.Bsize-size < u.limits.reserve {
		return fmt.Errorf("the image would leave less than %s free on the server's disk; make room, as with `berth image prune`",
			units.BytesSize(float64(u.limits.reserve)))
	}
	return nil
}

func (u *unpacker) tooLarge() error {
	return fmt.Errorf("the image unpacks to more than %s", units.BytesSize(float64(u.limits.bytes)))
}

// bounded ends a stream that goes on without making files, and any stream when ctx ends.
func (u *unpacker) bounded(ctx context.Context, r io.Reader, read func(n int)) io.Reader {
	left := u.limits.bytes + u.limits.entries*blockSize
	return readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if left < 0 {
			return 0, u.tooLarge()
		}
		n, err := r.Read(p)
		left -= int64(n)
		read(n)
		return n, err
	})
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(p []byte) (int, error) { return read(p) }
