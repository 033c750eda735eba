package execnotify

import (
	"bytes"
	"encoding/binary"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// blockSize divides every page size, so a block is mapped as a whole or not at all.
	blockSize = 4096
	// The kernel's own limits, on one argument and on all of them with their pointers.
	maxText  = 128 << 10
	maxTotal = 6 << 20
)

// memory reads another process. Arguments mostly lie close together, so it keeps the last few blocks.
type memory struct {
	thread int
	total  int
	next   int
	blocks [4]struct {
		address uint64
		filled  bool
		bytes   [blockSize]byte
	}
}

var memories = sync.Pool{New: func() any { return new(memory) }}

func newMemory(thread int) *memory {
	m := memories.Get().(*memory)
	m.thread, m.total = thread, 0
	for i := range m.blocks {
		m.blocks[i].filled = false
	}
	return m
}

func (m *memory) release() { memories.Put(m) }

// from returns the bytes from address to the end of its block.
func (m *memory) from(address uint64) ([]byte, error) {
	start, offset := address&^(blockSize-1), address&(blockSize-1)
	for i := range m.blocks {
		if b := &m.blocks[i]; b.filled && b.address == start {
			return b.bytes[offset:], nil
		}
	}
	m.next = (m.next + 1) % len(m.blocks)
	b := &m.blocks[m.next]
	n, _ := unix.ProcessVMReadv(m.thread, []unix.Iovec{{Base: &b.bytes[0], Len: blockSize}},
		[]unix.RemoteIovec{{Base: uintptr(start), Len: blockSize}}, 0)
	b.address, b.filled = start, n == blockSize
	if !b.filled {
		return nil, unix.EFAULT
	}
	return b.bytes[offset:], nil
}

func (m *memory) text(address uint64) (string, error) {
	var text []byte
	for len(text) < maxText {
		block, err := m.from(address + uint64(len(text)))
		if err != nil {
			return "", err
		}
		part, _, ended := bytes.Cut(block, []byte{0})
		if ended {
			return string(text) + string(part), nil
		}
		text = append(text, part...)
	}
	return "", unix.E2BIG
}

func (m *memory) pointer(address uint64) (uint64, error) {
	var word [8]byte
	for have := 0; have < len(word); {
		block, err := m.from(address + uint64(have))
		if err != nil {
			return 0, err
		}
		have += copy(word[have:], block)
	}
	return binary.NativeEndian.Uint64(word[:]), nil
}

// texts reads a list of pointers up to the null one. Linux takes a null list as an empty one.
func (m *memory) texts(address uint64) (texts []string, err error) {
	for ; address != 0; address += 8 {
		at, err := m.pointer(address)
		if err != nil || at == 0 {
			return texts, err
		}
		text, err := m.text(at)
		if err != nil {
			return nil, err
		}
		m.total += len(text) + 9
		if m.total > maxTotal {
			return nil, unix.E2BIG
		}
		texts = append(texts, text)
	}
	return nil, nil
}
