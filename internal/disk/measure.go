package disk

import (
	"context"
	"os"

	"golang.org/x/sys/unix"
)

// Measure returns the space that a file or a tree takes. It follows no link and opens nothing
// but directories, so someone else may be changing the tree. What it cannot read, or what lies
// deeper than it holds descriptors for, is left out.
func Measure(ctx context.Context, path string) int64 {
	return measure(ctx, unix.AT_FDCWD, path, 0)
}

func measure(ctx context.Context, parent int, name string, depth int) int64 {
	const blockSize, deepest = 512, 4 * maxDepth
	var stat unix.Stat_t
	if unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return 0
	}
	size := stat.Blocks * blockSize
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return size / max(int64(stat.Nlink), 1) // each name counts for its share
	}
	if depth == deepest {
		return size
	}
	dir, err := openDir(parent, name)
	if err != nil {
		return size
	}
	defer dir.Close()
	for err == nil && ctx.Err() == nil {
		var entries []string
		entries, err = dir.Readdirnames(1024)
		for _, entry := range entries {
			size += measure(ctx, int(dir.Fd()), entry, depth+1)
		}
	}
	return size
}

// Space returns the size of the file system that path is on, and how much of it is free for files.
func Space(path string) (size, free int64, err error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil {
		return 0, 0, &os.PathError{Op: "statfs", Path: path, Err: err}
	}
	return int64(stat.Blocks-stat.Bfree+stat.Bavail) * stat.Bsize, int64(stat.Bavail) * stat.Bsize, nil
}
