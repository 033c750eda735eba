package egress

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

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
	if err := q.send(messageConfig, unix.NLM_F_ACK, attribute(configCommand, commandBind, 0, 0, 0),
		attribute(configParameters, append(binary.BigEndian.AppendUint32(nil, headersSize), copyPacket)...)); err != nil {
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

func aligned(size int) int { return (size + unix.NLA_ALIGNTO - 1) &^ (unix.NLA_ALIGNTO - 1) }

func attribute(kind uint16, data ...byte) []byte {
	whole := make([]byte, aligned(unix.NLA_HDRLEN+len(data)))
	binary.NativeEndian.PutUint16(whole, uint16(unix.NLA_HDRLEN+len(data)))
	binary.NativeEndian.PutUint16(whole[2:], kind)
	copy(whole[unix.NLA_HDRLEN:], data)
	return whole
}

func (q queue) send(kind, flags uint16, attributes ...[]byte) error {
	message := append(make([]byte, unix.NLMSG_HDRLEN+generalHeaderSize), slices.Concat(attributes...)...)
	binary.NativeEndian.PutUint32(message, uint32(len(message)))
	binary.NativeEndian.PutUint16(message[4:], kind)
	binary.NativeEndian.PutUint16(message[6:], unix.NLM_F_REQUEST|flags)
	_, err := q.Write(message)
	return err
}

func (q queue) receive() ([]syscall.NetlinkMessage, error) {
	data := make([]byte, 1024)
	n, err := q.Read(data)
	if err != nil {
		return nil, err
	}
	return syscall.ParseNetlinkMessage(data[:aligned(n)])
}

// answer gives a packet its verdict. If that fails, the queue has gone with its packets.
func (q queue) answer(s syn, verdict, mark uint32) {
	_ = q.send(messageVerdict, 0,
		attribute(attributeVerdict, binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, verdict), s.id)...),
		attribute(attributeMark, binary.BigEndian.AppendUint32(nil, mark)...))
}

func (q queue) pass(s syn)   { q.answer(s, verdictAccept, 0) }
func (q queue) refuse(s syn) { q.answer(s, verdictAccept, wire.RefusedMark) }
func (q queue) drop(s syn)   { q.answer(s, verdictDrop, 0) }

// parseSYN reads the body of a packet's message.
func parseSYN(body []byte) (s syn) {
	for rest := body[min(len(body), generalHeaderSize):]; len(rest) >= unix.NLA_HDRLEN; {
		size := int(binary.NativeEndian.Uint16(rest))
		if size < unix.NLA_HDRLEN || size > len(rest) {
			break
		}
		switch kind, data := binary.NativeEndian.Uint16(rest[2:]), rest[unix.NLA_HDRLEN:size]; {
		case kind == attributeHeader && len(data) >= 4:
			s.id = binary.BigEndian.Uint32(data)
		case kind == attributePayload:
			s.attempt = parseHeaders(data)
		}
		rest = rest[min(len(rest), aligned(size)):]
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
