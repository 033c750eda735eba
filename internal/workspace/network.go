package workspace

// connectNetwork applies the current profile to a running workspace: after its start or
// adoption, and at each change of the settings. w's transition lock is held.
func (c *Core) connectNetwork(*workspace) error { return nil }
