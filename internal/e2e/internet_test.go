package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"
)

// The addresses of a test's own internet. Neither of its namespaces has a link to any real network.
const (
	hostV4, hostV6 = "203.0.113.1", "2001:db8::1"
	siteV4, siteV6 = "203.0.113.10", "2001:db8::10"
	privateSite    = "10.9.0.10"
	metadataSite   = "169.254.169.254"
	useResolver    = "[egress]\nresolver = \"" + siteV4 + "\"\n"
)

// internet is two network namespaces: the server's host, and beyond a link, everything else.
type internet struct {
	t       testing.TB
	outside netns.NsHandle

	mu sync.Mutex
	// zone has the addresses of each name, or one other name for a CNAME.
	zone  map[string][]string
	asked []string
}

// clusterUplink is held by the test whose internet the cluster is linked to. The cluster's own namespace is then the host.
var clusterUplink sync.Mutex

// newInternet moves the calling goroutine, and so every process that it starts, to the new host. Subtests would not follow.
func newInternet(t testing.TB) *internet {
	t.Helper()
	needBinary(t)
	runtime.LockOSThread() // never unlocked, so the thread ends with the test
	wan := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "wan"}, PeerName: "wan"}
	host, err := netns.Get()
	must(t, err)
	defer host.Close()
	outside, err := netns.New()
	must(t, err)
	t.Cleanup(func() { outside.Close() })
	if cluster == "" {
		must(t, unix.Unshare(unix.CLONE_NEWNET))
	} else {
		must(t, netns.Set(host))
		clusterUplink.Lock()
		t.Cleanup(clusterUplink.Unlock)
		t.Cleanup(func() { must(t, netlink.LinkDel(wan)) })
	}
	wan.PeerNamespace = netlink.NsFd(outside)
	must(t, netlink.LinkAdd(wan))
	n := &internet{t: t, outside: outside, zone: map[string][]string{
		"www.example.com": {siteV4}, "other.example.org": {siteV4}, "six.example.com": {siteV6}, "db.example.com": {privateSite},
	}}
	must(t, raiseLink(hostV4+"/24", hostV6+"/64", "10.9.0.1/24", "169.254.0.1/16"))
	var resolver net.PacketConn
	n.beyond(func() (err error) {
		err = raiseLink(siteV4+"/24", siteV6+"/64", privateSite+"/24", metadataSite+"/16")
		if err == nil {
			err = netlink.RouteAdd(&netlink.Route{Gw: net.ParseIP(hostV4)})
		}
		if err == nil {
			resolver, err = net.ListenPacket("udp", siteV4+":53")
		}
		return err
	})
	t.Cleanup(func() { resolver.Close() })
	go n.resolve(resolver)
	return n
}

func raiseLink(addresses ...string) error {
	link, err := netlink.LinkByName("wan")
	if err != nil {
		return err
	}
	for _, text := range addresses {
		address, err := netlink.ParseAddr(text)
		if err != nil {
			return err
		}
		address.Flags = unix.IFA_F_NODAD
		if err := netlink.AddrAdd(link, address); err != nil {
			return err
		}
	}
	if err := netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}); err != nil {
		return err
	}
	return netlink.LinkSetUp(link)
}

// beyond runs f outside the host.
func (n *internet) beyond(f func() error) {
	n.t.Helper()
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := netns.Set(n.outside)
		if err == nil {
			err = f()
		}
		done <- err
	}()
	must(n.t, <-done)
}

// listen is on every address outside the host.
func (n *internet) listen(port int) (listener net.Listener) {
	n.t.Helper()
	n.beyond(func() (err error) {
		listener, err = net.Listen("tcp", fmt.Sprint(":", port))
		return err
	})
	n.t.Cleanup(func() { listener.Close() })
	return listener
}

// listenOnHost is called on the test's goroutine.
func (n *internet) listenOnHost(address string) net.Listener {
	n.t.Helper()
	listener, err := net.Listen("tcp", address)
	must(n.t, err)
	n.t.Cleanup(func() { listener.Close() })
	return listener
}

// sayAddress answers each HTTP request with the address at which it arrived.
func sayAddress(listener net.Listener) {
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:errcheck // it ends with the listener
		fmt.Fprint(w, r.Context().Value(http.LocalAddrContextKey))
	}))
}

func eachConnection(listener net.Listener, handle func(net.Conn)) {
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
}

func echoBack(conn net.Conn) { _, _ = io.Copy(conn, conn) }

func (n *internet) point(name string, to ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.zone[name] = to
}

func (n *internet) wasAsked(part string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.ContainsFunc(n.asked, func(name string) bool { return strings.Contains(name, part) })
}

func (n *internet) resolve(socket net.PacketConn) {
	for packet := make([]byte, 1500); ; {
		size, from, err := socket.ReadFrom(packet)
		if err != nil {
			return
		}
		var m dnsmessage.Message
		if m.Unpack(packet[:size]) != nil || len(m.Questions) != 1 {
			continue
		}
		n.mu.Lock()
		n.asked = append(n.asked, m.Questions[0].Name.String())
		m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
		if m.Answers = n.records(m.Questions[0].Name, m.Questions[0].Type); n.zone[strings.TrimSuffix(m.Questions[0].Name.String(), ".")] == nil {
			m.RCode = dnsmessage.RCodeNameError
		}
		n.mu.Unlock()
		if reply, err := m.Pack(); err == nil {
			_, _ = socket.WriteTo(reply, from)
		}
	}
}

func (n *internet) records(name dnsmessage.Name, kind dnsmessage.Type) (all []dnsmessage.Resource) {
	add := func(body dnsmessage.ResourceBody) {
		all = append(all, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: name, Class: dnsmessage.ClassINET}, Body: body})
	}
	for _, text := range n.zone[strings.TrimSuffix(name.String(), ".")] {
		switch address, err := netip.ParseAddr(text); {
		case err != nil:
			target := dnsmessage.MustNewName(text + ".")
			add(&dnsmessage.CNAMEResource{CNAME: target})
			all = append(all, n.records(target, kind)...)
		case address.Is4() && kind == dnsmessage.TypeA:
			add(&dnsmessage.AResource{A: address.As4()})
		case address.Is6() && kind == dnsmessage.TypeAAAA:
			add(&dnsmessage.AAAAResource{AAAA: address.As16()})
		}
	}
	return all
}
