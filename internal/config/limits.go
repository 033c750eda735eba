package config

import (
	"math"
	"time"
)

// Limits bound what a peer can hold. Messages name them as limits.KEY.
type Limits struct {
	HandshakeTimeout    time.Duration
	HandshakesPerSource int
	Handshakes          int
	AuthTries           int

	Connections        int
	ConnectionsPerUser int
	Channels           int
	Sessions           int
	Forwards           int
	Listeners          int

	EnvVars       int
	EnvBytes      int64
	BufferedBytes int64

	AgentsPerUser   int
	OpenRequests    int
	TaskOutput      int64
	TaskOutputTotal int64

	KeepaliveInterval time.Duration
	KeepaliveCount    int
}

func defaultLimits() Limits {
	return Limits{
		HandshakeTimeout:    time.Minute, // time to type a passphrase or touch a security key
		HandshakesPerSource: 128,         // a CI host, or an office behind one address, logs in in bursts
		Handshakes:          1024,
		AuthTries:           6, // as OpenSSH

		Connections:        4096,
		ConnectionsPerUser: 2048, // no one user can take them all
		Channels:           64,   // OpenSSH allows 10, which editors run into
		Sessions:           512,  // per workspace; each costs the daemon three descriptors
		Forwards:           1024, // per connection; an editor or a browser on -D opens hundreds
		Listeners:          100,  // per connection

		EnvVars:       64, // a full locale is 14
		EnvBytes:      32 << 10,
		BufferedBytes: 64 << 20, // the windows of 32 stalled channels

		AgentsPerUser:   10,        // of those that a member makes
		OpenRequests:    32,        // per user; more than a person will read
		TaskOutput:      8 << 20,   // the end of a long build's log
		TaskOutputTotal: 512 << 20, // per workspace, so 64 tasks can run at once

		KeepaliveInterval: 30 * time.Second,
		KeepaliveCount:    4, // two minutes outlast a change of Wi-Fi
	}
}

func (l *Limits) read(table value) {
	count := func(field *int) func(value) { return func(v value) { *field = v.count(1, math.MaxInt16*32) } }
	table.table(fields{
		"handshake_timeout":     func(v value) { l.HandshakeTimeout = v.duration(100 * time.Millisecond) },
		"handshakes_per_source": count(&l.HandshakesPerSource),
		"handshakes":            count(&l.Handshakes),
		"auth_tries":            count(&l.AuthTries),
		"connections":           count(&l.Connections),
		"connections_per_user":  count(&l.ConnectionsPerUser),
		"channels":              count(&l.Channels),
		"sessions":              count(&l.Sessions),
		"forwards":              count(&l.Forwards),
		"listeners":             count(&l.Listeners),
		"env_vars":              count(&l.EnvVars),
		"env_bytes":             func(v value) { l.EnvBytes = v.size(256) },
		"buffered_bytes":        func(v value) { l.BufferedBytes = v.size(4 << 20) },
		"agents_per_user":       func(v value) { l.AgentsPerUser = v.count(0, 1000) },
		"open_requests":         count(&l.OpenRequests),
		"task_output":           func(v value) { l.TaskOutput = v.size(1 << 10) },
		"task_output_total":     func(v value) { l.TaskOutputTotal = v.size(1 << 10) },
		"keepalive_interval":    func(v value) { l.KeepaliveInterval = v.duration(100 * time.Millisecond) },
		"keepalive_count":       func(v value) { l.KeepaliveCount = v.count(1, 1000) },
	})
	l.TaskOutput = min(l.TaskOutput, l.TaskOutputTotal)
}
