package workspace

import "github.com/berth-ssh/berth/internal/identity"

// noPagerOrEditor keeps programs from waiting for keys that a model does not know to press. Each program's own variable is
// here because it goes over the pager or editor in that program's settings.
var noPagerOrEditor = map[string]string{
	"PAGER": "cat", "GIT_PAGER": "cat", "MANPAGER": "cat", "GH_PAGER": "cat", "PSQL_PAGER": "cat", "SYSTEMD_PAGER": "cat",
	"BAT_PAGER": "cat", "DELTA_PAGER": "cat", "AWS_PAGER": "",
	"EDITOR": "false", "VISUAL": "false",
	// Git then takes the message that it has prepared, as a merge or a rebase needs, and refuses a commit that has none.
	"GIT_EDITOR": "true", "GIT_SEQUENCE_EDITOR": "true",
}

// unattended returns the variables of an agent, or of a model that uses MCP with a person's key.
// They go over the workspace's, which are also for people, and under the user's own.
func (p *plan) unattended() map[string]string {
	if p.user.Role != identity.Agent && p.Door != "mcp" {
		return nil
	}
	return noPagerOrEditor
}
