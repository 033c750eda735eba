package judge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/intercept"
)

var httpWords = words{"HTTP request", "send", "goes"}

// AskHTTP is Ask for a request that a credential's rules hold. who says who sent it, where to and with which credential.
func (j *Judge) AskHTTP(ctx context.Context, who audit.Record, q intercept.Question, say func(string)) error {
	secrets := j.secrets(who.Workspace)
	r := approval.Request{
		Kind: approval.HTTP, Workspace: who.Workspace, User: who.User, Session: who.Session, Family: "credential", Rule: q.Key,
		Credential: who.Credential, Method: asText(secrets.String(q.Method)), Host: who.Host, Path: asText(secrets.String(q.Path)), Refs: slices.Clone(q.Updates),
		Reason: fmt.Sprintf("%s has %q under ask", who.Credential, q.Rule),
	}
	r.Command = r.Method + " https://" + r.Host + r.Path
	var branches []string
	for i, update := range r.Refs {
		r.Refs[i].Ref = asText(secrets.String(update.Ref))
		branches = append(branches, r.Refs[i].Branch())
		r.Command += fmt.Sprintf("\n%s: %s -> %s", r.Refs[i].Branch(), update.Old, update.New)
	}
	if branches != nil {
		r.Reason = fmt.Sprintf("it pushes to %.200s, which %s has under ask_refs", strings.Join(branches, ", "), who.Credential)
	}
	identity := fmt.Sprintf("%q", []string{who.Owner, who.Credential, q.Method, who.Host, q.Path, q.Content})
	_, err := j.await(ctx, approval.Record{Hash: j.Hash(identity), Request: r}, r.Family+": "+r.Reason, httpWords, say)
	return err
}
