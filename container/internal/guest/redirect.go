package guest

import (
	"encoding/binary"
	"net"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// redirect delivers every TCP connection that is not for the loopback to the listener of its family,
// and fails whatever else is sent. The rules are in the container's namespace, and go with it:
//
//	chain redirect { type nat hook output;    daddr LOOPBACK accept; l4proto tcp redirect to :PORT }
//	chain refuse   { type filter hook output; daddr LOOPBACK accept; drop }
func redirect(listeners []int) error {
	conn, err := nftables.New(nftables.AsLasting())
	if err != nil {
		return err
	}
	// Closing waits for the kernel's readers, which takes longer than all the rest of a start.
	defer func() { go conn.CloseLasting() }() //nolint:errcheck // nothing is left to send
	for _, listener := range listeners {
		name, err := unix.Getsockname(listener)
		if err != nil {
			return err
		}
		switch name := name.(type) {
		case *unix.SockaddrInet4:
			addRules(conn, nftables.TableFamilyIPv4, destinationStarts(16, []byte{127}), name.Port)
		case *unix.SockaddrInet6:
			addRules(conn, nftables.TableFamilyIPv6, destinationStarts(24, net.IPv6loopback), name.Port)
		}
	}
	return conn.Flush()
}

// destinationStarts matches the address at an offset of the IP header.
func destinationStarts(offset uint32, start []byte) []expr.Any {
	return []expr.Any{
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: offset, Len: uint32(len(start))},
		&expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: start},
	}
}

func addRules(conn *nftables.Conn, family nftables.TableFamily, isLoopback []expr.Any, port int) {
	table := conn.AddTable(&nftables.Table{Family: family, Name: "berth"})
	add := func(chain *nftables.Chain, otherwise ...expr.Any) {
		chain.Table, chain.Hooknum = table, nftables.ChainHookOutput
		conn.AddChain(chain)
		conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: append(slices.Clip(isLoopback), &expr.Verdict{Kind: expr.VerdictAccept})})
		conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: otherwise})
	}
	add(&nftables.Chain{Name: "redirect", Type: nftables.ChainTypeNAT, Priority: nftables.ChainPriorityNATDest},
		&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1},
		&expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: []byte{unix.IPPROTO_TCP}},
		&expr.Immediate{Register: 1, Data: binary.BigEndian.AppendUint16(nil, uint16(port))},
		&expr.Redir{RegisterProtoMin: 1},
	)
	// In this hook, a drop fails the sender's call with EPERM.
	add(&nftables.Chain{Name: "refuse", Type: nftables.ChainTypeFilter, Priority: nftables.ChainPriorityFilter},
		&expr.Verdict{Kind: expr.VerdictDrop},
	)
}
