package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/netrule"
	"github.com/berth-ssh/berth/internal/problem"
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
	// Command would allow it, or ask for that, if the caller can.
	Command string `json:"command,omitempty"`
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
				Command: c.commandToAllow(name, d),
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

func (c *Caller) commandToAllow(workspace string, d backend.Denial) string {
	_, refusal := c.MayChangeHosts()
	host, err := netrule.ParsePublic(d.Entry)
	if cmp.Or(refusal, err, c.core.access.Settings().CanOpen(workspace)) != nil || d.Reason == "not-public" {
		return ""
	}
	if workspace != c.Workspace() {
		host += " --workspace " + workspace
	}
	return "berth network allow " + host
}

// Host is a row of `berth network list`.
type Host struct {
	Workspace string `json:"workspace"`
	Host      string `json:"host"`
	// Source is "config" or "command".
	Source string `json:"source"`
}

// Hosts lists the entries that are in force in the caller's workspace.
func (c *Caller) Hosts() (rows []Host, err error) {
	if _, err := c.User(); err != nil {
		return nil, err
	}
	if c.Workspace() == "" {
		return nil, errNoWorkspace
	}
	network := c.core.Config().Workspace(c.Workspace()).Network
	if !network.Open() {
		return nil, nil
	}
	for _, host := range network.AllowHosts {
		rows = append(rows, Host{c.Workspace(), host, "config"})
	}
	for _, host := range network.PublicHosts {
		rows = append(rows, Host{c.Workspace(), host, "command"})
	}
	return rows, nil
}

// HostRequest is the result of `berth network allow`. Request is the ID in the inbox, if an operator had to be asked.
type HostRequest struct {
	Workspace string `json:"workspace"`
	Host      string `json:"host"`
	Allowed   bool   `json:"allowed"`
	Request   string `json:"request,omitempty"`
}

// AskForHost lets the caller's workspace reach a public host: at once for an operator, and otherwise once one approves.
// With wait, it waits for that as a held command would, and opened hears of the request first.
func (c *Caller) AskForHost(ctx context.Context, text string, wait bool, opened func(id string)) (HostRequest, error) {
	user, err := c.MayChangeHosts()
	if err != nil {
		return HostRequest{}, err
	}
	r := HostRequest{Workspace: c.Workspace()}
	r.Host, err = netrule.ParsePublic(text)
	if err != nil {
		return r, problem.Refused("%v", err)
	}
	if err := c.ensureMade(ctx); err != nil {
		return r, err
	}
	settings := c.core.access.Settings()
	network := settings.Config.Workspace(r.Workspace).Network
	switch err := settings.CanOpen(r.Workspace); {
	case err != nil:
		return r, err
	case network.Profile == "public" || slices.Contains(network.PublicHosts, r.Host):
		r.Allowed = true
		return r, nil
	case user.Role == identity.Operator:
		r.Allowed = true
		return r, cmp.Or(c.AllowHost(r.Workspace, r.Host, user.Name), c.core.lifecycle.ApplyNetwork(r.Workspace))
	}
	patience := time.Duration(0)
	if wait {
		patience = settings.Config.Agents.ApprovalWait
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	r.Allowed, err = c.core.judge.AskForHost(ctx, user.Name, r.Workspace, r.Host, func(id string) {
		r.Request = id
		opened(id)
	})
	return r, err
}

// DropHost undoes AskForHost, and cuts the connections that are no longer allowed.
func (c *Caller) DropHost(text string) error {
	if c.Workspace() == "" {
		return errNoWorkspace
	}
	host, err := netrule.ParsePublic(text)
	if err != nil {
		return err
	}
	return cmp.Or(c.RemoveHost(host), c.core.lifecycle.ApplyNetwork(c.Workspace()))
}
