package judge

import (
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/identity"
)

// Revoke drops the requests, approvals and rules whose user or approver has lost the workspace.
func (j *Judge) Revoke() { j.void("was revoked with your access; ask an operator", j.isVoid) }

// isVoid reports whether user may no longer ask in a workspace, or approver no longer answer. Either may be "".
func (j *Judge) isVoid(workspace, user, approver string) bool {
	settings := j.access.Settings()
	return user != "" && !settings.Holds(user, identity.Agent, workspace) || approver != "" && !settings.Holds(approver, identity.Member, workspace)
}

// Forget drops the requests, approvals and rules of a workspace that has been deleted.
func (j *Judge) Forget(deleted string) {
	j.void("is void, because the workspace "+deleted+" was deleted; connecting again makes an empty one",
		func(workspace, _, _ string) bool { return workspace == deleted })
}

// void takes the rules first, since those hold until they are gone. why completes the sentence "request ID ...".
func (j *Judge) void(why string, matches func(workspace, user, approver string) bool) {
	if _, err := j.inbox.Forget(func(r approval.Rule) bool { return matches(r.Workspace, r.User, r.Approver) }); err != nil {
		j.log.Error("cannot store that remembered rules are void", "error", err)
	}
	j.inbox.Revoke(why, func(r approval.Record) bool { return matches(r.Workspace, r.User, r.Approver) })
}
