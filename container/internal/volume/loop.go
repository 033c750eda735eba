package volume

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const (
	loopControl = "/dev/loop-control"
	// loopTries bounds the race with others for a free device.
	loopTries = 100
)

// Mount mounts the volume at a new directory. Its loop device goes with the last mount.
func (v *Volume) Mount(at string) error {
	if err := os.Mkdir(at, 0o700); err != nil {
		return err
	}
	device, err := v.attach()
	for try := 0; errors.Is(err, unix.EBUSY) && try < loopTries; try++ {
		device, err = v.attach()
	}
	if err != nil {
		return fmt.Errorf("set up a loop device: %w", err)
	}
	defer device.Close()
	// discard gives the space of deleted files back to the host.
	err = unix.Mount(device.Name(), at, "ext4", unix.MS_NOSUID|unix.MS_NODEV, "discard,noinit_itable")
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EUCLEAN) || errors.Is(err, unix.EBADMSG) {
		err = errors.Join(ErrDamaged, err)
	}
	return os.NewSyscallError("mount", err)
}

func (v *Volume) attach() (*os.File, error) {
	control, err := os.OpenFile(loopControl, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer control.Close()
	number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
	if err != nil {
		return nil, err
	}
	device, err := os.OpenFile(fmt.Sprint("/dev/loop", number), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	// Direct I/O keeps the data from being cached twice.
	config := unix.LoopConfig{Fd: uint32(v.file.Fd()), Size: blockSize, Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR | unix.LO_FLAGS_DIRECT_IO}}
	if err = unix.IoctlLoopConfigure(int(device.Fd()), &config); errors.Is(err, unix.EINVAL) {
		config.Info.Flags &^= unix.LO_FLAGS_DIRECT_IO
		err = unix.IoctlLoopConfigure(int(device.Fd()), &config)
	}
	if err != nil {
		device.Close()
		return nil, err
	}
	return device, nil
}
