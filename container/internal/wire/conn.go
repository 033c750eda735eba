package wire

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxFrame holds the longest command and environment, in base64.
	maxFrame = 4 << 20
	maxFDs   = 6
	// SendTimeout keeps a peer that has stopped reading from holding the sender.
	SendTimeout = 30 * time.Second
	headerSize  = 4
)

// Socket is a *net.UnixConn, or in the guest, which does without package net, an *os.File.
type Socket interface {
	io.ReadWriteCloser
	syscall.Conn
	SetWriteDeadline(time.Time) error
}

// Conn is one end of the socket. Any goroutine may send; one receives.
type Conn struct {
	socket Socket
	sendMu sync.Mutex // keeps frames whole
}

// New takes ownership of socket.
func New(socket Socket) *Conn { return &Conn{socket: socket} }

// Open takes ownership of fd, even when it fails.
func Open(fd int) (*Conn, error) {
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return New(os.NewFile(uintptr(fd), "socket")), nil
}

// await repeats a system call on socket until it does not have to wait. ready is syscall.RawConn's Read or Write.
func await(socket syscall.Conn, ready func(syscall.RawConn, func(uintptr) bool) error, call func(fd int) error) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	if err := ready(raw, func(fd uintptr) bool {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = call(int(fd))
		}
		return !errors.Is(err, unix.EAGAIN)
	}); err != nil {
		return err
	}
	return err
}

// Close ends the connection and interrupts Send and Receive.
func (c *Conn) Close() error { return c.socket.Close() }

// Send writes one message. The caller keeps its descriptors. A failure closes
// the connection, because half a frame may have gone out.
func (c *Conn) Send(message any, fds ...int) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if len(body) > maxFrame {
		return unix.E2BIG
	}
	frame := append(binary.BigEndian.AppendUint32(make([]byte, 0, headerSize+len(body)), uint32(len(body))), body...)
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}

	c.sendMu.Lock()
	defer c.sendMu.Unlock()
	_ = c.socket.SetWriteDeadline(time.Now().Add(SendTimeout))
	var n int
	err = await(c.socket, syscall.RawConn.Write, func(fd int) (err error) {
		n, err = unix.SendmsgN(fd, frame, rights, nil, unix.MSG_NOSIGNAL)
		return err
	})
	if err == nil && n < len(frame) {
		_, err = c.socket.Write(frame[n:])
	}
	if err != nil {
		c.socket.Close()
	}
	return err
}

// Receive reads one message and returns the descriptors that came with it,
// which the caller must close.
func (c *Conn) Receive(message any) ([]int, error) {
	var header [headerSize]byte
	fds, err := c.ReceiveRaw(header[:])
	if err == nil {
		err = c.readBody(header[:], message)
	}
	if err != nil {
		CloseAll(fds)
		return nil, err
	}
	return fds, nil
}

// ReceiveRaw fills data, and returns the descriptors that came with its first byte.
func (c *Conn) ReceiveRaw(data []byte) ([]int, error) {
	control := make([]byte, unix.CmsgSpace(4*maxFDs))
	var n, controlLen, flags int
	err := await(c.socket, syscall.RawConn.Read, func(fd int) (err error) {
		n, controlLen, flags, _, err = unix.Recvmsg(fd, data, control, unix.MSG_CMSG_CLOEXEC)
		return err
	})
	if err != nil {
		return nil, err
	}
	fds := descriptors(control[:controlLen])
	if flags&unix.MSG_CTRUNC != 0 {
		err = errors.New("descriptors were dropped")
	} else {
		_, err = io.ReadFull(c.socket, data[n:])
	}
	if err != nil {
		CloseAll(fds)
		return nil, err
	}
	return fds, nil
}

func (c *Conn) readBody(header []byte, message any) error {
	size := binary.BigEndian.Uint32(header)
	if size > maxFrame {
		return fmt.Errorf("frame of %d bytes is over the limit of %d", size, maxFrame)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(c.socket, body); err != nil {
		return err
	}
	return json.Unmarshal(body, message)
}

func descriptors(control []byte) []int {
	messages, _ := unix.ParseSocketControlMessage(control)
	var fds []int
	for i := range messages {
		rights, _ := unix.ParseUnixRights(&messages[i])
		fds = append(fds, rights...)
	}
	return fds
}

// CloseAll closes each descriptor.
func CloseAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}
