package execnotify

import (
	"os"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Slots is how many of a container's calls can be received and not yet answered.
const Slots = 256

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id           uint64
	thread       uint32
	_            uint32
	number       int32
	_            uint32
	instruction  uint64
	argumentList [6]uint64
}

// Ledger has the calls that were received and not yet answered. The kernel
// sends each only once, so it writes them straight into a mapped file, where
// the next daemon finds them however suddenly this one ends.
type Ledger struct {
	slots *[Slots]notification
	// room has a token for each slot in use.
	room chan struct{}

	mu   sync.Mutex
	used [Slots]bool
}

// OpenLedger opens or makes a container's ledger.
func OpenLedger(path string) (*Ledger, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const size = int(unsafe.Sizeof([Slots]notification{}))
	// Real blocks, or a full disk would turn a store into SIGBUS.
	if info, err := file.Stat(); err != nil || info.Size() < int64(size) {
		if _, err := file.Write(make([]byte, size)); err != nil {
			return nil, err
		}
	}
	memory, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	l := &Ledger{slots: (*[Slots]notification)(unsafe.Pointer(&memory[0])), room: make(chan struct{}, Slots)}
	// A call can be answered after its container has gone, and keeps the ledger reachable until then.
	runtime.AddCleanup(l, func(memory []byte) { _ = unix.Munmap(memory) }, memory)
	return l, nil
}

// take returns the first free slot, zeroed as the kernel demands.
func (l *Ledger) take() *notification {
	l.room <- struct{}{}
	l.mu.Lock()
	defer l.mu.Unlock()
	i := 0
	for l.used[i] {
		i++
	}
	l.used[i], l.slots[i] = true, notification{}
	return &l.slots[i]
}

// give frees a slot. What is in it stays until its next use, since only the kernel can say whether a call still waits.
func (l *Ledger) give(slot *notification) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.used[(uintptr(unsafe.Pointer(slot))-uintptr(unsafe.Pointer(l.slots)))/unsafe.Sizeof(*slot)] = false
	<-l.room // never waits: the slot has its token there
}

// Unanswered returns the calls that an earlier daemon received on this listener
// and that still wait. Ask each of a container's listeners before any Next.
func (l *Listener) Unanswered() (calls []*Call) {
	ledger := l.ledger
	ledger.mu.Lock()
	defer ledger.mu.Unlock()
	for i := range ledger.slots {
		slot := &ledger.slots[i]
		call := &Call{notification: *slot, listener: l, slot: slot}
		if slot.thread != 0 && !ledger.used[i] && call.Waiting() {
			ledger.used[i] = true
			ledger.room <- struct{}{}
			calls = append(calls, call)
		}
	}
	return calls
}
