package local

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	osexec "os/exec"
	"regexp"
	"strconv"

	"github.com/berth-ssh/berth/internal/state"
)

// checkDisk looks whether a workspace's disk begins as ext4 does, and is as long as it says there.
func checkDisk(path string) error {
	const superblock, blocksAt, blockSizeAt, magicAt, magic = 1024, 4, 24, 56, 0xef53
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var head [magicAt + 2]byte
	_, readErr := file.ReadAt(head[:], superblock)
	size, seekErr := file.Seek(0, io.SeekEnd)
	if err := errors.Join(readErr, seekErr); err != nil {
		return err
	}
	claimed := int64(binary.LittleEndian.Uint32(head[blocksAt:])) * 1024 << head[blockSizeAt]
	if binary.LittleEndian.Uint16(head[magicAt:]) != magic || size < claimed {
		return state.ErrDamaged
	}
	return nil
}

// ownerOnDisk returns the host uid of the home directory in a disk, or 0 if that cannot be told. It mounts nothing.
func ownerOnDisk(path string) (uid int) {
	if checkDisk(path) != nil {
		return 0
	}
	output, _ := osexec.Command("/sbin/debugfs", "-c", "-R", "stat /home", path).Output()
	if match := regexp.MustCompile(`User: +(\d+)`).FindSubmatch(output); match != nil {
		uid, _ = strconv.Atoi(string(match[1]))
	}
	return uid
}
