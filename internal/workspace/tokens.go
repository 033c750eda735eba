package workspace

// tokens are the bearer tokens of the HTTP API.
type tokens struct{}

func (c *Core) loadTokens() error { return nil }

// voidTokens drops the tokens of users who have lost their access. c.changes is held, or the daemon is starting.
func (c *Core) voidTokens() {}
