package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/session"
)

// maxJournaled is more of a command than the journal keeps.
const maxJournaled = 16 << 10

func journalIsOff(workspace string) string {
	return fmt.Sprintf("the journal of %s is off; an operator turns it on with `journal = true` under [workspaces.%[1]s] or [defaults]", workspace)
}

// journalNotice is for whoever opens or joins a session. It is "" if there is nothing to tell.
func journalNotice(e *registry.Entry) string {
	if e.Kind != session.Terminal || e.Diary == nil {
		return ""
	}
	return "this terminal is journaled; its commands go to `berth history`"
}

func (p *plan) journaled(secrets *redact.Set) *registry.Journaled {
	source, text := "exec", secrets.String(p.text())
	if p.Mode == Background {
		source = "task"
	}
	return &registry.Journaled{
		Token: rand.Text(), Quiet: redact.IsTransfer(p.Command), Record: p.Record, Interactive: p.Shell && p.Terminal != nil,
		Entry: journal.Entry{
			Time: time.Now(), User: p.user.Name, By: journal.By(p.user.Role == identity.Agent), Session: p.info.ID, Source: cmp.Or(p.Door, source),
			Command: text[:min(len(text), maxJournaled)], Directory: secrets.String(p.dir), Approval: p.open.Request,
		},
	}
}

// journalRefusal notes a request that started nothing. The first request to a workspace makes it, also if that is refused.
func (c *Caller) journalRefusal(p *plan, refusal error) {
	settings := c.core.Config().Workspace(c.Workspace())
	if !settings.Journal {
		return
	}
	w := c.core.lifecycle.Find(c.Workspace())
	// A request is revoked when its workspace is deleted, and must not make that again.
	if held, ok := errors.AsType[*problem.Error](refusal); !ok || held.Answer != approval.Revoked {
		w, _ = c.core.lifecycle.Make(context.Background(), c.Workspace(), p.user) // the refusal stands without its entry
	}
	if w != nil {
		entry := p.journaled(redact.New(settings.Secrets)).Entry
		entry.Session = ""
		c.core.registry.AddToJournal(w, judge.AsRefused(entry, refusal))
	}
}

// JournalHint says how to turn the journal on, if it is off wherever a new agent may work.
func (c *Caller) JournalHint(agent identity.User) string {
	cfg := c.core.Config()
	for _, pattern := range append(slices.Clone(agent.Workspaces), "*")[:max(1, len(agent.Workspaces))] {
		if !cfg.Workspace(pattern).Journal {
			return fmt.Sprintf("the journal is off, so nothing keeps what %s runs; for `berth history`, "+
				"set `journal = true` under [defaults] or [workspaces.%q], and reload", agent.Name, pattern)
		}
	}
	return ""
}
