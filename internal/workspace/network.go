package workspace

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/config"
)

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
	if _, err := c.User(); err != nil {
		return nil, err
	}
	for _, w := range c.core.lifecycle.List() {
		name, run := w.Name, c.core.lifecycle.Running(w)
		if picked := name == c.Workspace() || c.Workspace() == "" && c.OnHost(); !picked || run == nil {
			continue
		}
		var rows []Denial
		for _, d := range run.Container.Denied() {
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
		needed = needed || !network.Open()
		if !slices.Contains(hosts, row.Allow) {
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
