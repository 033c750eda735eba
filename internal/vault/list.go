package vault

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/session"
)

// Row is a row of `berth credential list`.
type Row struct {
	Name      string `json:"name"`
	Workspace string `json:"workspace"`
	// Owner is set for a user's credential.
	Owner string   `json:"owner,omitempty"`
	Hosts []string `json:"hosts"`
	// Requests and LastUsed are since the daemon started.
	Requests int64      `json:"requests"`
	LastUsed *time.Time `json:"last_used"`
}

// List returns the credentials that a user's sessions have. An operator sees everyone's.
func (a *Account) List(user identity.User) (rows []Row) {
	o := a.offer()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range o.all {
		holds := slices.ContainsFunc(o.held[user.Name], func(placeholder string) bool { return o.grants[placeholder].Credential == c })
		if !holds && user.Role != identity.Operator {
			continue
		}
		l := a.ledger(c)
		row := Row{Name: c.Name, Workspace: a.workspace, Owner: c.Owner, Requests: l.requests}
		if l.requests > 0 {
			row.LastUsed = session.Shown(l.lastUsed)
		}
		for _, host := range c.Hosts {
			row.Hosts = append(row.Hosts, host.String())
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b Row) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Owner, b.Owner)) })
	return rows
}
