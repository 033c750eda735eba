package egress

import (
	"container/list"
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"sync"
	"time"
)

const (
	// Aliases come from 198.18.0.0/15, which is routed nowhere (RFC 2544).
	firstAlias = 198<<24 | 18<<16
	aliasCount = 1 << 17
	// maxAliases bounds the names that are remembered. The one unused for longest goes first.
	maxAliases = 2048
)

// alias is the address that stands for a name inside one workspace. A connection to it
// tells the daemon which name was meant, even if many names share a real address.
type alias struct {
	name    string
	address netip.Addr
	// real is what the name resolved to, at resolved.
	real     []netip.Addr
	resolved time.Time
}

type aliases struct {
	mu sync.Mutex
	// recent holds each *alias, the last used at its front.
	recent    list.List
	byName    map[string]*list.Element
	byAddress map[netip.Addr]*list.Element
}

func isAlias(address netip.Addr) bool {
	return address.Is4() && binary.BigEndian.Uint32(address.AsSlice())-firstAlias < aliasCount
}

// assign returns a name's alias. That comes from a hash, so the next daemon is all but sure to choose the same.
func (t *aliases) assign(name string, addresses []netip.Addr) netip.Addr {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.byName[name]
	if e == nil {
		e = t.add(name)
	}
	t.recent.MoveToFront(e)
	a := e.Value.(*alias)
	if addresses != nil {
		a.real, a.resolved = addresses, time.Now()
	}
	return a.address
}

func (t *aliases) add(name string) *list.Element {
	if t.byName == nil {
		t.byName, t.byAddress = map[string]*list.Element{}, map[netip.Addr]*list.Element{}
	}
	if t.recent.Len() == maxAliases {
		oldest := t.recent.Remove(t.recent.Back()).(*alias)
		delete(t.byName, oldest.name)
		delete(t.byAddress, oldest.address)
	}
	sum := sha256.Sum256([]byte(name))
	for n := binary.BigEndian.Uint32(sum[:]); ; n++ {
		address := netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, firstAlias+n%aliasCount)))
		if t.byAddress[address] == nil {
			e := t.recent.PushFront(&alias{name: name, address: address})
			t.byName[name], t.byAddress[address] = e, e
			return e
		}
	}
}

func (t *aliases) find(address netip.Addr) (alias, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.byAddress[address]
	if e == nil {
		return alias{}, false
	}
	t.recent.MoveToFront(e)
	return *e.Value.(*alias), true
}
