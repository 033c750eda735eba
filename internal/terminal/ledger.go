package terminal

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An intake's memfd is sparse: a page for the ledger, the room that is read
// into, and two slots for the bytes held back.
const (
	intakeMagic   = "berthink"
	intakeVersion = 1

	roomSize = 16 << 10
	// maxHeld allows for a 64 KiB secret made of newlines, as a PTY prints it.
	maxHeld    = 128 << 10
	intakeSize = pageSize + roomSize + 2*maxHeld

	// With its size sealed, no holder of the file can make an access raise SIGBUS.
	intakeSeals = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW | unix.F_SEAL_SEAL

	// unread fills the room before a read, which shows how far the read got if
	// the daemon dies before it can note the count. A last byte with this value
	// would then be lost, so it is one that UTF-8 never has and, unlike 0x00 and
	// 0xff, binary data seldom ends with.
	unread = 0xf9
)

// The bits of ledger.state. Each step is prepared where these do not point, and
// takes effect with one store.
const (
	heldSlot  = 1 << iota // which slot has the bytes held back
	reading               // the room has unread, but for what a read has put there
	appending             // the held bytes and count bytes of the room are going to the log at position
	flushing              // the held bytes alone are
)

// A ledger says what an intake is in the middle of. It is in the host's byte order.
type ledger struct {
	magic    [8]byte
	version  uint64
	state    atomic.Uint64
	position atomic.Int64
	count    atomic.Uint64
	held     [2]atomic.Uint64
}

// A mapping is an intake's memfd in memory.
type mapping []byte

func (m mapping) ledger() *ledger { return (*ledger)(unsafe.Pointer(&m[0])) }
func (m mapping) room() []byte    { return m[pageSize:][:roomSize:roomSize] }

func (m mapping) slot(state uint64) []byte {
	return m[pageSize+roomSize+state&heldSlot*maxHeld:][:maxHeld]
}

func newIntakeFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("berth-intake", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "intake")
	start := ledger{magic: [8]byte([]byte(intakeMagic)), version: intakeVersion}
	_, err = file.WriteAt(unsafe.Slice((*byte)(unsafe.Pointer(&start)), unsafe.Sizeof(start)), 0)
	if err == nil {
		err = file.Truncate(intakeSize)
	}
	if err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, intakeSeals)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func mapIntake(file *os.File) (mapping, error) {
	// The seals come first: until they are there, the size means nothing.
	if seals, err := unix.FcntlInt(file.Fd(), unix.F_GET_SEALS, 0); err != nil || seals&intakeSeals != intakeSeals {
		return nil, errors.New("the file is not a sealed memfd")
	}
	if info, err := file.Stat(); err != nil || info.Size() != intakeSize {
		return nil, errDamaged
	}
	m, err := unix.Mmap(int(file.Fd()), 0, intakeSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	if l := mapping(m).ledger(); string(l.magic[:]) != intakeMagic || l.version != intakeVersion {
		return nil, errors.Join(fmt.Errorf("the file is not an intake of format %d", intakeVersion), unix.Munmap(m))
	}
	return m, nil
}
