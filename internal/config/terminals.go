package config

import (
	"time"

	"github.com/berth-ssh/berth/internal/terminal"
)

// Terminals bounds the terminals of each workspace. A zero IdleTimeout or MaxLifetime means no limit.
type Terminals struct {
	Limit                                 int
	Scrollback                            int64
	DetachGrace, IdleTimeout, MaxLifetime time.Duration
}

func defaultTerminals() Terminals {
	return Terminals{Limit: 16, Scrollback: 1 << 20, DetachGrace: 15 * time.Minute, IdleTimeout: 8 * time.Hour, MaxLifetime: 168 * time.Hour}
}

func (t *Terminals) read(table value) {
	table.table(fields{
		"limit": func(v value) { t.Limit = v.count(1, 256) }, // a workspace has no more PTYs
		"scrollback": func(v value) {
			t.Scrollback = v.size(1 << 10)
			if t.Scrollback > terminal.MaxScrollback {
				v.fail(`%.40q is above the most, "256MiB"`, v.scalar())
			}
		},
		"detach_grace": func(v value) { t.DetachGrace = v.timeout() },
		"idle_timeout": func(v value) { t.IdleTimeout = v.timeout() },
		"max_lifetime": func(v value) { t.MaxLifetime = v.timeout() },
	})
}
