package egress

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// From linux/netfilter/nfnetlink_queue.h and linux/netfilter.h.
const (
	messagePacket  = unix.NFNL_SUBSYS_QUEUE << 8
	messageVerdict = messagePacket + 1
	messageConfig  = messagePacket + 2

	configCommand, configParameters = 1, 2
	commandBind, copyPacket         = 1, 2

	attributeHeader, attributeVerdict, attributeMark, attributePayload = 1, 2, 3, 10
	verdictDrop, verdictAccept                                         = 0, 1
)

const (
	// headersSize holds an IP header with its options, and TCP's ports.
	headersSize = 64
	// generalHeaderSize is that of struct nfgenmsg. Ours is all zeros: queue 0, of any family.
	generalHeaderSize = 4
	bindTimeout       = 5 * time.Second
)

// queue is the kernel's queue of a container's first packets (SYNs). Each waits there for a verdict.
// It is no netlink.Conn, which cannot take over a socket that the guest has made.
type queue struct{ *os.File }

// syn is a waiting packet. If it cannot be read, its attempt is the zero value.
type syn struct {
	id uint32
	attempt
}

// attempt is the same for a packet and its retransmissions.
type attempt struct {
	sourcePort uint16
	target     netip.AddrPort
}

// bindQueue takes over a netfilter socket of the container. Binding needs the same right as a verdict, so it proves that one can be given.
func bindQueue(fd int) (queue, error) {
	domain, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN)
	protocol, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PROTOCOL)
	if domain != unix.AF_NETLINK || protocol != unix.NETLINK_NETFILTER || unix.SetNonblock(fd, true) != nil {
		unix.Close(fd)
		return queue{}, errors.New("not a netfilter socket")
	}
	// In a burst that overflows the socket, the kernel drops packets, and TCP sends them again.
	_ = unix.SetsockoptInt(fd, unix.SOL_NETLINK, unix.NETLINK_NO_ENOBUFS, 1)
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, 1<<20)
	q := queue{os.NewFile(uintptr(fd), "queue")}
	if err := q.bind(); err != nil {
		q.Close()
		return queue{}, err
	}
	return q, nil
}

func (q queue) bind() error {
	_ = q.SetReadDeadline(time.Now().Add(bindTimeout))
	command := netlink.Attribute{Type: configCommand, Data: []byte{commandBind, 0, 0, 0}}
	parameters := netlink.Attribute{Type: configParameters, Data: append(bigEndian(headersSize), copyPacket)}
	if err := q.send(messageConfig, netlink.Acknowledge, command, parameters); err != nil {
		return err
	}
	for {
		messages, err := q.receive()
		if err != nil {
			return err
		}
		for _, m := range messages { // a packet that comes first is sent again
			if m.Header.Type != unix.NLMSG_ERROR || len(m.Data) < 4 {
				continue
			}
			if code := int32(binary.NativeEndian.Uint32(m.Data)); code != 0 {
				return unix.Errno(-code)
			}
			return q.SetReadDeadline(time.Time{})
		}
	}
}

func bigEndian(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }

func (q queue) send(kind netlink.HeaderType, flags netlink.HeaderFlags, attributes ...netlink.Attribute) error {
	encoded, err := netlink.MarshalAttributes(attributes)
	if err != nil {
		return err
	}
	body := append(make([]byte, generalHeaderSize), encoded...)
	header := netlink.Header{Length: uint32(unix.NLMSG_HDRLEN + len(body)), Type: kind, Flags: netlink.Request | flags}
	message, err := netlink.Message{Header: header, Data: body}.MarshalBinary()
	if err != nil {
		return err
	}
	_, err = q.Write(message)
	return err
}

func (q queue) receive() ([]syscall.NetlinkMessage, error) {
	data := make([]byte, 1024)
	n, err := q.Read(data)
	if err != nil {
		return nil, err
	}
	// The kernel does not pad a packet's message, and the parser wants it padded.
	return syscall.ParseNetlinkMessage(data[:(n+unix.NLMSG_ALIGNTO-1)&^(unix.NLMSG_ALIGNTO-1)])
}

// answer gives a packet its verdict. If that fails, the queue has gone with its packets.
func (q queue) answer(s syn, verdict, mark uint32) {
	_ = q.send(messageVerdict, 0,
		netlink.Attribute{Type: attributeVerdict, Data: slices.Concat(bigEndian(verdict), bigEndian(s.id))},
		netlink.Attribute{Type: attributeMark, Data: bigEndian(mark)})
}

func (q queue) pass(s syn)   { q.answer(s, verdictAccept, 0) }
func (q queue) refuse(s syn) { q.answer(s, verdictAccept, wire.RefusedMark) }
func (q queue) drop(s syn)   { q.answer(s, verdictDrop, 0) }

// parseSYN reads the body of a packet's message.
func parseSYN(body []byte) (s syn) {
	attributes, err := netlink.NewAttributeDecoder(body[min(len(body), generalHeaderSize):])
	if err != nil {
		return s
	}
	for attributes.Next() {
		switch kind, data := attributes.Type(), attributes.Bytes(); {
		case kind == attributeHeader && len(data) >= 4:
			s.id = binary.BigEndian.Uint32(data)
		case kind == attributePayload:
			s.attempt = parseHeaders(data)
		}
	}
	return s
}

// parseHeaders follows RFC 791 and RFC 8200, without IPv6's extension headers.
func parseHeaders(packet []byte) attempt {
	var destination, ports []byte
	switch {
	case len(packet) >= 20 && packet[0]>>4 == 4:
		destination, ports = packet[16:20], packet[min(len(packet), 4*int(packet[0]&0xf)):]
	case len(packet) >= 40 && packet[0]>>4 == 6 && packet[6] == unix.IPPROTO_TCP:
		destination, ports = packet[24:40], packet[40:]
	}
	if len(ports) < 4 {
		return attempt{}
	}
	address, _ := netip.AddrFromSlice(destination)
	return attempt{binary.BigEndian.Uint16(ports), netip.AddrPortFrom(address.Unmap(), binary.BigEndian.Uint16(ports[2:]))}
}
