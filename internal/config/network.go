package config

// Network is what a workspace may reach.
type Network struct{}

// Egress is how the daemon reaches the network on behalf of workspaces.
type Egress struct {
	// Default is for a workspace that no table says otherwise of.
	Default Network
}

func (e *Egress) read(table value) { table.table(fields{}) }

// setProfile applies `serve --network`.
func (c *Config) setProfile(string) error { return nil }

func (c *Config) networkFields(*layer) fields {
	return fields{"network": func(v value) { v.choice("none") }}
}
