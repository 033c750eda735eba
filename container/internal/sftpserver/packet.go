package sftpserver

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// Packet types, from section 3 of the draft.
const (
	typeInit          = 1
	typeVersion       = 2
	typeOpen          = 3
	typeClose         = 4
	typeRead          = 5
	typeWrite         = 6
	typeLstat         = 7
	typeFstat         = 8
	typeSetstat       = 9
	typeFsetstat      = 10
	typeOpendir       = 11
	typeReaddir       = 12
	typeRemove        = 13
	typeMkdir         = 14
	typeRmdir         = 15
	typeRealpath      = 16
	typeStat          = 17
	typeRename        = 18
	typeReadlink      = 19
	typeSymlink       = 20
	typeStatus        = 101
	typeHandle        = 102
	typeData          = 103
	typeName          = 104
	typeAttrs         = 105
	typeExtended      = 200
	typeExtendedReply = 201
)

// lengthSize is the size of the length that precedes a packet or a string.
const lengthSize = 4

var (
	errClientLeft = errors.New("the client closed the session")
	errMalformed  = errors.New("malformed packet")
)

// readPacket returns the next packet, without its length, in buf.
func readPacket(in *bufio.Reader, buf []byte) ([]byte, error) {
	if _, err := in.Peek(1); errors.Is(err, io.EOF) {
		return nil, errClientLeft
	} else if err != nil {
		return nil, fmt.Errorf("read packet: %w", err)
	}
	if _, err := io.ReadFull(in, buf[:lengthSize]); err != nil {
		return nil, fmt.Errorf("read packet length: %w", err)
	}
	length := binary.BigEndian.Uint32(buf)
	if length > maxPacket {
		return nil, fmt.Errorf("a packet of %d bytes is over the limit of %d", length, maxPacket)
	}
	if n, err := io.ReadFull(in, buf[:length]); err != nil {
		return nil, fmt.Errorf("packet ends after %d of %d bytes: %w", n, length, err)
	}
	return buf[:length], nil
}

// decoder takes fields off the front of a packet. After the first bad field
// it yields only zero values, so its user checks bad once, at the end.
type decoder struct {
	rest []byte
	bad  bool
}

func (d *decoder) fail() { d.rest, d.bad = nil, true }

func (d *decoder) take(n uint32) []byte {
	if uint64(n) > uint64(len(d.rest)) {
		d.fail()
		return nil
	}
	field := d.rest[:n]
	d.rest = d.rest[n:]
	return field
}

func (d *decoder) number(size uint32) (v uint64) {
	for _, b := range d.take(size) {
		v = v<<8 | uint64(b)
	}
	return v
}

func (d *decoder) byte() byte     { return byte(d.number(1)) }
func (d *decoder) uint32() uint32 { return uint32(d.number(4)) }
func (d *decoder) uint64() uint64 { return d.number(8) }

// bytes returns a string field that still points into the packet.
func (d *decoder) bytes() []byte { return d.take(d.uint32()) }

// text returns a path or a name. Like OpenSSH, it forgives a client that sends
// C's terminator along, but no other NUL.
func (d *decoder) text() string {
	field := bytes.TrimSuffix(d.bytes(), []byte{0})
	if bytes.IndexByte(field, 0) >= 0 {
		d.fail()
		return ""
	}
	return string(field)
}

// encoder builds one reply.
type encoder []byte

// begin discards what was built before, and leaves room for the length.
func (e *encoder) begin(packetType byte, id uint32) {
	*e = append((*e)[:0], 0, 0, 0, 0, packetType)
	e.uint32(id)
}

func (e *encoder) uint32(v uint32) { *e = binary.BigEndian.AppendUint32(*e, v) }
func (e *encoder) uint64(v uint64) { *e = binary.BigEndian.AppendUint64(*e, v) }

func (e *encoder) string(s string) {
	e.uint32(uint32(len(s)))
	*e = append(*e, s...)
}

// reserve leaves room for a count or a length that is known only later, and
// returns the position to pass to fill.
func (e *encoder) reserve() int {
	e.uint32(0)
	return len(*e)
}

func (e *encoder) fill(position, v int) {
	binary.BigEndian.PutUint32((*e)[position-lengthSize:], uint32(v))
}

// path builds a reply of one name without attributes.
func (e *encoder) path(id uint32, path string) {
	e.begin(typeName, id)
	e.uint32(1)
	e.string(path)
	e.string(path)
	e.uint32(0)
}
