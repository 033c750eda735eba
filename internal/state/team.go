package state

const teamFile = "team.json"

// ReadTeam fills team with what WriteTeam last wrote, if anything.
func (d *Dir) ReadTeam(team any) error {
	return d.readJSON(teamFile, team, "restore it, or remove it to drop the workspaces' templates, makers, shares, hosts and kept packages, "+
		"the previews, and the credentials that were set by command")
}

// WriteTeam replaces what users have arranged by command. It holds the values of their credentials.
func (d *Dir) WriteTeam(team any) error { return d.writeJSON(teamFile, team) }
