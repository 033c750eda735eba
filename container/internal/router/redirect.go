package router

import (
	"encoding/binary"
	"net"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/google/nftables/xt"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// redirect delivers every TCP connection that is not for the loopback to the port of its family, and fails
// whatever else is sent. The rules are in the container's namespace, and go with it. In the order that a packet meets them:
//
//	hold      a TCP SYN goes to queue 0, if a daemon listens there
//	refuse    what the daemon has marked gets a TCP reset
//	redirect  TCP goes to the listener
//	discard   the rest is dropped
//
// The first two need more of the kernel, and are left out where it lacks that.
func redirect(ports []int) (queued bool, err error) {
	conn, err := nftables.New(nftables.AsLasting())
	if err != nil {
		return false, err
	}
	// It is left to the process's end. Closing waits for the kernel's readers, which the start of a workspace need not.
	tables := []table{newTable(conn, nftables.TableFamilyIPv4, 16, []byte{127}).redirectTo(ports[0])}
	if len(ports) > 1 {
		tables = append(tables, newTable(conn, nftables.TableFamilyIPv6, 24, net.IPv6loopback).redirectTo(ports[1]))
	}
	if err := conn.Flush(); err != nil {
		return false, err
	}
	for _, t := range tables {
		t.hold()
	}
	return conn.Flush() == nil, nil
}

// table is the rules of one address family.
type table struct {
	*nftables.Table
	conn *nftables.Conn
	// leaving matches a packet that is not for the loopback.
	leaving []expr.Any
}

// newTable takes the offset of the destination in the IP header, and how a loopback address starts.
func newTable(conn *nftables.Conn, family nftables.TableFamily, offset uint32, loopback []byte) table {
	return table{conn.AddTable(&nftables.Table{Family: family, Name: "berth"}), conn, []expr.Any{
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: offset, Len: uint32(len(loopback))},
		&expr.Cmp{Op: expr.CmpOpNeq, Register: 1, Data: loopback},
	}}
}

// add makes a chain of one rule, for packets that leave.
func (t table) add(name string, kind nftables.ChainType, priority nftables.ChainPriority, rule ...expr.Any) {
	chain := t.conn.AddChain(&nftables.Chain{Table: t.Table, Name: name, Type: kind, Hooknum: nftables.ChainHookOutput, Priority: &priority})
	t.conn.AddRule(&nftables.Rule{Table: t.Table, Chain: chain, Exprs: slices.Concat(t.leaving, rule)})
}

func protocol() expr.Any { return &expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1} }

func equals(data ...byte) expr.Any { return &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: data} }

func (t table) redirectTo(port int) table {
	t.add("redirect", nftables.ChainTypeNAT, *nftables.ChainPriorityNATDest, protocol(), equals(unix.IPPROTO_TCP),
		&expr.Immediate{Register: 1, Data: binary.BigEndian.AppendUint16(nil, uint16(port))}, &expr.Redir{RegisterProtoMin: 1})
	// In this hook, a drop fails the sender's call with EPERM.
	t.add("discard", nftables.ChainTypeFilter, *nftables.ChainPriorityFilter, &expr.Verdict{Kind: expr.VerdictDrop})
	return t
}

func (t table) hold() {
	const flagsOffset, syn = 13, 0x02
	// struct xt_NFQ_info_v2: the first queue, how many, and whether to pass packets that nobody listens for.
	// More kernels have this target than nftables' own expression.
	queue := make(xt.Unknown, 8)
	binary.NativeEndian.PutUint16(queue[2:], 1)
	binary.NativeEndian.PutUint16(queue[4:], 1)
	t.add("hold", nftables.ChainTypeFilter, *nftables.ChainPriorityRaw, protocol(), equals(unix.IPPROTO_TCP),
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: flagsOffset, Len: 1},
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 1, Mask: []byte{syn}, Xor: []byte{0}}, equals(syn),
		&expr.Target{Name: "NFQUEUE", Rev: 2, Info: &queue})
	t.add("refuse", nftables.ChainTypeFilter, *nftables.ChainPriorityRaw+1,
		&expr.Meta{Key: expr.MetaKeyMARK, Register: 1}, equals(binary.NativeEndian.AppendUint32(nil, wire.RefusedMark)...),
		&expr.Reject{Type: unix.NFT_REJECT_TCP_RST})
}
