package egress

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/netrule"
)

// maxDenials bounds the list. The one refused longest ago goes first.
const maxDenials = 256

// Why something was refused.
const (
	NoNetwork = "no-network"
	NotListed = "not-listed"
	NotPublic = "not-public"
	OverLimit = "connection-limit"
	// ProxyFailed is a connection that was allowed, and that the upstream proxy did not make.
	ProxyFailed = "proxy-failed"
	BadName     = "bad-name"
	// Stale is an alias that this daemon does not know.
	Stale = "stale-address"
)

// Refusal is one kind of thing that was refused. Host is a valid name or an address, or "", so it is safe to show.
type Refusal struct {
	Host string
	// Port is 0 for a lookup.
	Port   uint16
	Reason string
	// Entry is what allow_hosts would need, or "" if no entry helps.
	Entry string
}

// Denial counts a Refusal.
type Denial struct {
	Refusal
	Count int
	Last  time.Time
}

type denials struct {
	mu   sync.Mutex
	seen map[Refusal]*Denial
}

func (d *denials) add(r Refusal) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.seen == nil {
		d.seen = map[Refusal]*Denial{}
	}
	if d.seen[r] == nil {
		if len(d.seen) == maxDenials {
			oldest := slices.MinFunc(slices.Collect(maps.Values(d.seen)), func(a, b *Denial) int { return a.Last.Compare(b.Last) })
			delete(d.seen, oldest.Refusal)
		}
		d.seen[r] = &Denial{Refusal: r}
	}
	d.seen[r].Count++
	d.seen[r].Last = time.Now()
}

// list has the most frequent first.
func (d *denials) list() (all []Denial) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, denial := range d.seen {
		all = append(all, *denial)
	}
	slices.SortFunc(all, func(a, b Denial) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Host, b.Host), cmp.Compare(a.Port, b.Port))
	})
	return all
}

// refusal explains why the policy does not allow a route.
func (p *Policy) refusal(to route, own []netip.Addr) Refusal {
	r, entry := Refusal{Host: to.name, Port: to.port, Reason: NotListed}, to.name
	if address := netrule.Canonical(to.address); address.IsValid() && to.name != netrule.HostName && (to.name == "" || p.allowsName(to.name, to.port)) {
		entry = address.String()
		if !netrule.ScopeOf(address, slices.Concat(own, p.Own)).Public {
			r.Reason = NotPublic
		}
		r.Host = cmp.Or(r.Host, entry)
	}
	if to.port != netrule.AnyPort {
		entry = net.JoinHostPort(entry, strconv.Itoa(int(to.port)))
	}
	if _, err := netrule.Parse(entry); err == nil {
		r.Entry = entry
	} else if to.name == netrule.HostName {
		r.Entry = netrule.HostName + ":PORT"
	}
	if !p.Open() {
		r.Reason = NoNetwork
	}
	return r
}
