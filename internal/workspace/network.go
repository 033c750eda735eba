package workspace

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/config"
)

// connectNetwork applies the current profile to a running workspace: after its start or
// adoption, and at each change of the settings. w's transition lock is held.
func (c *Core) connectNetwork(w *workspace) error {
	cfg := c.Config()
	network, egress := cfg.Workspace(w.name).Network, cfg.Egress
	err := w.run.box.SetNetwork(container.Network{
		Profile: network.Profile, AllowHosts: network.AllowHosts, Connections: egress.Connections, HostAddresses: egress.HostAddresses,
		Resolver: egress.Resolver, Proxy: egress.Proxy, ProxyResolves: egress.ProxyResolves,
	})
	// Without the guest's help a workspace reaches nothing, which is all that "none" asks.
	if err == nil || !network.Open() || errors.Is(err, container.ErrForeign) {
		return nil
	}
	return c.fault("connect "+w.name+" to the network", w.name, err)
}

// Denial is a row of `berth network denied`.
type Denial struct {
	Workspace string `json:"workspace"`
	Host      string `json:"host"`
	// Port is 0 for a lookup.
	Port   uint16    `json:"port,omitempty"`
	Reason string    `json:"reason"`
	Count  int       `json:"count"`
	Last   time.Time `json:"last"`
	// Allow is the entry for allow_hosts that would allow it, if there is one.
	Allow string `json:"allow,omitempty"`
}

// Denials is what one running workspace was refused.
type Denials struct {
	Rows []Denial
	// Fix is the lines of configuration that would allow all of it, or "".
	Fix string
}

// Denied reports on the caller's workspace, or on the host without one, on all.
func (c *Caller) Denied() (all []Denials, err error) {
	if _, err := c.reach(c.workspace); err != nil {
		return nil, err
	}
	boxes := map[string]*container.Container{}
	c.core.mu.Lock()
	for name, w := range c.core.workspaces {
		if w.run != nil && (name == c.workspace || c.workspace == "" && c.OnHost()) {
			boxes[name] = w.run.box
		}
	}
	c.core.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(boxes)) {
		var rows []Denial
		for _, d := range boxes[name].Denied() {
			rows = append(rows, Denial{
				Workspace: name, Host: d.Host, Port: d.Port, Reason: d.Reason, Count: d.Count, Last: d.Last.UTC().Truncate(time.Second), Allow: d.Entry,
			})
		}
		all = append(all, Denials{rows, fix(name, c.core.Config().Workspace(name).Network, rows)})
	}
	return all, nil
}

// fix repeats the present entries, since a workspace's list replaces the one that it would inherit.
func fix(workspace string, network config.Network, rows []Denial) string {
	hosts, needed := slices.Clone(network.AllowHosts), false
	for _, row := range rows {
		if row.Allow == "" {
			continue
		}
		if needed = needed || !network.Open(); !slices.Contains(hosts, row.Allow) {
			hosts, needed = append(hosts, row.Allow), true
		}
	}
	if !needed {
		return ""
	}
	for i, host := range hosts {
		hosts[i] = strconv.Quote(host)
	}
	profile := network.Profile
	if !network.Open() {
		profile = "allowlist"
	}
	return fmt.Sprintf("[workspaces.%s]\nnetwork = %q\nallow_hosts = [%s]\n", workspace, profile, strings.Join(hosts, ", "))
}
