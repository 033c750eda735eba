package judge

import (
	"time"

	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/session"
)

// readerInterval is how soon a prompt leaves the inbox after its program has gone. Nothing announces that. An answer checks for itself.
const readerInterval = 250 * time.Millisecond

// readerGone completes the sentence "request ID ...".
var readerGone = "is void, because " + session.ErrReaderGone.Error() + "; read the terminal, and ask again if need be"

func (j *Judge) dropPrompt(id string) {
	if r, err := j.inbox.Find(id); err == nil {
		j.unheard.Store(r.Session, r)
	}
	j.inbox.Revoke(readerGone, func(r approval.Record) bool { return r.ID == id })
}

// tellOfVoid is for an asker who comes back to wait on a request that became void meanwhile. A new request would be for the wrong program.
func (j *Judge) tellOfVoid(terminal, hash string) error {
	stored, _ := j.unheard.Load(terminal)
	r, ok := stored.(approval.Record)
	if !ok || r.Hash != hash {
		return nil
	}
	j.unheard.Delete(terminal)
	return notGranted(r.ID, approval.Revoked, session.ExitFailed, "request %s %s", r.ID, readerGone)
}

// watchPrompt ends a request for input once its reader has gone.
func (j *Judge) watchPrompt(id string, terminal *session.Session) {
	if _, watched := j.prompts.LoadOrStore(id, true); watched {
		return
	}
	j.watchers.Go(func() {
		defer j.prompts.Delete(id)
		for {
			r, err := j.inbox.Find(id)
			if err != nil || terminal.Released() {
				return
			}
			if !terminal.StillReads(r.Reader) && !terminal.Released() {
				j.dropPrompt(id)
				return
			}
			select {
			case <-time.After(readerInterval):
			case <-terminal.Done():
			case <-j.closed:
				return
			}
		}
	})
}

// ResumePrompts goes on with the requests for input that an earlier daemon left in a workspace. find returns nil for a terminal that has gone.
func (j *Judge) ResumePrompts(workspace string, find func(id string) *session.Session) {
	requests, _ := j.inbox.Waiting()
	for _, r := range requests {
		if r.Kind != approval.Input || r.Workspace != workspace {
			continue
		}
		if terminal := find(r.Session); terminal != nil {
			j.watchPrompt(r.ID, terminal)
		} else {
			j.dropPrompt(r.ID)
		}
	}
}

// DropPrompts drops the requests for input of a terminal that has ended.
func (j *Judge) DropPrompts(terminal string) {
	j.unheard.Delete(terminal)
	j.inbox.Revoke(readerGone, func(r approval.Record) bool { return r.Kind == approval.Input && r.Session == terminal })
}
